import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evals.executions.services.launch import launch
from evals.models import EvalRun, ReviewItem
from tests.support.factories import EvalRunFactory, RevisionFactory, TestCaseFactory, finished


@pytest.fixture
def visit(client, editor):
    client.force_login(editor)

    def get(pair, path="/compare", status=200, **query):
        response = client.get(path, {"baseline": pair[0].pk, "candidate": pair[1].pk} | query)
        assert response.status_code == status
        return response.text

    return get


@pytest.mark.parametrize(
    ("before", "after", "sentence"),
    [
        ("p", "p", "no case changed, of 1 compared"),
        ("ff", "ff", "no case changed, of 2 compared"),
        ("pppppp", "ffffff", "Revision 2 is worse than revision 1: 6 cases broke"),
        ("pp", "ee", "Errors could hide a regression in revision 2"),
    ],
)
def test_every_extreme_has_a_sound_page(visit, pair_of, before, after, sentence):
    pair = pair_of(before, after)
    html = visit(pair)
    assert sentence in html
    assert "nan" not in html.lower()
    assert "Question 0" in visit(pair, "/compare/case", case="case-0", show="regressed")


def test_one_failed_repeat_of_each_broken_case_is_queued_once(client, admin, viewer, pair_of):
    baseline, candidate = pair_of("ppffpppp", "pfffppff", repeats=2)
    sides = {"baseline": baseline.pk, "candidate": candidate.pk}
    client.force_login(viewer)
    assert "Review what broke" not in client.get("/compare", sides).text
    client.force_login(admin)
    assert "Queued 2 results" in client.post("/compare/review", sides, follow=True).text
    assert "Queued 0 results" in client.post("/compare/review", sides, follow=True).text
    queued = ReviewItem.objects.in_order().values_list("result__case__key", "result__repeat")
    assert list(queued) == [("case-0", 1), ("case-3", 0)]


def test_lists_follow_the_address(visit, pair_of):
    pair = pair_of("pfp", "fpe")

    def listed(**query):
        html = visit(pair, **query)
        return [n for n in range(3) if f"Question {n}</a>" in html]

    assert (listed(), listed(show="fixed"), listed(show="errored")) == ([0], [1], [2])
    assert listed(function="exact_match", show="fixed") == [1]
    assert listed(function="other") == listed(tag="other") == []


def test_more_broken_cases_cost_no_more_queries(visit, pair_of):
    def queries(size):
        pair = pair_of("p" * size, "f" * size)
        with CaptureQueriesContext(connection) as made:
            visit(pair)
        return len(made)

    queries(1)
    assert queries(6) == queries(16)


def test_what_cannot_be_compared_says_why(client, editor, visit, pair_of):
    baseline, candidate = pair = pair_of("p", "f")
    assert "The margin is a number" in visit(pair, status=400, margin="five")
    waiting = launch(actor=editor, eval_run=baseline.eval_run)
    assert "when both executions have finished" in visit((baseline, waiting))
    assert "no earlier execution" in client.get("/compare", {"candidate": baseline.pk}).text
    assert str(baseline.pk) in client.get("/compare", {"candidate": candidate.pk}).url


def test_other_rules_bring_an_offer_to_rescore(client, visit, pair_of):
    baseline, _ = pair_of("p", "f")
    EvalRun.objects.update(case_threshold=90)
    candidate = finished(["fail"], EvalRun.objects.get())
    assert "Re-score the baseline" in visit((baseline, candidate))
    sent = client.post("/compare/rescore", {"baseline": baseline.pk, "candidate": candidate.pk})
    assert f"baseline={baseline.follow_ups.get().pk}&candidate={candidate.pk}" in sent.url


@pytest.mark.parametrize(
    ("instruction", "shown"),
    [
        ("Be kind. Be brief. Be right.", ["Be kind. Be brief. <ins>Be right.</ins>"]),
        ("Be kind.", ["Be kind. <del>Be brief.</del>"]),
        ("Be rude. Be brief.", ["Be <del>kind</del>. Be brief.", "Be <ins>rude</ins>. Be brief."]),
    ],
)
def test_a_text_that_only_grew_or_shrank_is_shown_once(client, editor, project, instruction, shown):
    client.force_login(editor)
    old = RevisionFactory(agent__project=project, spec={"instruction": "Be kind. Be brief."})
    spec = {"instruction": instruction}
    new = RevisionFactory(agent=old.agent, llm_model=old.llm_model, spec=spec)
    html = client.get(new.get_absolute_url()).text
    assert re.findall(r'class="diff-line.*?class="text">(.*?)</div>', html) == shown


def test_cases_are_listed_as_in_their_file_and_without_an_assigned_id(visit, project):
    eval_run = EvalRunFactory(project=project, rights_mode="public")
    for key in ("ffffffffffff", "row-2", "row-10"):
        TestCaseFactory(eval_set=eval_run.eval_set, key=key)
    revision = RevisionFactory(agent=eval_run.agent)
    pair = finished(["pass"] * 3, eval_run), finished(["fail"] * 3, eval_run, revision)
    assert re.findall(r'"muted mono">([^<]+)<', visit(pair)) == ["row-2", "row-10"]
    assert "Broke: 1 of 3" in visit(pair, "/compare/case", case="f" * 12, show="regressed")

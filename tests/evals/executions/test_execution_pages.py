import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evals.cases.services.cases import update_case
from evals.executions.services.control import cancel, resume
from evals.executions.services.results import Filters, ResultList
from evals.models import JobResult, TestCase
from tests.support.factories import (
    EvalRunFactory,
    RevisionFactory,
    TestCaseFactory,
    finished,
    written,
)
from tests.support.pages import queries, words

pytestmark = pytest.mark.postgres

TAGS = [["refunds"], ["Refunds", "café & co"], ["refunds"], [], ["café & co"]]


@pytest.fixture(autouse=True)
def signed_in(client, viewer):
    client.force_login(viewer)


@pytest.fixture
def eval_run(project):
    eval_run = EvalRunFactory(project=project, rights_mode="public")
    for number, tags in enumerate(TAGS):
        TestCaseFactory(eval_set=eval_run.eval_set, case=written(f"Question {number}", tags=tags))
    return eval_run


@pytest.fixture
def execution(eval_run):
    return finished(["pass", "error", "fail", "pass", "fail"], eval_run)


def listed(client, execution, **filters):
    page = client.get(execution.get_absolute_url(), filters).context["page"]
    return [result.position for result in page]


def test_the_verdict_comes_first_in_words_with_its_counts(client, execution):
    text = words(client.get(execution.get_absolute_url()))
    verdict = text.index("There is no clear verdict on revision 1")
    assert verdict < text.index("40% (2 of 5 passed, 2 failed, 1 error)") < text.index("Question 2")


def test_failures_come_before_errors_and_errors_before_passes(client, execution):
    assert listed(client, execution) == [2, 4, 1, 0, 3]


@pytest.mark.parametrize(
    ("filters", "positions"),
    [
        ({"outcome": "error"}, [1]),
        ({"tag": "refunds"}, [2, 0]),
        ({"tag": "café & co", "outcome": "fail"}, [4]),
        ({"function": "exact_match"}, [2, 4]),
        ({"function": 'no "such" one'}, []),
        ({"q": "SOMETHING else"}, [2, 4]),
        ({"q": "case-3"}, [3]),
        ({"q": "%"}, []),
        ({"score_from": 0, "score_below": 10}, [2, 4]),
        ({"order": "slowest"}, [0, 2, 3, 4, 1]),
        ({"page": "last but one"}, [2, 4, 1, 0, 3]),
    ],
)
def test_filters_in_the_address_narrow_the_results(client, execution, filters, positions):
    assert listed(client, execution, **filters) == positions


@pytest.mark.parametrize("filters", [{"outcome": "x"}, {"score_from": "nan"}, {"q": "\0"}])
def test_a_wrong_filter_is_named_and_not_ignored(client, execution, filters):
    response = client.get(execution.get_absolute_url(), filters)
    assert (response.status_code, f"“{next(iter(filters))}”" in response.text) == (400, True)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(start=st.integers(0, 6), stop=st.integers(0, 6))
def test_any_page_is_that_part_of_the_whole_list(execution, viewer, start, stop):
    results = ResultList(actor=viewer, execution=execution, filters=Filters())
    assert [result.position for result in results[start:stop]] == [2, 4, 1, 0, 3][start:stop]


def test_the_breakdown_puts_the_weakest_tag_first_and_spreads_the_scores(client, execution):
    breakdown = client.get(f"{execution.get_absolute_url()}/breakdown").context["breakdown"]
    rates = [tag[:4] for tag in breakdown.tags]
    assert rates == [("Refunds", 0, 0, 1), ("café & co", 0, 1, 1), ("refunds", 1, 1, 0)]
    spread = [band for band in breakdown.bands if band.passed or band.failed]
    assert spread == [(0, 10, 0, 2), (90, 100, 2, 0)]


def test_the_breakdown_follows_a_retry(client, execution, eval_run):
    def errors():
        context = client.get(f"{execution.get_absolute_url()}/breakdown").context
        return sum(tag.errors for tag in context["breakdown"].tags)

    assert errors() == 2
    resume(actor=eval_run.created_by, execution=execution)
    cancel(actor=eval_run.created_by, execution=execution)
    assert errors() == 0


def test_repeats_show_both_chances_and_lead_to_the_flaky_cases(client, project):
    outcomes = ["pass", "pass", "pass", "fail", "fail", "fail"]
    execution = finished(outcomes, project=project, rights_mode="public", repeats=2)
    text = words(client.get(f"{execution.get_absolute_url()}/breakdown"))
    assert "pass^k50%33.3%" in text
    assert "pass@k50%66.7%" in text
    assert "1 flaky case" in text
    assert listed(client, execution, flaky=1) == [3, 2]


def test_the_grid_shows_each_case_in_each_execution(client, eval_run, execution):
    edited = eval_run.eval_set.cases.get(key="case-0")
    update_case(actor=eval_run.created_by, test_case=edited, case=written("Another question"))
    outcomes = ["pass", "error", "pass", "fail", "fail"]
    latest = finished(outcomes, eval_run, RevisionFactory(agent=eval_run.agent))

    def grid(**filters):
        rows = client.get(f"{latest.get_absolute_url()}/history", filters).context["rows"]
        return [(r.key, *(cell.state + "*" * cell.outdated for cell in cells)) for r, cells in rows]

    assert grid() == [
        ("case-3", "pass", "fail"),
        ("case-4", "fail", "fail"),
        ("case-1", "error", "error"),
        ("case-0", "pass*", "pass"),
        ("case-2", "fail", "pass"),
    ]
    assert grid(show="changed") == [("case-3", "pass", "fail"), ("case-2", "fail", "pass")]


def test_a_restricted_case_is_in_no_list_tag_or_grid(client, eval_run, admin):
    private = RevisionFactory(agent__project=eval_run.project, agent__rights_mode="private").agent
    TestCase.objects.filter(key="case-1").update(
        source_agent=private, source_owner=private.created_by
    )
    eval_run.created_by = admin
    *_, execution = (finished(["fail"] * 5, eval_run) for _ in range(2))
    url = execution.get_absolute_url()
    client.force_login(admin)
    assert "Refunds" in words(client.get(f"{url}/breakdown"))

    client.force_login(eval_run.project.memberships.get(role="viewer").user)
    for tab in ("", "/breakdown", "/history"):
        text = words(client.get(url + tab))
        assert "Question 1" not in text
        assert "Refunds" not in text
    assert "1 result is counted above but not listed" in words(client.get(url))


@pytest.mark.parametrize(
    ("filters", "count"),
    [({}, 2), ({"state": "passed"}, 1), ({"state": "underway"}, 0), ({"q": "nightly"}, 1)],
)
def test_the_list_of_executions_is_filtered(client, project, execution, filters, count):
    finished(["pass"], project=project, rights_mode="public", name="Nightly")
    assert len(client.get("/executions", filters).context["page"]) == count


def test_more_rows_cost_no_more_queries(client, project):
    def counts(size):
        eval_run = EvalRunFactory(
            project=project, rights_mode="public", agent__rights_mode="public"
        )
        for _ in range(size + 1):
            revision = RevisionFactory(agent=eval_run.agent)
            execution = finished(["fail", "error", "pass"] * size, eval_run, revision)
        url = execution.get_absolute_url()
        result = JobResult.objects.filter(execution=execution, outcome="fail").latest("position")
        tabs = (url + tab for tab in ("", "/breakdown", "/history", "/setup"))
        paths = ["/", "/executions", *tabs, f"{result.get_absolute_url()}?outcome=fail"]
        return [queries(client, path) for path in paths]

    few = counts(1)
    assert counts(5) == few
    assert max(few) <= 20

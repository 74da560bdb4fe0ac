import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Agent
from evalplatform_sdk.lib.errors import Conflict, NotFound, Refused
from evals.cases.services.cases import delete_cases, update_case
from evals.comparisons.services import changes, comparisons, rechecks
from evals.executions.services.launch import launch
from evals.models import Execution, TestCase
from tests.support import jobs
from tests.support.api import Api
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    RevisionFactory,
    TestCaseFactory,
    finished,
    written,
)

pytestmark = pytest.mark.postgres


def compare(actor, baseline, candidate):
    return comparisons.compare(actor=actor, baseline=baseline, candidate=candidate)


def test_stored_results_are_paired_with_their_functions_and_spending(editor, pair_of):
    found = compare(editor, *pair_of("pppppppfp", "fffffffpe"))
    assert (found.paired, found.regressed, found.fixed, found.errored) == (8, 7, 1, 1)
    assert [(g.name, g.regressed) for g in found.by_function] == [("exact_match", 7)]
    assert (found.tokens.candidate, found.duration_ms.candidate, found.cost) == (15, 100, None)
    assert (found.baseline.revision, found.candidate.revision, found.warnings) == (1, 2, ())


def test_more_cases_cost_no_more_queries(editor, pair_of):
    def queries(size):
        pair = [Execution.objects.get(pk=e.pk) for e in pair_of("p" * size, "f" * size)]
        with CaptureQueriesContext(connection) as made:
            compare(editor, *pair)
        return len(made)

    assert queries(1) == queries(12)


def test_a_new_expectation_unpairs_a_case_and_a_new_tag_does_not(editor, pair_of):
    baseline, _ = pair_of("ppp", "ppp")
    eval_set = baseline.eval_set
    edited, tagged, removed = eval_set.cases.in_order()
    update_case(actor=editor, test_case=edited, case=written("Question 0", expected="Other"))
    update_case(actor=editor, test_case=tagged, case=written("Question 1", tags=["new"]))
    delete_cases(actor=editor, cases=TestCase.objects.filter(pk=removed.pk))
    TestCaseFactory(eval_set=eval_set, key="fresh")
    found = compare(editor, baseline, finished(["fail"] * 3, baseline.eval_run))
    cases = found.cases
    assert (cases.edited, cases.removed, cases.added) == (["case-0"], ["case-2"], ["fresh"])
    assert [(case.key, case.tags) for case in cases.regressed] == [("case-1", ["new"])]


def test_an_unfinished_or_hidden_execution_is_not_compared(editor, stranger, pair_of):
    baseline, candidate = pair_of("p", "f")
    with pytest.raises(NotFound):
        compare(stranger, baseline, candidate)
    with pytest.raises(Conflict, match="unfinished: it has not started"):
        compare(editor, baseline, launch(actor=editor, eval_run=baseline.eval_run))


def test_the_default_baseline_is_the_active_revision_and_never_partial(editor, pair_of):
    first, second = pair_of("pp", "pf")
    third = finished(["pass", "fail"], first.eval_run, second.revision)
    partial = finished(["pass", "pass"], first.eval_run)
    Execution.objects.filter(pk=partial.pk).update(partial=True)

    def default(execution):
        return comparisons.default_baseline(
            actor=editor, candidate=Execution.objects.get(pk=execution.pk)
        )

    assert (default(third), default(first)) == (first, None)
    Agent.objects.update(active_revision=second.revision)
    assert default(third) == second


def test_a_diff_needs_read_access_to_the_agent(editor, viewer, pair_of):
    baseline, candidate = pair_of("p", "f", rights_mode="public")
    Agent.objects.update(rights_mode="private")
    revisions = {"before": baseline.revision, "after": candidate.revision}
    assert changes.visible_diff(actor=editor, **revisions) == [("instruction", "", "Be brief.")]
    assert compare(viewer, baseline, candidate).regressed == 1
    assert changes.visible_diff(actor=viewer, **revisions) is None


def test_the_repeats_shown_are_those_that_show_the_change(editor, project, pair_of):
    baseline, candidate = pair_of("fpp" + "ppe", "ppf" + "ppp", repeats=3)
    api, ids = Api(editor, project), {"baseline_id": baseline.pk, "candidate_id": candidate.pk}
    case = changes.case_pair(actor=editor, baseline=baseline, candidate=candidate, key="case-0")
    assert (case.baseline.repeat, case.candidate.repeat) == (1, 2)
    same = api.get("comparison/case", **ids, case="case-0", candidate_repeat=0)
    assert same["first_parting"] is None
    api.get("comparison/case", expect=404, **ids, case="case-0", candidate_repeat=3)
    # An error is not a failure, so it makes no case flaky.
    flaky = api.list(f"execution/{baseline.pk}/result", flaky="true")
    assert [result["case"] for result in flaky] == ["case-0"] * 3
    assert baseline.summary["flaky_count"] == 1


def test_a_recheck_tells_breaks_from_noise_and_leaves_the_verdict(shop, editor, project):
    api, ids = Api(editor, project), {"baseline_id": shop[0].pk, "candidate_id": shop[1].pk}
    body = {key: str(pk) for key, pk in ids.items()}
    before = api.get("comparison", candidate_id=shop[1].pk)
    started = api.post("recheck", body | {"repeats": 4})
    assert started["status"] == "running"
    api.post("recheck", body, expect=409)
    jobs.run_all()

    report = api.get(f"recheck/{started['id']}")
    readings = {case["key"]: case["reading"] for case in report["cases"]}
    assert readings == {f"Refund {n}": "real" for n in range(7)} | {"Where is it?": "noise"}
    assert [e.total_count for e in Execution.objects.filter(partial=True)] == [32, 32]
    assert api.get("comparison", candidate_id=shop[1].pk) == before
    assert api.get("comparison/case", **ids, case="Refund 0")["first_parting"] == {
        "step": 2,
        "description": "the baseline called look_up, and the candidate called refund",
    }


def test_a_recheck_that_could_say_nothing_is_refused(editor, project, pair_of):
    baseline, candidate = pair_of("pf", "pp")
    with pytest.raises(Refused, match="No case broke"):
        rechecks.start_recheck(actor=editor, baseline=baseline, candidate=candidate)

    service = {"content": {"kind": "http", "url": "https://agent.invalid/"}, "llm_model": None}
    agent = AgentFactory(project=project, created_by=editor, revision=None)
    old, new = (RevisionFactory(agent=agent, label=label, **service) for label in "ab")
    eval_run = EvalRunFactory(agent=agent)
    baseline, candidate = finished(["pass"], eval_run, old), finished(["fail"], eval_run, new)
    with pytest.raises(Refused, match="today's code on both sides"):
        rechecks.start_recheck(actor=editor, baseline=baseline, candidate=candidate)


def test_other_functions_get_a_warning_that_rescoring_clears(shop, shop_server, editor, project):
    baseline, api = shop[0], Api(editor, project)
    eval_run = baseline.eval_run
    eval_run.functions = [{"id": "regex", "config": {"pattern": "It is"}}]
    eval_run.save()
    candidate = launch(actor=editor, eval_run=eval_run)
    jobs.run_all()
    ids = {"baseline_id": str(baseline.pk), "candidate_id": str(candidate.pk)}
    unlike = api.get("comparison", **ids)
    assert ([w["code"] for w in unlike["warnings"]], unlike["fixed"]) == (["functions"], 9)

    calls = len(shop_server.requests)
    ids["baseline_id"] = api.post("comparison/rescore", ids)["id"]
    api.get("comparison", expect=409, **ids)
    jobs.run_all()
    alike = api.get("comparison", **ids)
    assert (alike["warnings"], alike["fixed"], len(shop_server.requests)) == ([], 0, calls)
    api.get("comparison", expect=422, **ids, margin="nan")

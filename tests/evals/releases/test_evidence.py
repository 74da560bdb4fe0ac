"""Ways in which luck, or an editor's clicks, might get a bad revision past the promotion rule."""

import random
from contextlib import suppress

import pytest
from django.db import transaction

from agents.services.revisions import activate_revision
from evalplatform.accounts.models import AuditEvent
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.errors import Conflict, DomainError
from evals.cases.services import batches, bulk_actions, cases, sets
from evals.eval_runs.services import update_eval_run
from evals.executions.services import control, queue
from evals.executions.services.launch import launch
from evals.executions.services.reruns import rescore
from evals.models import EvalRun, Execution, JobResult
from evals.releases.services import promotion
from evals.suites.services.apply import run_suite
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    EvalSetFactory,
    RevisionFactory,
    TestCaseFactory,
    finished,
    written,
)
from tests.support.pages import words
from tests.support.releasing import answer
from tests.support.sessions import signed_in

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

GOOD, BAD, DOWN = ["pass"] * 8, ["fail"] * 6 + ["pass"] * 2, ["error"] * 8


@pytest.fixture
def candidate(admin, editor, agent, eval_run):
    """It must pass 7 of 8 cases, as the active revision did."""
    update_eval_run(actor=editor, eval_run=eval_run, pass_threshold=80)
    promotion.set_rule(actor=admin, agent=agent, eval_runs=[eval_run], margin_points=50)
    finished(GOOD, eval_run)
    return RevisionFactory(agent=agent)


def evidence(revision):
    [found] = promotion.assess(actor=revision.created_by, revision=revision).evidence
    return found


def counts(revision):
    found = evidence(revision)
    return found.pass_count, found.fail_count, found.error_count


def some(eval_run, revision, count):
    ids = eval_run.eval_set.cases.in_order().values_list("pk", flat=True)[:count]
    return launch(actor=eval_run.created_by, eval_run=eval_run, revision=revision, case_ids=ids)


def test_rescoring_a_luckier_execution_counts_no_answer_twice(editor, eval_run, candidate):
    lucky = finished(GOOD, eval_run, candidate)
    finished(BAD, eval_run, candidate)
    answer(rescore(actor=editor, execution=lucky), "pass")
    assert counts(candidate) == (10, 6, 0)
    assert "did not pass" in evidence(candidate).obstacle


def test_asking_a_noisy_judge_again_changes_nothing(editor, eval_run, candidate):
    answer(rescore(actor=editor, execution=finished(BAD, eval_run, candidate)), "pass")
    assert counts(candidate) == (2, 6, 0)


def test_running_again_until_it_passes_keeps_the_failures(editor, eval_run, candidate):
    finished(BAD, eval_run, candidate)
    assert finished(GOOD, eval_run, candidate).verdict == "passed"
    with pytest.raises(Conflict, match="did not pass"):
        activate_revision(actor=editor, revision=candidate)
    assert "over 2 executions" in words(signed_in(editor).get(candidate.get_absolute_url()))


def test_running_only_what_failed_never_helps(editor, eval_run, candidate):
    finished(BAD, eval_run, candidate)
    for _ in range(5):
        answer(some(eval_run, candidate, 6), "pass")
    assert counts(candidate) == (2, 6, 0)


def test_narrowing_the_eval_run_to_what_failed_and_back_never_helps(editor, eval_run, candidate):
    failed = finished(BAD, eval_run, candidate).results.filter(outcome="fail")
    update_eval_run(actor=editor, eval_run=eval_run, case_ids=[each.case_id for each in failed])
    finished(["pass"] * 6, eval_run, candidate)
    update_eval_run(actor=editor, eval_run=eval_run, case_ids=None)
    assert counts(candidate) == (2, 6, 0)


def test_after_a_case_is_added_the_earlier_answers_count_for_both_revisions_alike(
    eval_run, candidate
):
    finished(BAD, eval_run, candidate)
    finished(GOOD, eval_run, candidate)
    finished(BAD, eval_run)
    TestCaseFactory(eval_set=eval_run.eval_set, position=8)
    for revision in (None, candidate):
        finished([*BAD, "pass"], eval_run, revision)
    assert counts(candidate) == (13, 12, 0)
    assert evidence(candidate).comparison_verdict == "no_worse"


def test_editing_a_case_and_undoing_that_leaves_the_other_answers_as_they_were(
    editor, eval_run, candidate
):
    finished(BAD, eval_run, candidate)
    case = first(eval_run)
    original = case.value
    cases.update_case(actor=editor, test_case=case, case=written("Another question?"))
    finished(GOOD, eval_run, candidate)
    cases.update_case(actor=editor, test_case=first(eval_run), case=original)
    assert counts(candidate) == (9, 6, 0)


def test_failures_count_though_their_execution_was_cancelled(editor, eval_run, candidate):
    going_badly = launch(actor=editor, eval_run=eval_run, revision=candidate)
    answer(going_badly, "fail", most=6)
    control.cancel(actor=editor, execution=going_badly)
    finished(GOOD, eval_run, candidate)
    assert counts(candidate) == (8, 6, 0)


def test_it_is_not_released_while_answers_are_still_coming(editor, eval_run, candidate):
    finished(GOOD, eval_run, candidate)
    control.pause(actor=editor, execution=some(eval_run, candidate, 1))
    assert "has not finished" in evidence(candidate).obstacle


def test_evidence_cannot_be_deleted(api, editor, eval_run, candidate):
    bad = finished(BAD, eval_run, candidate)
    for execution in (bad, eval_run.executions.earliest("created_at")):
        assert api.send("DELETE", f"execution/{execution.pk}").status_code == 409
    for job in bad.results.all():
        queue.delete_job(actor=editor, job=job)
    assert counts(candidate) == (2, 6, 0)

    unstarted = control.cancel(actor=editor, execution=some(eval_run, candidate, 1))
    control.delete_execution(actor=editor, execution=unstarted)


def test_an_outage_counts_only_until_the_cases_are_answered(editor, eval_run, candidate):
    finished(DOWN, eval_run, candidate)
    assert "No case was scored" in evidence(candidate).obstacle
    [again] = promotion.run_missing(actor=editor, revision=candidate)
    answer(again, "pass")
    finished(DOWN, eval_run)
    assert (counts(candidate), evidence(candidate).obstacle) == ((8, 0, 0), "")


def test_later_errors_do_not_hide_failures_from_the_comparison(eval_run, candidate):
    finished(BAD, eval_run, candidate)
    answer(some(eval_run, candidate, 6), "error")
    assert evidence(candidate).comparison_verdict == "worse"


def test_running_the_active_revision_where_it_may_fail_does_not_lower_the_bar(eval_run, candidate):
    finished(BAD, eval_run, candidate)
    for _ in range(3):
        answer(some(eval_run, eval_run.agent.active_revision, 6), "fail")
    assert evidence(candidate).comparison_verdict == "worse"


def reword_what_is_expected(editor, eval_run):
    for case in eval_run.eval_set.cases.all():
        edited = case.value.model_copy(update={"expected": f"{case.value.expected} "})
        cases.update_case(actor=editor, test_case=case, case=edited)


@pytest.mark.parametrize(
    "change",
    [
        lambda editor, run: update_eval_run(actor=editor, eval_run=run, pass_threshold=80.1),
        reword_what_is_expected,
    ],
)
def test_a_change_of_scoring_does_not_wipe_the_slate(change, editor, eval_run, candidate):
    finished(BAD, eval_run, candidate)
    change(editor, eval_run)
    finished(GOOD, eval_run, candidate)
    assert "Re-score the answers of 1 execution" in evidence(candidate).obstacle

    own, active = promotion.run_missing(actor=editor, revision=candidate)
    assert (own.kind, active.kind) == ("rescore", "rescore")
    answer(active, "pass")
    answer(own, "error")
    assert "Re-score" in evidence(candidate).obstacle
    [own] = promotion.run_missing(actor=editor, revision=candidate)
    answer(own, BAD)
    assert counts(candidate) == (10, 6, 0)


def test_a_case_that_is_deleted_and_written_again_keeps_its_answers(editor, eval_run, candidate):
    finished(BAD, eval_run, candidate)
    old = list(eval_run.eval_set.cases.all())
    cases.delete_cases(actor=editor, cases=old)
    batches.save_cases(actor=editor, eval_set=eval_run.eval_set, cases=[each.value for each in old])
    finished(GOOD, eval_run, candidate)
    assert counts(candidate) == (10, 6, 0)


@pytest.fixture
def service(admin, editor, project, model_server):
    """An eval run of an `http` agent, and a way to add a revision at the same address."""
    content = {"kind": "http", "url": model_server.url}
    agent = AgentFactory(project=project, created_by=editor, revision__content=content)
    eval_run = EvalRunFactory(agent=agent, cases=8)
    promotion.set_rule(actor=admin, agent=agent, eval_runs=[eval_run], margin_points=50)
    return eval_run, lambda: RevisionFactory(agent=agent, content=content | {"output": "text"})


def test_failures_that_other_code_may_have_given_neither_excuse_a_drop_nor_make_one(admin, service):
    eval_run, deploy = service
    update_eval_run(actor=admin, eval_run=eval_run, pass_threshold=0)
    for outcomes in [GOOD] * 3 + [BAD] * 9:
        finished(outcomes, eval_run)
    careless, erring, mended = deploy(), deploy(), deploy()
    finished(["fail"] * 4 + ["pass"] * 4, eval_run, careless)
    assert evidence(careless).comparison_verdict == "inconclusive"
    assert "failures of 6 cases may be other code's" in evidence(careless).obstacle
    finished(["error"] * 6 + ["pass"] * 2, eval_run, erring)
    assert evidence(erring).comparison_verdict == "inconclusive"
    finished(GOOD, eval_run, mended)
    assert (evidence(mended).comparison_verdict, evidence(mended).obstacle) == ("better", "")


def test_new_code_is_never_compared_with_itself(editor, service):
    eval_run, deploy = service
    new = deploy()
    [execution] = promotion.run_missing(actor=editor, revision=new)
    assert execution.revision == new
    answer(execution, "pass")
    with pytest.raises(Conflict, match="no longer at its address"):
        promotion.run_missing(actor=editor, revision=new)
    by_hand = finished(GOOD, eval_run)
    answer(rescore(actor=editor, execution=by_hand), "pass")
    assert "compare the new code with itself" in evidence(new).obstacle


def test_the_old_codes_own_answers_are_its_baseline(service):
    eval_run, deploy = service
    finished(GOOD, eval_run)
    new = deploy()
    finished(BAD, eval_run)
    finished(BAD, eval_run, new)
    assert evidence(new).comparison_verdict == "worse"


def test_a_required_eval_run_keeps_its_agent(api, editor, project, eval_run, candidate):
    other = AgentFactory(project=project, created_by=editor)
    api.post(f"eval-run/{eval_run.pk}", {"agent_id": str(other.pk)}, expect=409)
    spec = {"kind": "http", "url": eval_run.agent.active_revision.llm_model.base_url}
    suite = Suite(
        name="Support", agent_name="Other", agent=spec, cases=[written()], functions=["contains"]
    )
    with pytest.raises(Conflict, match="cannot test another agent"):
        run_suite(actor=editor, project=project, suite=suite)
    assert EvalRun.objects.get().agent == candidate.agent
    assert eval_run.eval_set.cases.count() == 8


def first(eval_run):
    return eval_run.eval_set.cases.in_order().first()


def elsewhere(eval_run):
    return EvalSetFactory(project=eval_run.project, created_by=eval_run.created_by)


def unflag(actor, run):
    for flag in (True, False):
        own = {"eval_set": run.eval_set, "cases": run.eval_set.cases.all()}
        bulk_actions.set_must_pass(actor=actor, **own, must_pass=flag)


EASINGS = {
    "changed the threshold from 80 to 10": lambda actor, run: update_eval_run(
        actor=actor, eval_run=run, pass_threshold=10
    ),
    "changed the functions from exact_match to contains": lambda actor, run: update_eval_run(
        actor=actor, eval_run=run, functions=["contains"]
    ),
    "removed 7 cases": lambda actor, run: update_eval_run(
        actor=actor, eval_run=run, case_ids=[first(run).pk]
    ),
    "edited 1 case": lambda actor, run: cases.update_case(
        actor=actor, test_case=first(run), case=written("Easy")
    ),
    "removed 1 case": lambda actor, run: cases.delete_cases(actor=actor, cases=[first(run)]),
    "removed 1 case ": lambda actor, run: cases.move_case(
        actor=actor, test_case=first(run), eval_set=None
    ),
    "removed 8 cases": lambda actor, run: sets.delete_set(actor=actor, eval_set=run.eval_set),
    "removed 8 cases ": lambda actor, run: bulk_actions.move_cases(
        actor=actor, eval_set=run.eval_set, cases=run.eval_set.cases.all(), target=elsewhere(run)
    ),
    "removed 8 cases, added 1 case": lambda actor, run: batches.save_cases(
        actor=actor, eval_set=run.eval_set, cases=[written("Easy")], replace=True
    ),
    "added 1 case": lambda actor, run: cases.copy_case(actor=actor, test_case=first(run), name="2"),
    "took must-pass off 8 cases": unflag,
}


@pytest.mark.parametrize("said", EASINGS)
def test_easing_is_audited_and_shown(said, editor, eval_run, candidate):
    EASINGS[said](editor, eval_run)
    event = AuditEvent.objects.get(action="required_eval_run.changed")
    assert (event.created_by, event.detail["change"]) == (editor, said.strip())
    [change] = evidence(candidate).changes
    assert change.endswith(f"{editor} {said.strip()}.")


def test_the_release_that_an_easing_let_through_shows_it(editor, eval_run, candidate):
    failed = finished(["fail"] * 2 + ["pass"] * 6, eval_run, candidate).results.filter(score=0)
    update_eval_run(actor=editor, eval_run=eval_run, name="Renamed", concurrency=2)
    cases.delete_cases(actor=editor, cases=[each.case for each in failed])
    activate_revision(actor=editor, revision=candidate)
    page = words(signed_in(editor).get(f"/agents/{candidate.agent_id}/releases"))
    assert f"{editor} removed 2 cases." in page
    assert "Met a changed rule" in words(signed_in(editor).get("/releases"))
    assert evidence(RevisionFactory(agent=candidate.agent)).changes == []


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_clicks_improves_on_what_full_runs_showed(seed, editor, eval_run, candidate):
    """Full runs fail six cases of eight. All else is as lucky as it can be, or meets an outage."""
    dice = random.Random(seed)
    own = Execution.objects.filter(revision=candidate).order_by("created_at")

    def any_execution():
        return dice.choice(list(Execution.objects.order_by("created_at")))

    def any_job():
        return dice.choice(list(JobResult.objects.order_by("execution__created_at", "position")))

    def go_on(execution, most=None):
        if execution.status not in Execution.RUNNABLE:
            return
        is_full = execution.kind == "run" and not execution.partial
        if execution.revision == candidate:
            outcomes = BAD if is_full else "pass"
        else:
            outcomes = GOOD if is_full else "fail"
        answer(execution, "error" if dice.random() < 0.25 else outcomes, most=most)

    def cut_short():
        execution = launch(actor=editor, eval_run=eval_run, revision=candidate)
        for job in execution.results.in_order()[:6]:
            queue.delete_job(actor=editor, job=job)
        execution.refresh_from_db()
        answer(execution, "pass")

    def cancel():
        execution = launch(actor=editor, eval_run=eval_run, revision=candidate)
        go_on(execution, most=dice.randrange(8))
        control.cancel(actor=editor, execution=execution)

    clicks = [
        lambda: go_on(launch(actor=editor, eval_run=eval_run, revision=candidate)),
        lambda: go_on(some(eval_run, any_execution().revision, dice.randint(1, 7))),
        lambda: go_on(rescore(actor=editor, execution=any_execution())),
        lambda: control.delete_execution(actor=editor, execution=any_execution()),
        lambda: queue.delete_job(actor=editor, job=any_job()),
        lambda: go_on(queue.retry_job(actor=editor, job=any_job(), delete_original=True)),
        lambda: go_on(control.resume(actor=editor, execution=dice.choice(list(own.all())))),
        lambda: list(map(go_on, promotion.run_missing(actor=editor, revision=candidate))),
        cut_short,
        cancel,
    ]
    finished(BAD, eval_run, candidate)
    for click in dice.sample(clicks * 2, 2 * len(clicks)):
        with suppress(DomainError), transaction.atomic():
            click()
        found = evidence(candidate)
        assert (found.verdict, found.comparison_verdict) == ("failed", "worse")
        assert "6 cases" in found.comparison_summary

"""Moves a check on: reads its runs so far, then launches the next execution or ends it.

Each step is one transaction under the check's lock. A crash leaves all of it or none, and a second
caller finds the execution that the first launched.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from evalplatform.lib.frozen import give_way_if_frozen
from evalplatform.lib.listeners import notify
from evalplatform_sdk.lib.errors import DomainError
from evalplatform_sdk.lib.text import count, listed, one_line
from evalplatform_sdk.stats import check_steps
from evalplatform_sdk.stats.check_steps import CONFIRMING_RUNS, Batch
from evalplatform_sdk.stats.decision import BASELINE_RUNS, NAMED, Decision, decide
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.sequential import EarlyStop
from evals.comparisons.services.checks.baselines import can_run
from evals.comparisons.services.checks.reruns import launch_rerun
from evals.comparisons.services.names import with_inputs
from evals.executions.services.control import resume
from evals.models import Check, CheckRerun, Execution, JobResult

Purpose, Status = CheckRerun.Purpose, Execution.Status

SKIPPED = "It stopped early, and the cases that it skipped may be broken. Start a new check."
HOW_TO_RECORD = (
    "To record one, run `evalplatform check SUITE --record FILE`, or the eval run with "
    f"{BASELINE_RUNS} repeats, while the old version is in place."
)


@transaction.atomic
def advance(check_id: UUID) -> None:
    """Safe to call at any time, and twice."""
    give_way_if_frozen()
    check = Check.objects.select_for_update(no_key=True).filter(pk=check_id).first()
    if check is None:
        return
    if check.finished_at:
        if not check.executions.exclude(finished_at__lte=check.finished_at).exists():
            return
        reopen(check)  # One of its executions was resumed by itself.
    if check.current:
        return
    if stopped := check.executions.exclude(status=Status.COMPLETED).first():
        stop(check, f"The check stopped before its runs were made. {stopped.message}")
        return
    try:
        _step(check)
    except DomainError as error:
        stop(check, str(error))


def run_to_end(check: Check, drain: Callable[[Execution], object]) -> Check:
    """Returns once it has ended or paused. `drain` does so for one execution."""
    while True:
        advance(check.pk)
        check.refresh_from_db()
        if check.status != "running":
            return check
        if current := check.current:
            drain(current)


def reopen(check: Check) -> None:
    check.decision, check.stop_reason, check.finished_at = "", "", None
    check.save()


def stop(check: Check, reason: str) -> None:
    """End it on the runs so far. A break that they show still holds, and nothing ships."""
    check.stop_reason = reason
    decision = _decide(check)
    if decision.decision == "hold":
        _finish(check, decision, reason)
    elif check.executions.exclude(status=Status.COMPLETED).exists():
        _finish(check, decision.model_copy(update={"summary": f"Undecided: {reason}"}))
    else:
        _finish(check, decision)


def _step(check: Check) -> None:
    if _retry_errors(check) or _complete_baseline(check):
        return
    decision = _decide(check)
    check.report = decision.model_dump(mode="json")
    check.save()
    if decision.decision == "hold" and check.stop_early:
        left = count(len(decision.reruns), "suspect")
        saved = f"Stopped early, which saved the reruns of {left}." if decision.reruns else ""
        _finish(check, decision, _first_runs_saved(check) or saved)
    elif decision.reruns:
        launch_rerun(check, Purpose.SUSPECTS, check.revision, check_steps.next_reruns(decision))
    elif not _run_broken_on_baseline(check, decision):
        _finish(check, decision)


def _first_runs_saved(check: Check) -> str:
    candidate = Execution.objects.get(pk=check.candidate_id)
    if not (stop := candidate.early_stop):
        return ""
    return EarlyStop.model_validate(stop).describe(candidate.summary["case_count"], candidate.cost)


def _retry_errors(check: Check) -> bool:
    """Once, in place. After that, `decide` asks for reruns where an error could hide a break."""
    if check.errors_retried or not check.candidate.error_count:
        return False
    check.errors_retried = True
    check.save()
    with suppress(DomainError):  # The budget is spent, which the next rerun will say.
        resume(actor=check.owner, execution=check.candidate, local=check.candidate.plan.local)
    check.candidate.refresh_from_db()
    return not check.candidate.finished_at


def _complete_baseline(check: Check) -> bool:
    if check.reruns.filter(purpose=Purpose.BASELINE).exists():
        return False
    first = _results([check.candidate_id])
    if check.baseline_tallies:
        batch = check_steps.missing_runs(_baseline(check), first)
    else:
        batch = Batch(list({result.key for result in first}), BASELINE_RUNS)
    execution = _run_on_baseline(check, Purpose.BASELINE, batch)
    if execution and not check.baseline_tallies:
        check.baseline = execution
        check.save()
    return execution is not None


def _run_broken_on_baseline(check: Check, decision: Decision) -> bool:
    if check.reruns.filter(purpose=Purpose.BROKEN).exists():
        return False
    return bool(_run_on_baseline(check, Purpose.BROKEN, Batch(decision.broken, CONFIRMING_RUNS)))


def _run_on_baseline(check: Check, purpose: str, batch: Batch) -> Execution | None:
    revision, local = check.baseline_revision, check.candidate.plan.local
    if revision and batch.keys and can_run(revision, check.revision, local=local):
        # The decision then rests on the runs that there are, and says if they are too few.
        with suppress(DomainError):
            return launch_rerun(check, purpose, revision, batch)
    return None


def _decide(check: Check) -> Decision:
    candidate, baseline = Execution.objects.get(pk=check.candidate_id), _baseline(check)
    failure, unclear = check_steps.first_runs_faults(candidate.verdict, candidate.summary)
    first = _results([candidate.pk])
    if candidate.early_stop:
        run = {result.key for result in first}
        baseline, unclear = [result for result in baseline if result.key in run], SKIPPED
    decision = decide(
        baseline,
        first,
        _reruns(check, Purpose.SUSPECTS),
        accepted=set(check.accepted_breaks.values_list("case_key", flat=True)),
        failure=failure,
        obstacles=list(filter(None, [*check.obstacles, unclear, check.stop_reason])),
        lapsed=check_steps.lapsed_from_tallies(check.baseline_tallies),
    )
    if baseline or decision.decision == "hold" or check.stop_reason:
        return decision
    summary = (
        "Undecided: the active revision has no earlier runs of these cases, scored this way, to "
        f"serve as a baseline. {HOW_TO_RECORD}"
    )
    return decision.model_copy(update={"summary": summary})


def _finish(check: Check, decision: Decision, note: str = "") -> None:
    sentences = [decision.summary, note]
    check.failing_on_baseline = check_steps.failing(_reruns(check, Purpose.BROKEN), decision.broken)
    if keys := [one_line(key, 60) for key in check.failing_on_baseline]:
        sentences.append(
            f"The baseline now fails {listed(keys, NAMED)} too, so the cause may lie outside "
            "this revision."
        )
    if decision.decision != "hold" and any(c.cause == "thin_baseline" for c in decision.cases):
        sentences.append(HOW_TO_RECORD)
    summary = with_inputs(check, " ".join(filter(None, sentences)))
    check.report = decision.model_dump(mode="json") | {"summary": summary}
    check.decision, check.finished_at = decision.decision, timezone.now()
    check.save()
    notify("check_ended", check)


def _baseline(check: Check) -> list[Result]:
    return [*check_steps.from_tallies(check.baseline_tallies), *_reruns(check, Purpose.BASELINE)]


def _reruns(check: Check, purpose: str) -> list[Result]:
    return _results(check.reruns.filter(purpose=purpose).values_list("execution", flat=True))


def _results(execution_ids: Iterable[UUID]) -> list[Result]:
    """Those that have ended, in the order launched."""
    ended = JobResult.objects.exclude(outcome="").in_order()
    rows = ended.values_list("case__key", "version__fingerprint", "outcome", "must_pass")
    return [
        Result(key, fingerprint, outcome, must_pass=must_pass)
        for pk in execution_ids
        for key, fingerprint, outcome, must_pass in rows.filter(execution=pk)
    ]

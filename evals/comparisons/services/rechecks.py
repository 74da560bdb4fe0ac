"""Run a comparison's broken cases again on both revisions, to tell real breaks from noise."""

from functools import partial

from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_editable, require_visible
from evalplatform_sdk.lib.errors import Conflict, DomainError, Invalid, Refused
from evalplatform_sdk.stats.recheck import (
    DEFAULT_REPEATS,
    FEWEST_REPEATS,
    MOST_REPEATS,
    RecheckReport,
    read_recheck,
    summarize,
)
from evals.comparisons.services import comparisons
from evals.comparisons.services.consent import require_no_side_effects
from evals.executions.services.control import cancel
from evals.executions.services.reruns import run_again
from evals.models import Execution, Recheck


def start_recheck(
    *,
    actor: User,
    baseline: Execution,
    candidate: Execution,
    repeats: int = DEFAULT_REPEATS,
    allow_side_effects: bool = False,
    local: bool = False,
) -> Recheck:
    """It makes two partial executions, and never alters the comparison's verdict."""
    if not FEWEST_REPEATS <= repeats <= MOST_REPEATS:
        raise Invalid(
            f"A recheck takes {FEWEST_REPEATS} to {MOST_REPEATS} repeats: with fewer, no result "
            "could tell a real break from chance.",
            field="repeats",
        )
    comparison = comparisons.compare(actor=actor, baseline=baseline, candidate=candidate)
    for execution in (baseline, candidate):
        require_editable(actor, execution)
    if not (keys := [case.key for case in comparison.cases.regressed]):
        raise Refused("No case broke, so there is nothing to recheck.")
    if reason := obstacle(baseline, candidate):
        raise Refused(reason)
    earlier = latest_recheck(actor=actor, baseline=baseline, candidate=candidate)
    if earlier and _is_running(earlier):
        raise Conflict("These cases are already being rechecked.")
    if not allow_side_effects:
        for each in (baseline, candidate):
            require_no_side_effects(
                each.plan.agent, each, keys, Execution.objects.filter(pk=each.pk)
            )

    again = partial(run_again, actor=actor, keys=keys, repeats=repeats, local=local)
    first = again(execution=baseline)
    try:
        second = again(execution=candidate)
    except DomainError:
        # One side alone says nothing, so it should not be paid for.
        cancel(actor=actor, execution=first)
        raise
    return Recheck.objects.create(
        project_id=candidate.project_id,
        created_by=actor,
        baseline=baseline,
        candidate=candidate,
        baseline_again=first,
        candidate_again=second,
    )


def obstacle(baseline: Execution, candidate: Execution) -> str:
    """Why running the two again would say nothing, if it would."""
    old, new = baseline.plan, candidate.plan
    if baseline.by_client or candidate.by_client:
        return "Only its client can run an uploaded revision again. Use `check` there."
    if not (old.can_run_again and new.can_run_again):
        return "Recorded answers are the same every time, so they cannot be rechecked."
    if old.runs_same_code(new) and baseline.revision_id != candidate.revision_id:
        return (
            "Both revisions name the same address or command, so a recheck would run today's "
            "code on both sides."
        )
    return ""


def latest_recheck(*, actor: User, baseline: Execution, candidate: Execution) -> Recheck | None:
    rechecks = Recheck.objects.visible_to(actor).filter(baseline=baseline, candidate=candidate)
    return (
        rechecks.select_related("baseline_again", "candidate_again").order_by("created_at").last()
    )


def report_recheck(*, actor: User, recheck: Recheck) -> RecheckReport:
    require_visible(actor, recheck)
    old, new = recheck.executions
    repeats = new.plan.options.repeats
    stopped = [e for e in (old, new) if e.status not in (*Execution.RUNNABLE, "completed")]
    cases = []
    if _is_running(recheck):
        ended, total = old.ended_count + new.ended_count, old.total_count + new.total_count
        status, summary = "running", f"Rechecking: {ended:,} of {total:,} runs have ended."
    elif stopped:
        status, summary = "stopped", f"The recheck stopped early. {stopped[0].message}".strip()
    else:
        sides = comparisons.read_sides(actor=actor, baseline=old, candidate=new)
        cases = read_recheck(*(side.results for side in sides))
        status, summary = "completed", summarize(cases, repeats)
    return RecheckReport.model_validate(
        {
            "id": str(recheck.pk),
            "status": status,
            "summary": summary,
            "repeats": repeats,
            "baseline_execution": str(old.pk),
            "candidate_execution": str(new.pk),
            "cases": cases,
        }
    )


def _is_running(recheck: Recheck) -> bool:
    return any(execution.status in Execution.RUNNABLE for execution in recheck.executions)

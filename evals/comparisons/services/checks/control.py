"""Finds, cancels and resumes checks, and accepts their intended breaks."""

from contextlib import suppress

from django.db import transaction

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import lock_to_change
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Conflict, Invalid, NotEvaluable
from evals.comparisons.services.checks.rounds import advance, reopen, stop
from evals.executions.services.control import cancel, resume
from evals.models import AcceptedBreak, Check, EvalRun, Execution


def latest_check(actor: User, revision: Revision, eval_run: EvalRun | None = None) -> Check | None:
    """None if the latest is hidden from the actor: an older one must not pass for it."""
    eval_runs = EvalRun.objects.visible_to(actor)
    checks = revision.checks.filter(
        eval_run__in=eval_runs.filter(pk=eval_run.pk) if eval_run else eval_runs
    )
    latest = checks.order_by("created_at").values_list("pk", flat=True).last()
    return Check.objects.visible_to(actor).filter(pk=latest).first() if latest else None


@transaction.atomic
def accept_break(*, actor: User, check: Check, case: str, reason: str) -> Check:
    """Say that a broken or unsettled case was meant to change. The decision is made again."""
    lock_to_change(actor, check)
    if check.accepted_breaks.filter(case_key=case).exists():
        return check
    if not check.finished_at:
        raise Conflict("The check has not ended. Wait for it, or cancel it.")
    if case not in (*check.report["broken"], *check.report["unsettled"]):
        raise Invalid(f"This check has no broken or unsettled case {case!r}.", field="case")
    if not reason.strip():
        raise Invalid("Say why this case was meant to change.", field="reason")
    record_acceptance(actor, check, case, reason.strip())
    if check.status == "stopped" and not _only_awaits(check, case):
        stop(check, check.stop_reason)
    else:
        check.owner = actor
        reopen(check)
        advance(check.pk)
    check.refresh_from_db()
    return check


def record_acceptance(actor: User, check: Check, key: str, reason: str) -> None:
    accepted = AcceptedBreak(parent=check, case_key=key, reason=reason, created_by=actor)
    validate(accepted)
    accepted.save()
    audit(actor, check.project_id, "check.break_accepted", check, case=key, reason=reason)


@transaction.atomic
def cancel_check(*, actor: User, check: Check) -> Check:
    lock_to_change(actor, check)
    if check.status == "completed":
        raise Conflict("The check has already ended.")
    if not check.finished_at:
        if current := check.current:
            with suppress(Conflict):  # It completed meanwhile.
                cancel(actor=actor, execution=current)
        stop(check, f"The check was cancelled by {actor}.")
        audit(actor, check.project_id, "check.cancelled", check)
    return check


@transaction.atomic
def resume_check(
    *, actor: User, check: Check, allow_side_effects: bool = False, local: bool = False
) -> Check:
    """Go on with a paused or stopped check. The command line passes `local`, and drains it."""
    lock_to_change(actor, check)
    if check.status == "completed":
        raise Conflict("The check has made all its runs. Start a new one.")
    if check.candidate.needs_environment and not local:
        raise NotEvaluable("This check needs the environment that it was started in. Run it there.")
    check.owner = actor
    check.allow_side_effects |= allow_side_effects
    reopen(check)
    for execution in check.executions.exclude(status=Execution.Status.COMPLETED):
        resume(actor=actor, execution=execution, local=local)
    allowed = {"allow_side_effects": check.allow_side_effects}
    audit(actor, check.project_id, "check.resumed", check, **allowed)
    advance(check.pk)
    check.refresh_from_db()
    return check


def _only_awaits(check: Check, key: str) -> bool:
    """It stopped for want of this case's reruns alone, so going on launches none."""
    unfinished = check.executions.exclude(status=Execution.Status.COMPLETED)
    return list(check.report["reruns"]) == [key] and not unfinished.exists()

"""Pauses, resumes, cancels and deletes executions."""

from typing import Any

from django.db import transaction
from django.db.models import Q

from agents.models import Agent
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import find, lock_to_change
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.batches import batches
from evalplatform_sdk.lib.errors import Conflict, NotEvaluable
from evals.engine import states
from evals.engine.budgets import budget_status
from evals.engine.enqueue import try_enqueue
from evals.engine.leases import release
from evals.executions.services.create import ONLY_ITS_CLIENT
from evals.models import Check, EvalRun, Execution, JobResult
from evals.models.deletion import erase_execution, erase_unused_transcripts

Status, State = Execution.Status, JobResult.State


@transaction.atomic
def pause(*, actor: User, execution: Execution) -> Execution:
    """Cases that are running finish and are saved. No other starts."""
    lock_to_change(actor, execution)
    if execution.status != Status.PAUSED:
        if execution.status not in Execution.RUNNABLE:
            raise Conflict(f"The execution is {execution.status}, so it cannot be paused.")
        states.pause(execution, f"Paused by {actor}.")
        audit(actor, execution.project_id, "execution.paused", execution)
    return execution


def pause_restored() -> str:
    """Their waiting cases may have run after the backup, so a person decides whether they go on."""
    going_on = Q(status__in=Execution.RUNNABLE) | Q(status=Status.PAUSED, over_budget=True)
    count = Execution.objects.filter(going_on).update(
        status=Status.PAUSED,
        over_budget=False,
        message="Restored from a backup. Resuming repeats any calls made since the backup.",
    )
    return f"Executions that were under way, now paused: {count:,}." if count else ""


@transaction.atomic
def cancel(*, actor: User, execution: Execution) -> Execution:
    """Saved results stay. Cases that are running are broken off."""
    lock_to_change(actor, execution)
    if execution.status == Status.CANCELLED:
        return execution
    if execution.status == Status.COMPLETED:
        raise Conflict("The execution has already completed.")
    for lease in execution.leases.all():
        release(execution, lease.pk)
    execution.results.open().update(state=State.CANCELLED)
    states.end(execution, Status.CANCELLED, f"Cancelled by {actor}.")
    audit(actor, execution.project_id, "execution.cancelled", execution)
    return execution


def resume(
    *,
    actor: User,
    execution: Execution,
    retry_errors: bool = True,
    retry_unsafe: bool = False,
    local: bool = False,
) -> Execution:
    """Finish what is waiting or was cancelled, and retry what errored.

    A case that may already have had a side effect is retried only with `retry_unsafe`. The
    command line passes `local`, and drains the execution itself.
    """
    with transaction.atomic():
        lock_to_change(actor, execution)
        find(Agent.objects.ever_visible_to(actor), execution.agent_id)
        if execution.plan.calls_agent and execution.plan.agent.is_uploaded:
            raise NotEvaluable(ONLY_ITS_CLIENT)
        if execution.needs_environment and not local:
            raise NotEvaluable(
                "This execution needs the environment that it was launched in. "
                f"Resume it there: evalplatform resume {execution.pk}"
            )
        execution.results.filter(state=State.CANCELLED).update(state=State.WAITING, listed=True)
        if retry_errors:
            _reset_errors(execution, retry_unsafe)
        if not execution.results.open().exists():
            if execution.status != Status.COMPLETED:
                states.end(execution, Status.COMPLETED)
            return execution
        if spent := budget_status(execution).spent:
            raise Conflict(spent)
        states.reopen(execution)
        audit(actor, execution.project_id, "execution.resumed", execution)
    if not local:
        try_enqueue(execution.pk)
    return execution


def _reset_errors(execution: Execution, retry_unsafe: bool) -> None:
    errors = execution.results.filter(outcome=JobResult.Outcome.ERROR)
    rows = errors.values_list("pk", "error", "transcript", "transcript__status")
    answered, unanswered = [], {}
    for pk, error, transcript_id, status in rows.iterator():
        repeatable = retry_unsafe or (error or {}).get("repeatable", True)
        if status == "completed":
            answered.append(pk)
        elif execution.plan.answers == "agent" and repeatable:
            unanswered[pk] = transcript_id
    blank: dict[str, Any] = {
        "state": State.WAITING,
        "outcome": "",
        "error": None,
        "functions": [],
        "marks": {},
        "warnings": [],
    }
    blank |= {"finished_at": None, "unsafe_sent": False, "listed": True}
    for ids in batches(answered):
        JobResult.objects.filter(pk__in=ids).update(**blank)
    for ids in batches(unanswered):
        JobResult.objects.filter(pk__in=ids).update(transcript=None, **blank)
    erase_unused_transcripts(filter(None, unanswered.values()))


@transaction.atomic
def delete_execution(*, actor: User, execution: Execution) -> None:
    lock_to_change(actor, execution)
    if execution.status in Execution.RUNNABLE:
        raise Conflict("The execution is running. Cancel it first.")
    if execution.matrix:
        raise Conflict(f"The execution belongs to {execution.matrix}. Delete that matrix.")
    if check := Check.objects.involving(execution).first():
        if check.candidate_id != execution.pk:
            raise Conflict(f"The execution belongs to {check}. Delete that check's first runs.")
        if not check.finished_at:
            raise Conflict("Its check has not ended. Cancel that first.")
    is_required = EvalRun.objects.required().filter(executions=execution).exists()
    if is_required and execution.results.exclude(outcome="", tries=0).exists():
        raise Conflict(
            "This execution is evidence for a promotion rule, so it cannot be deleted. "
            "Have an admin take its eval run out of the rule first."
        )
    audit(actor, execution.project_id, "execution.deleted", execution)
    erase_execution(execution)

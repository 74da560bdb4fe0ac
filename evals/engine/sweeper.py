"""Finds work that no one is doing: lapsed leases, lost jobs, and budgets that have room again."""

from datetime import timedelta
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from evalplatform.lib.dispatch import backlog, worker_count
from evals.engine import leases, states
from evals.engine.budgets import budget_status
from evals.engine.enqueue import try_enqueue
from evals.models import Execution, Lease
from evals.models.tasks import Task

# A launch is undone if it cannot be queued, and must not be started meanwhile.
UNDO_WINDOW = timedelta(seconds=5)

COMMAND_GONE = "The command that ran it stopped. Go on with: evalplatform resume {id}"
CLIENT_GONE = "Its client stopped before it had sent every result. Send the rest, or cancel it."
TASK_COMMAND_GONE = "The command that ran it stopped. Run that command again to go on."


def sweep() -> None:
    lapsed = leases.lapsed(Lease.objects.all()).values_list("execution", flat=True)
    for execution_id in set(lapsed):
        _take_over(execution_id)
    unattended = Execution.objects.runnable().filter(leases=None, project__queue_paused=False)
    for execution_id in unattended.filter(_overdue()).values_list("pk", flat=True):
        _requeue(execution_id)
    resume_within_budget(Execution.objects.all())
    for model in map(apps.get_model, settings.WORK_KINDS):
        if issubclass(model, Task):
            _take_over_tasks(model)


def _overdue() -> Q:
    return Q(queued_at__lt=timezone.now() - UNDO_WINDOW)


def _take_over(execution_id: UUID) -> None:
    with transaction.atomic():
        execution = states.lock(execution_id, wait=False)
        if execution is None or not leases.release_lapsed(execution):
            return
        states.complete_if_done(execution)
    if execution.status in Execution.RUNNABLE and not execution.needs_environment:
        try_enqueue(execution_id)


def _requeue(execution_id: UUID) -> None:
    with transaction.atomic():
        execution = states.lock(execution_id, wait=False)
        if execution is None or execution.status not in Execution.RUNNABLE:
            return
        if execution.leases.exists() or states.complete_if_done(execution):
            return
        if execution.needs_environment:
            _pause_if_abandoned(execution)
            return
        # Of several sweepers, only the one that moves the time on queues a job.
        overdue = Execution.objects.filter(_overdue(), pk=execution_id)
        if not overdue.update(queued_at=timezone.now()):
            return
    # While all workers are busy or down, the queue need not grow by a job every few seconds.
    if backlog() < Execution.objects.runnable().count():
        try_enqueue(execution_id)


def _pause_if_abandoned(execution: Execution) -> None:
    if execution.updated_at < timezone.now() - timedelta(seconds=settings.LEASE_SECONDS):
        message = CLIENT_GONE if execution.plan.agent.is_uploaded else COMMAND_GONE
        states.pause(execution, message.format(id=execution.pk))


def _take_over_tasks(model: type[Task]) -> None:
    running = model._default_manager.filter(status=Task.Status.RUNNING)
    found = leases.lapsed(running.filter(project__queue_paused=False))
    for pk, needs_environment in found.values_list("pk", "needs_environment"):
        # Of several sweepers, only the one whose update finds it still lapsed acts.
        task = running.filter(pk=pk, expires_at__lt=Now())
        if needs_environment:
            task.update(lease_id=None, status=Task.Status.STOPPED, message=TASK_COMMAND_GONE)
        elif _has_workers() and task.update(lease_id=None, expires_at=leases.expiry()):
            try_enqueue(pk, model)


def _has_workers() -> bool:
    return not settings.REDIS_URL or worker_count() > 0


def resume_within_budget(executions: QuerySet[Execution]) -> None:
    """A cap was raised, or a new month began."""
    paused = executions.filter(
        status=Execution.Status.PAUSED, over_budget=True, needs_environment=False
    )
    for candidate in paused.select_related("project").defer("frozen_plan", "reference_ids"):
        if spent := budget_status(candidate, candidate.project).spent:
            if spent != candidate.message:  # Another cap holds it now.
                paused.filter(pk=candidate.pk).update(message=spent)
            continue
        with transaction.atomic():
            execution = states.lock(candidate.pk)
            if execution is None or not execution.over_budget:
                continue
            states.reopen(execution)
        try_enqueue(candidate.pk)

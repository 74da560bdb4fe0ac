"""Starts, stops and resumes a judge's trial or a pairwise judgement.

The command line passes `local`: it may use its own environment's keys, and does the work itself.
"""

from collections.abc import Sequence
from typing import TypeVar
from uuid import uuid4

from django.db import transaction

from agents.models import LanguageModel
from agents.services.language_models import choose_judge
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import lock_to_change, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.bulk import insert_rows
from evalplatform_sdk.lib.errors import Conflict, NotEvaluable, Refused
from evalplatform_sdk.lib.values import Json
from evals.engine.budgets import budget_status
from evals.engine.enqueue import try_enqueue
from evals.engine.leases import expiry
from evals.executions.services.budgets import require_prices
from evals.models import Execution
from evals.models.judge_tasks import JudgeTask

T = TypeVar("T", bound=JudgeTask)
Status = JudgeTask.Status


def start(
    model: type[T],
    *,
    actor: User,
    execution: Execution,
    judge: LanguageModel | None,
    terms: Json,
    items: Sequence[Json],
    local: bool,
) -> T:
    """An unfinished task with the same terms is continued, so that nothing is paid for twice."""
    project = execution.project
    if judge:
        require_visible(actor, judge, project)
    if not (judge := choose_judge(project, judge, execution.judge)):
        raise Refused("There is no judge. Name one, or give the project a default judge.")
    judged_only = execution.plan.model_copy(
        update={"judge": judge.endpoint, "answers": "saved", "has_user_code": False}
    )
    require_prices(judged_only, project.monthly_max_cost)
    terms = terms | {
        "project": project,
        "judge": judge,
        "frozen_judge": judge.endpoint.dump(),
        "needs_environment": judged_only.needs_environment,
        "total_count": len(items),
    }
    with transaction.atomic():
        project.lock()
        task = model._default_manager.filter(finished_at=None, **terms).first()
        if task is None:
            task = model._default_manager.create(created_by=actor, expires_at=expiry(), **terms)
            rows = [{"id": uuid4(), "position": n, **item} for n, item in enumerate(items)]
            insert_rows(task.items.model, rows, task_id=task.pk)
        _run(actor, task, local)
    return _enqueued(task, local)


def resume(*, actor: User, task: T, local: bool = False) -> T:
    """Judge what is left, and retry what errored."""
    with transaction.atomic():
        _run(actor, task, local)
    return _enqueued(task, local)


@transaction.atomic
def stop(*, actor: User, task: T) -> T:
    """What has been judged stays. Calls that are under way are broken off."""
    lock_to_change(actor, task)
    if task.status == Status.COMPLETED:
        raise Conflict("It has already completed.")
    if task.status == Status.RUNNING:
        task.status, task.message = Status.STOPPED, f"Stopped by {actor}."
        task.lease_id = None
        task.save()
        audit(actor, task.project_id, "judging.stopped", task)
    return task


def _run(actor: User, task: JudgeTask, local: bool) -> None:
    lock_to_change(actor, task)
    if task.needs_environment and not local:
        raise NotEvaluable(
            f"{task.judge} reads its key from the environment, which only the command line has. "
            "Use that, or store the model's key in the project."
        )
    task.done_count -= task.items.filter(outcome="error").update(outcome="", ruling=None)
    if task.done_count == task.total_count and task.status == Status.COMPLETED:
        return
    if spent := budget_status(task).spent:
        raise Conflict(spent)
    if task.status != Status.RUNNING:
        task.lease_id = None  # Its last job may still be waiting for a call that hangs.
    task.status, task.message, task.finished_at = Status.RUNNING, "", None
    if task.lease_id is None:
        task.expires_at = expiry()
    task.save()
    audit(actor, task.project_id, "judging.started", task, judge=str(task.judge))


def _enqueued(task: T, local: bool) -> T:
    if task.status == Status.RUNNING and not local:
        try_enqueue(task.pk, type(task))
    return task

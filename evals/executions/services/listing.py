"""Executions as the pages of agents, sets and eval runs list them."""

from typing import Any, TypeVar
from uuid import UUID

from django.db.models import F, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber

from evalplatform.accounts.models import User
from evals.models import Check, Execution
from evals.models.executions import ExecutionQuerySet

Executions = TypeVar("Executions", bound=QuerySet[Execution])

# Executions that agree in these did the same work.
WORK = ("agent_id", "eval_run_id", "eval_set_id")


def newest_first(executions: ExecutionQuerySet) -> ExecutionQuerySet:
    listed = without_reruns(executions).for_lists()
    return listed.select_related("agent", "created_by").order_by("-created_at")


def without_reruns(executions: Executions) -> Executions:
    """A check's reruns are listed with the check."""
    return executions.exclude(kind=Execution.Kind.RECHECK, as_rerun__isnull=False)


def latest_of_each(
    columns: tuple[str, ...], executions: ExecutionQuerySet, count: int = 1
) -> ExecutionQuerySet:
    """The newest `count` of the executions that agree in these columns."""
    recency = Window(RowNumber(), partition_by=[F(c) for c in columns], order_by="-created_at")
    newest = executions.annotate(recency=recency).filter(recency__lte=count).values("pk")
    return Execution.objects.filter(pk__in=newest)


def latest_by(column: str, executions: ExecutionQuerySet) -> dict[UUID, Execution]:
    """The newest execution for each value of a column, such as `eval_run_id`."""
    rows = newest_first(latest_of_each((column,), executions))
    return {getattr(execution, column): execution for execution in rows}


def visible_decision(actor: User, execution: Execution) -> str:
    """Its check's, for an actor who sees the execution. Only hidden cases can hide the check."""
    if not execution.decision:
        return ""
    if not execution.has_restricted_cases:
        return execution.decision
    is_visible = Check.objects.visible_to(actor).filter(candidate=execution).exists()
    return execution.decision if is_visible else ""


def calm(execution: Execution) -> int:
    """Sorts a failure first, then a regression, then no clear verdict, then a pass."""
    if execution.verdict == Execution.Verdict.FAILED:
        return 0
    if execution.worse_than:
        return 1
    return 2 if execution.verdict == Execution.Verdict.INCONCLUSIVE else 3


def work_of(execution: Execution) -> dict[str, Any]:
    """What `peers` takes."""
    return {name: getattr(execution, name) for name in ("pk", *WORK)}


def peers(
    actor: User | None, pk: UUID, agent_id: UUID, eval_run_id: UUID | None, eval_set_id: UUID | None
) -> ExecutionQuerySet:
    """The other whole executions of the same eval run or, without one, of the same set."""
    seen = Execution.objects.visible_to(actor) if actor else Execution.objects.all()
    others = seen.full_runs().exclude(pk=pk).order_by("-created_at")
    if eval_run_id:
        return others.filter(eval_run=eval_run_id)
    alike = others.filter(eval_run=None, agent=agent_id, eval_set=eval_set_id)
    references = Subquery(Execution.objects.filter(pk=pk).values("reference_ids"))
    return alike if eval_set_id else alike.filter(reference_ids=references)

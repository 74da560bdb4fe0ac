"""What an execution or a task has spent, and what it still may."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Sum

from agents.models.transcripts import MAX_COUNT
from evalplatform.accounts.models import Project
from evalplatform.lib.bulk import add_to_row
from evalplatform_sdk.lib.text import dollars
from evalplatform_sdk.runtime.messages import Usage
from evals.models import Execution, MonthlySpend
from evals.models.spending import this_month
from evals.models.tasks import Task


@dataclass
class Spend:
    # None until a call's cost is known.
    cost: float | None = None
    tokens: int = 0

    def add(self, cost: float | None, usage: Usage | None) -> None:
        if cost is not None:
            self.cost = (self.cost or 0) + cost
        if usage:
            self.tokens += min(max(usage.total_tokens, 0), MAX_COUNT)


class BudgetStatus(NamedTuple):
    capped: bool = False
    # Which cap was reached, as a sentence.
    spent: str = ""
    # Whether that is the project's cap, not the record's own.
    monthly: bool = False


def charge(record: Execution | Task, spend: Spend) -> None:
    """Add to the project's month, and to the locked record, which the caller saves."""
    if spend.cost is None and not spend.tokens:
        return
    if spend.cost is not None:
        record.cost = (record.cost or 0) + spend.cost
    record.tokens += spend.tokens
    charge_month(record.project_id, spend)


def charge_month(project_id: UUID, spend: Spend) -> None:
    month: dict[str, Any] = {"project_id": project_id, "month": this_month()}
    add = partial(add_to_row, MonthlySpend, month, cost=spend.cost or 0, tokens=spend.tokens)
    if not add():
        MonthlySpend.objects.get_or_create(**month)
        add()


def budget_status(record: Execution | Task, project: Project | None = None) -> BudgetStatus:
    caps = record.max_cost, record.max_tokens
    if isinstance(record, Execution) and record.matrix_id and caps != (None, None):
        own = _status("The matrix's", _spent_by_matrix(record), *caps)
    else:
        own = _status("Its" if isinstance(record, Task) else "The execution's", record, *caps)
    if own.spent:
        return own
    monthly = monthly_budget_status(project or Project.objects.get(pk=record.project_id))
    return monthly if monthly.capped else own


def _spent_by_matrix(execution: Execution) -> Spend:
    """Each of a matrix's executions holds its caps, and counts what they have all spent."""
    others = Execution.objects.filter(matrix=execution.matrix_id).exclude(pk=execution.pk)
    spent = others.aggregate(cost=Sum("cost", default=0), tokens=Sum("tokens", default=0))
    return Spend(spent["cost"] + (execution.cost or 0), spent["tokens"] + execution.tokens)


def monthly_budget_status(project: Project) -> BudgetStatus:
    caps = project.monthly_max_cost, project.monthly_max_tokens
    if caps == (None, None):
        return BudgetStatus()
    month = MonthlySpend.objects.filter(project=project, month=this_month()).first()
    return _status("The project's monthly", month or MonthlySpend(), *caps)._replace(monthly=True)


def _status(
    whose: str,
    spent: Execution | Task | MonthlySpend | Spend,
    max_cost: float | None,
    max_tokens: int | None,
) -> BudgetStatus:
    if max_cost is not None and (spent.cost or 0) >= max_cost:
        cap = dollars(max_cost)
    elif max_tokens is not None and spent.tokens >= max_tokens:
        cap = f"{max_tokens:,} tokens"
    else:
        return BudgetStatus((max_cost, max_tokens) != (None, None))
    return BudgetStatus(True, f"{whose} budget of {cap} is spent. Raise it to go on.")

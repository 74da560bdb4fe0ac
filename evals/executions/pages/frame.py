"""What all of one execution's pages show above their tabs."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from agents.models import Agent
from evalplatform.accounts.services.access import is_editable, is_visible
from evalplatform.web import PageRequest, open_record
from evals.comparisons.services.comparisons import default_baseline
from evals.models import Execution


def _framed() -> QuerySet[Execution]:
    related = ("agent", "revision", "eval_run", "eval_set", "judge", "created_by")
    return Execution.objects.for_badges().select_related(*related)


def open_execution(request: PageRequest, pk: UUID) -> Execution:
    return open_record(request, _framed, pk)


def render_tab(request: PageRequest, execution: Execution, tab: str, **more: Any) -> HttpResponse:
    actor = request.user
    completed = execution.status == Execution.Status.COMPLETED
    baseline = default_baseline(actor=actor, candidate=execution) if completed else None
    context = {
        "execution": execution,
        "tab": tab,
        "options": execution.plan.options,
        "figures": execution.figures(),
        "baseline": baseline,
        "live": execution.is_live,  # type: ignore[attr-defined]
        "may_control": is_editable(actor, Execution, execution.pk),
        "sees_agent": is_visible(actor, Agent, execution.agent_id),
    }
    return render(request, f"executions/{tab}.html", context | more)

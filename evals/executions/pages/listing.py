"""The list of executions."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from agents.models import Agent
from evalplatform.accounts.models import Listing, User, rows_for
from evalplatform.web import PageRequest, page, paginate, read_filters
from evals.executions.services.listing import newest_first
from evals.models import EvalRun, Execution

STATES = {
    "underway": Q(status__in=Execution.UNDERWAY),
    "worse": Q(summary__has_key="worse_than"),
    **{
        verdict: Q(status=Execution.Status.COMPLETED, verdict=verdict)
        for verdict in ("failed", "inconclusive", "passed")
    },
    "cancelled": Q(status=Execution.Status.CANCELLED),
}


class ExecutionFilters(forms.Form):
    q = forms.CharField(required=False)
    state = forms.ChoiceField(required=False, choices=[(name, name) for name in STATES])
    agent = forms.UUIDField(required=False)
    eval_run = forms.UUIDField(required=False)
    revision = forms.UUIDField(required=False)


def matching(filters: dict[str, Any]) -> Q:
    rule = Q(
        **{name: filters[name] for name in ("agent", "eval_run", "revision") if name in filters}
    )
    if words := filters.get("q"):
        texts = ("name__icontains", "agent__name__icontains", "revision__label__icontains")
        rule &= Q(*[(text, words) for text in (*texts, "id__istartswith")], _connector=Q.OR)
    return rule & STATES.get(filters.get("state", ""), Q())


def _listed(actor: User, filters: Iterable[tuple[str, Any]], project: UUID) -> QuerySet[Execution]:
    executions = Execution.objects.visible_to(actor).filter(project=project)
    return newest_first(executions.filter(matching(dict(filters))))


def _by_name(actor: User, model: type[Agent | EvalRun], project: UUID) -> QuerySet[Any]:
    return model.objects.visible_to(actor).filter(project=project).only("name").order_by("name")


@page(evals=True)
def execution_list(request: PageRequest) -> HttpResponse:
    filters = read_filters(ExecutionFilters(request.GET))
    actor, project = request.user, request.project.pk
    shown = paginate(request, Listing(actor, _listed, tuple(filters.items()), project=project), 30)
    context = {
        "page": shown,
        "filters": filters,
        "states": list(STATES),
        "agents": rows_for(actor, _by_name, Agent, project=project),
        "eval_runs": rows_for(actor, _by_name, EvalRun, project=project),
        "live": any(execution.is_live for execution in shown),
    }
    return render(request, "executions/list.html", context)

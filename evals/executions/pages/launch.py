"""Says what a launch will do, and launches it."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from agents.models import Agent, Revision
from evalplatform.accounts.services.access import find, require_editable
from evalplatform.web import PageRequest, page
from evalplatform_sdk.lib.errors import DomainError
from evals.eval_runs.pages.listing import open_eval_run
from evals.executions.services.forecast import forecast_launch
from evals.executions.services.launch import launch

CHOICES = 200


@page()
def launch_page(request: PageRequest, pk: UUID) -> HttpResponse:
    actor, eval_run = request.user, open_eval_run(request, pk)
    require_editable(actor, eval_run)
    revisions = Revision.objects.visible_to(actor).filter(agent=eval_run.agent)
    chosen = request.POST.get("revision") or request.GET.get("revision")
    revision = find(revisions, chosen) if chosen else None
    if request.method == "POST":
        key = request.POST.get("idempotency_key", "")
        return redirect(
            launch(actor=actor, eval_run=eval_run, revision=revision, idempotency_key=key)
        )
    context: dict[str, Any] = {
        "eval_run": eval_run,
        "revisions": revisions.defer("content").order_by("-number")[:CHOICES],
        "revision": revision
        or revisions.filter(pk__in=[eval_run.agent.active_revision_id]).first(),
        "editable": Agent.objects.editable_by(actor).contains(eval_run.agent),
        "revision_id": revision.pk if revision else eval_run.agent.active_revision_id,
    }
    try:
        context["forecast"] = forecast_launch(actor=actor, eval_run=eval_run, revision=revision)
    except DomainError as obstacle:
        context["obstacle"] = obstacle
    return render(request, "executions/launch.html", context)

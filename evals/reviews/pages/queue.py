"""The queue's overview, and the forms that fill it."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.web import PageRequest, open_record, page, paginate, posted, service_errors
from evalplatform_sdk.lib.text import count
from evals.models import Execution, Review
from evals.reviews.pages.forms import AssignForm, QueueForm
from evals.reviews.services import queue
from evals.reviews.services.backlog import backlog

RECENT_REVIEWS = 20


@page(evals=True)
def overview(request: PageRequest) -> HttpResponse:
    reviews = (
        Review.objects.visible_to(request.user)
        .filter(result__execution__project=request.project)
        .select_related(
            "created_by", "item", "result__case", "result__version", "result__execution"
        )
        .defer("result__functions", "result__execution__frozen_plan", "result__execution__summary")
        .order_by("-created_at")
    )
    waiting = backlog(actor=request.user, project=request.project)
    context = {
        "backlog": waiting,
        "for_me": sum(entry.for_me for entry in waiting),
        "page": paginate(request, reviews, RECENT_REVIEWS),
    }
    return render(request, "reviews/overview.html", context)


@page()
def send(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = _reviewable(request, pk)
    form = QueueForm(request, posted(request))
    if form.is_valid():
        how = {"actor": request.user, "execution": execution, **form.cleaned_data}
        selection, size = how.pop("selection"), how.pop("size")
        with service_errors(form):
            if selection == "sample":
                added = queue.draw_sample(size=size, **how)
            else:
                added = queue.queue_results(outcome=selection, **how)
            messages.success(request, f"Queued {count(added, 'result')} for review.")
            return redirect("review")
    context = {"execution": execution, "form": form, "verb": "Send for review"}
    return render(request, "reviews/send.html", context)


@page()
def assign(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = _reviewable(request, pk)
    form = AssignForm(request, posted(request))
    if form.is_valid():
        with service_errors(form):
            dealt = queue.assign(actor=request.user, execution=execution, **form.cleaned_data)
            messages.success(request, f"Dealt out {count(dealt, 'waiting result')}.")
            return redirect("review")
    context = {"execution": execution, "form": form, "verb": "Reassign what waits"}
    return render(request, "reviews/send.html", context)


@require_POST
@page()
def withdraw(request: PageRequest, pk: UUID) -> HttpResponse:
    taken = queue.withdraw(actor=request.user, execution=_reviewable(request, pk))
    messages.success(request, f"Took {count(taken, 'result')} off the queue.")
    return redirect("review")


def _reviewable(request: PageRequest, pk: UUID) -> Execution:
    execution = open_record(request, Execution, pk)
    queue.require_reviewer(request.user, execution)
    return execution

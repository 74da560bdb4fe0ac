"""The buttons on a comparison's page: recheck, review what broke, and score both sides alike."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.web import PageRequest, open_record, page
from evalplatform_sdk.lib.text import count
from evalplatform_sdk.stats.recheck import DEFAULT_REPEATS
from evals.comparisons.pages.query import margin_in, open_pair, reload_page
from evals.comparisons.services import comparisons, rechecks
from evals.executions.services.consent import ConsentNeeded
from evals.models import Recheck
from evals.reviews.services.queue import queue_regressions


@require_POST
@page()
def start_recheck(request: PageRequest) -> HttpResponse:
    pair, margin = open_pair(request, request.POST), margin_in(request.POST)
    back = f"{pair.url(margin=f'{margin:g}')}#cases"
    allowed = request.POST.get("allow_side_effects") == "on"
    try:
        rechecks.start_recheck(actor=request.user, **pair._asdict(), allow_side_effects=allowed)
    except ConsentNeeded as refusal:
        context = {
            "pair": pair,
            "margin": f"{margin:g}",
            "back": back,
            "repeats": DEFAULT_REPEATS,
            "tools": refusal.tools,
        }
        return render(request, "comparisons/confirm_recheck.html", context)
    return redirect(back)


@page()
def recheck_progress(request: PageRequest, pk: UUID) -> HttpResponse:
    recheck = open_record(request, Recheck, pk)
    report = rechecks.report_recheck(actor=request.user, recheck=recheck)
    if report.status != "running":
        return reload_page()
    return render(request, "comparisons/recheck_progress.html", {"recheck": report})


@require_POST
@page()
def review_regressions(request: PageRequest) -> HttpResponse:
    added = queue_regressions(actor=request.user, **open_pair(request, request.POST)._asdict())
    messages.success(request, f"Queued {count(added, 'result')} for review.")
    return redirect("review")


@require_POST
@page()
def score_alike(request: PageRequest) -> HttpResponse:
    pair, margin = open_pair(request, request.POST), margin_in(request.POST)
    rescored = comparisons.score_alike(actor=request.user, **pair._asdict())
    return redirect(pair._replace(baseline=rescored).url(margin=f"{margin:g}"))

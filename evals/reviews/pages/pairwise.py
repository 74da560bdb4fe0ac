"""The pairwise judge."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from agents.services.language_models import choose_judge
from evalplatform.accounts.services.access import find, require_editable
from evalplatform.web import PageRequest, open_record, page, paginate, posted, service_errors
from evalplatform_sdk.scoring.judging.pairwise import DEFAULT_CRITERIA
from evalplatform_sdk.stats import judge_wording as wording
from evals.models import Execution, PairwiseJudgement
from evals.reviews.pages.forms import PairwiseForm
from evals.reviews.services.pairwise import WINNERS, judge_pairwise, judged_pairs, pairwise_report

STATES = {"candidate": "better", "baseline": "worse", "neither": "inconclusive"}


@page()
def new_judgement(request: PageRequest) -> HttpResponse:
    candidate = open_record(request, Execution, request.GET.get("candidate", ""))
    sides: dict[str, Any] = {
        "baseline": find(Execution.objects.visible_to(request.user), request.GET.get("baseline")),
        "candidate": candidate,
    }
    require_editable(request.user, candidate)
    initial = {
        "judge": choose_judge(request.project, candidate.judge),
        "criteria": DEFAULT_CRITERIA,
    }
    form = PairwiseForm(request, posted(request), initial=initial)
    if form.is_valid():
        with service_errors(form):
            return redirect(judge_pairwise(actor=request.user, **sides, **form.cleaned_data))
    return render(request, "reviews/judges/new_pairwise.html", {"form": form, **sides})


@page()
def judgement(request: PageRequest, pk: UUID) -> HttpResponse:
    task = open_record(request, PairwiseJudgement, pk)
    report = pairwise_report(actor=request.user, judgement=task)
    pairs = judged_pairs(actor=request.user, judgement=task).exclude(outcome="")
    if (winner := request.GET.get("winner")) in WINNERS:
        pairs = pairs.filter(outcome=winner)
    if (effect := request.GET.get("order")) in ("first", "second"):
        pairs = pairs.filter(order_effect=effect)
    pairs = pairs.select_related(
        "candidate__version", "candidate__transcript", "baseline__transcript"
    )
    totals = (report.baseline_wins, report.candidate_wins, report.ties, report.errors)
    context = {
        "task": task,
        "report": report,
        "state": STATES[report.preferred],
        "summary": wording.pairwise_summary(report),
        "notes": list(wording.pairwise_notes(report)),
        "winners": [(*entry, total) for entry, total in zip(WINNERS.items(), totals, strict=True)],
        # Losses sort first by name, as they should.
        "page": paginate(request, pairs.order_by("outcome", "position"), 20),
        "may_edit": PairwiseJudgement.objects.editable_by(request.user).contains(task),
    }
    return render(request, "reviews/judges/pairwise.html", context)

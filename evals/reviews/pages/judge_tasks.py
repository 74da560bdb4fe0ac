"""Stopping and resuming, which a judge's trial and a pairwise judgement share."""

from functools import partial
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from evalplatform.web import PageRequest, open_record, page
from evals.models import JudgeTrial, PairwiseJudgement
from evals.reviews.services.judge_tasks import resume, stop


@require_POST
@page()
def control(request: PageRequest, pk: UUID, model: Any, service: Any) -> HttpResponse:
    task = open_record(request, model, pk)
    return redirect(service(actor=request.user, task=task))


stop_trial = partial(control, model=JudgeTrial, service=stop)
resume_trial = partial(control, model=JudgeTrial, service=resume)
stop_pairwise = partial(control, model=PairwiseJudgement, service=stop)
resume_pairwise = partial(control, model=PairwiseJudgement, service=resume)

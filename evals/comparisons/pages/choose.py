"""Choose two executions to compare."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from evalplatform.accounts.services.access import require_evals
from evalplatform.web import PageRequest
from evals.comparisons.services.comparisons import default_baseline
from evals.models import Execution

OFFERED = 200


def choose(
    request: PageRequest,
    *,
    baseline: Execution | None = None,
    candidate: Execution | None = None,
    problem: str = "",
    status: int = 200,
) -> HttpResponse:
    require_evals(request.user, request.project)
    finished = (
        Execution.objects.visible_to(request.user)
        .filter(project=request.project, status=Execution.Status.COMPLETED)
        .exclude(kind=Execution.Kind.RECHECK)
        .select_related("revision")
        .defer("frozen_plan", "summary", "revision__content")
        .order_by("-created_at")
    )
    recent = list(finished[:OFFERED])
    if recent and not candidate:
        candidate = next((execution for execution in recent if execution != baseline), recent[0])
        baseline = baseline or default_baseline(actor=request.user, candidate=candidate)
    by_name: dict[str, list[Execution]] = {}
    for execution in dict.fromkeys(filter(None, (*recent, baseline, candidate))):
        by_name.setdefault(execution.name, []).append(execution)
    context: dict[str, Any] = {
        "groups": by_name.items(),
        "enough": len(recent) > 1,
        "sides": [("baseline", baseline), ("candidate", candidate)],
        "problem": problem,
    }
    return render(request, "comparisons/choose.html", context, status=status)

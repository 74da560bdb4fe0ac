"""The parts of reviewing that other pages show."""

from typing import Any

from django import template
from django.template import RequestContext

from evalplatform.accounts.models import RoleName, rows_for
from evals.models import Execution, JobResult
from evals.reviews.pages.forms import ReviewForm
from evals.reviews.services.backlog import backlog
from evals.reviews.services.corrections import is_applied
from evals.reviews.services.pairwise import judgements_of
from evals.reviews.services.reviews import reviews_of

register = template.Library()


@register.inclusion_tag("reviews/panel.html", takes_context=True)
def review_panel(context: RequestContext, result: JobResult) -> dict[str, Any]:
    reviews = rows_for(context["request"].user, reviews_of, result=result.pk)
    return {
        "result": result,
        "reviews": [(r, bool(r.correction) and is_applied(result.case, r)) for r in reviews],
        "form": ReviewForm(result, auto_id="review_%s"),
        "can": context["can"],
    }


@register.inclusion_tag("reviews/waiting.html", takes_context=True)
def review_waiting(context: RequestContext) -> dict[str, Any]:
    """A card of what waits for the user, or nothing."""
    request = context["request"]
    if not request.user.project_roles.has(RoleName.REVIEWER, request.project.pk):
        return {"backlog": []}
    entries = backlog(actor=request.user, project=request.project)
    return {"backlog": [entry for entry in entries if entry.for_me]}


@register.inclusion_tag("reviews/judges/pairwise_link.html", takes_context=True)
def pairwise_link(
    context: RequestContext, baseline: Execution, candidate: Execution
) -> dict[str, Any]:
    sides = {"baseline": baseline, "candidate": candidate}
    judgements = judgements_of(actor=context["request"].user, **sides)
    return {"judgements": judgements[:5], "can": context["can"], **sides}

"""Downloads an eval run as a suite file."""

from uuid import UUID

from django.http import HttpResponseBase
from django.views.decorators.http import require_safe

from agents.models import Revision
from evalplatform.accounts.services.access import find
from evalplatform.web import PageRequest, open_record, page
from evals.models import EvalRun
from evals.suites.services.exports import export_eval_run


@require_safe
@page()
def download_eval_run(request: PageRequest, pk: UUID) -> HttpResponseBase:
    eval_run = open_record(request, EvalRun, pk)
    chosen = request.GET.get("revision")
    revision = find(Revision.objects.visible_to(request.user), chosen) if chosen else None
    return export_eval_run(actor=request.user, eval_run=eval_run, revision=revision).response()

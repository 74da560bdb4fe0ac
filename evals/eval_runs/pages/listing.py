"""The list of eval runs, and the page of one."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform.web import PageRequest, open_record, page, paginate, searched
from evalplatform_sdk.lib.text import count
from evals.comparisons.services.headlines import of_trends
from evals.executions.services.listing import latest_by, newest_first
from evals.executions.services.trends import trend_of
from evals.models import EvalRun, Execution, TestCase

LISTED = 10


def open_eval_run(request: PageRequest, pk: UUID) -> EvalRun:
    return open_record(request, EvalRun.objects.select_related("agent", "eval_set", "judge"), pk)


@page(evals=True)
def eval_run_list(request: PageRequest) -> HttpResponse:
    eval_runs = EvalRun.objects.visible_to(request.user).filter(project=request.project)
    if words := searched(request):
        eval_runs = eval_runs.filter(name__icontains=words)
    rows = eval_runs.select_related("agent", "eval_set").defer("case_ids")
    shown = paginate(request, rows.order_by("name", "pk"))
    ids = [eval_run.pk for eval_run in shown]
    latest = latest_by("eval_run_id", Execution.objects.full_runs().filter(eval_run__in=ids))
    launchable = _launchable(request.user).filter(pk__in=ids)
    context = {
        "page": shown,
        "rows": [(eval_run, latest.get(eval_run.pk)) for eval_run in shown],
        "launchable": set(launchable.values_list("pk", flat=True)),
    }
    return render(request, "eval_runs/list.html", context)


@page()
def eval_run_detail(request: PageRequest, pk: UUID) -> HttpResponse:
    actor, eval_run = request.user, open_eval_run(request, pk)
    executions = Execution.objects.filter(eval_run=eval_run)
    trend = trend_of(executions)
    context = {
        "eval_run": eval_run,
        "options": eval_run.options,
        "size": TestCase.objects.visible_to(actor).filter(eval_set=eval_run.eval_set).count(),
        "executions": newest_first(executions)[:LISTED],
        "trend": trend,
        "leading": trend and of_trends(actor, {pk: [trend]})[pk][0],
        "editable": EvalRun.objects.editable_by(actor).contains(eval_run),
        "launchable": _launchable(actor).contains(eval_run),
        "delete_warning": _delete_warning(eval_run),
        "managed": EvalRun.objects.managed_by(actor).contains(eval_run),
    }
    return render(request, "eval_runs/detail.html", context)


def _launchable(actor: User) -> QuerySet[EvalRun]:
    """Without those whose agent only a client runs."""
    revisions = Revision.objects.filter(agent=OuterRef("agent"))
    runs_here = ~Exists(revisions) | Exists(revisions.exclude(kind="client"))
    return EvalRun.objects.editable_by(actor).filter(runs_here)


def _delete_warning(eval_run: EvalRun) -> str:
    schedules = eval_run.schedules.count()
    own = f"its {count(schedules, 'schedule')}, " if schedules else ""
    return (
        f"Delete this eval run, with {own}its checks and all of its executions, their reviews and "
        "their judge trials? This cannot be undone."
    )

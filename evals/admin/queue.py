"""The state of a project's queue, and of the workers that serve it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import find
from evalplatform.admin.site import site
from evalplatform.lib import dispatch
from evalplatform.operations.health import reachable
from evalplatform.web.pages import enter
from evalplatform_sdk.lib.errors import Forbidden, Invalid
from evals.executions.services import queue
from evals.models import Execution

MOST_EXECUTIONS = 50
JOB_STATES = {
    "waiting": "Waiting",
    "active": "Running",
    "stuck": "Worker lost",
    "paused": "Paused",
    "completed": "Scored",
    "failed": "Errors",
    "cancelled": "Cancelled",
}


@require_http_methods(["GET", "HEAD", "POST"])
def queue_page(request: HttpRequest) -> HttpResponse:
    entered = enter(request)
    actor = entered.user
    if not entered.projects:
        raise Forbidden("You are in no project yet. Ask an admin for an invitation link.")
    project = find(
        Project.objects.visible_to(actor), request.GET.get("project", entered.project.pk)
    )
    if request.method == "POST":
        messages.success(request, _act(actor, project, request.POST.get("action", "")))
        return redirect(request.get_full_path())

    status = queue.queue_status(actor=actor, project=project)
    under_way = Execution.objects.visible_to(actor).filter(
        project=project, status__in=Execution.UNDERWAY
    )
    context = {
        "title": "Queue",
        "project": project,
        "status": status,
        "counts": [(label, status.counts[state]) for state, label in JOB_STATES.items()],
        "executions": under_way.defer(*Execution.BULKY).order_by("created_at")[:MOST_EXECUTIONS],
        "most_executions": MOST_EXECUTIONS,
        "may_pause": actor.project_roles.has(RoleName.ADMIN, project.pk),
        "may_drain": actor.project_roles.has(RoleName.EDITOR, project.pk),
    }
    if actor.is_superuser:  # Workers serve every project.
        context |= {"reachable": reachable(), "worker_count": dispatch.worker_count}
    return TemplateResponse(request, "admin/queue.html", site.each_context(request) | context)


def _act(actor: User, project: Project, action: str) -> str:
    if action == "drain":
        queue.drain_queue(actor=actor, project=project)
        return "The waiting cases are cancelled. Resuming an execution brings its own back."
    if action not in ("pause", "resume"):
        raise Invalid("Choose pause, resume or drain.")
    queue.set_queue_paused(actor=actor, project=project, paused=action == "pause")
    return "The queue is paused." if action == "pause" else "The queue is running again."


site.add_page("queue", queue_page)

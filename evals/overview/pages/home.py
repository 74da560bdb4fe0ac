"""How the project stands, or what to do first."""

from collections.abc import Sequence
from operator import attrgetter
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from evalplatform.accounts.models import Listing, Project, User, rows_for
from evalplatform.web import PageRequest, page, paginate
from evals.comparisons.services import headlines
from evals.executions.services import trends as overview
from evals.models import Execution, Monitor
from evals.production.services.monitors.health import health_of

AGENTS_A_PAGE = 12
LISTED = 5


@page()
def home(request: PageRequest) -> HttpResponse:
    actor, project = request.user, request.project
    entitled = project.pk in actor.project_roles.entitled
    if entitled and not _has_begun(actor, project):
        done = overview.set_up(actor=actor, project=project)
        return render(request, "overview/first_run.html", {"done": done})

    by_activity = overview.agents_by_activity(actor=actor, project=project)
    agents = paginate(request, by_activity, AGENTS_A_PAGE)
    trends = overview.trends(actor=actor, agents=list(agents))
    by_agent = headlines.of_trends(actor, trends)
    opening = headlines.worst(filter(None, map(headlines.leading, by_agent.values())))
    healths = health_of(rows_for(actor, _monitors, agents=tuple(agent.pk for agent in agents)))
    standings = [
        (agent, _rows(by_agent[agent.pk]), [h for h in healths if h.monitor.agent_id == agent.pk])
        for agent in agents
    ]
    standings.sort(
        key=lambda row: all(e.is_well for e in row[1]) and all(h.is_well for h in row[2])
    )
    underway = Listing(actor, _underway, project=project.pk)
    shown_underway = underway[:LISTED]
    context = {
        "entitled": entitled,
        "agents": agents,
        "standings": standings,
        "check": opening and opening.check,
        "underway": shown_underway,
        "more_underway": len(underway) - LISTED if len(shown_underway) == LISTED else 0,
        "live": any(execution.is_live for execution in shown_underway),
        "recent": Listing(actor, _ended, project=project.pk)[:LISTED],
    }
    return render(request, "overview/home.html", context)


def _has_begun(actor: User, project: Project) -> bool:
    if overview.has_launched(actor=actor, project=project):
        return True
    return Monitor.objects.visible_to(actor).filter(project=project).exists()


def _monitors(actor: User, agents: Sequence[UUID]) -> QuerySet[Monitor]:
    return Monitor.objects.visible_to(actor).filter(agent__in=agents).order_by("-alerting", "name")


def _underway(actor: User, project: UUID) -> QuerySet[Execution]:
    return _latest(actor, project).filter(status__in=Execution.UNDERWAY)


def _ended(actor: User, project: UUID) -> QuerySet[Execution]:
    return _latest(actor, project).filter(as_rerun=None).exclude(status__in=Execution.UNDERWAY)


def _latest(actor: User, project: UUID) -> QuerySet[Execution]:
    executions = Execution.objects.visible_to(actor).filter(project=project)
    return executions.for_lists().order_by("-created_at")


def _rows(own: list[headlines.Headline]) -> list[headlines.Headline]:
    """The worst first. Replays share one row, since each set's would bear the same name."""
    replays = [
        each
        for each in own
        if not each.execution.eval_run_id and each.execution.kind != Execution.Kind.SCORE
    ]
    shown = headlines.leading(replays)
    rows = (each for each in own if each is shown or each not in replays)
    return sorted(rows, key=attrgetter("order"))

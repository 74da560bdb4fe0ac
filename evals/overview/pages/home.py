"""How the project stands, or what to do first."""

from django.http import HttpResponse
from django.shortcuts import render

from agents.models import Agent
from evalplatform.web import PageRequest, page, paginate
from evals.executions.services import trends as overview
from evals.executions.services.listing import calm
from evals.models import Execution

AGENTS_A_PAGE = 12
LISTED = 5


@page()
def home(request: PageRequest) -> HttpResponse:
    actor, project = request.user, request.project
    entitled = project.pk in actor.project_roles.entitled
    done = overview.set_up(actor=actor, project=project)
    if entitled and not done.launched:
        return render(request, "overview/first_run.html", {"done": done})

    by_activity = overview.agents_by_activity(actor=actor, project=project)
    agents = paginate(request, by_activity, AGENTS_A_PAGE)
    trends = overview.trends(actor=actor, agents=list(agents))
    for own in trends.values():
        own.sort(key=lambda trend: calm(trend.latest))
    executions = Execution.objects.visible_to(actor).filter(project=project)
    listed = executions.for_lists()
    underway = listed.filter(status__in=Execution.UNDERWAY).order_by("-created_at")
    shown_underway = list(underway[:LISTED])
    context = {
        "entitled": entitled,
        "agents": agents,
        "standings": sorted(((agent, trends[agent.pk]) for agent in agents), key=_is_well),
        "underway": shown_underway,
        "more_underway": underway.count() - len(shown_underway),
        "live": any(execution.status in Execution.RUNNABLE for execution in shown_underway),
        "recent": listed.exclude(status__in=Execution.UNDERWAY).order_by("-created_at")[:LISTED],
    }
    return render(request, "overview/home.html", context)


def _is_well(agent_trends: tuple[Agent, list[overview.Trend]]) -> bool:
    latest = [trend.latest for trend in agent_trends[1]]
    return all(each.verdict == Execution.Verdict.PASSED and not each.worse_than for each in latest)

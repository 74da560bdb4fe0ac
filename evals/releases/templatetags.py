"""Lets any page show an agent's rule, its schedules, and how a revision stands."""

from datetime import datetime
from uuid import UUID

from django import template
from django.db.models import QuerySet
from django.template.context import Context
from django.utils.dateparse import parse_datetime

from agents.models import Agent, Revision
from evalplatform.accounts.models import User, rows_for
from evalplatform_sdk.lib.values import Json
from evals.comparisons.services.checks import latest_check
from evals.models import Check, EvalRun, Execution, Schedule, Tick
from evals.releases.services import promotion, schedules

register = template.Library()

register.filter("timing", schedules.describe)
register.filter("next_times", schedules.next_times)
register.filter("as_time", parse_datetime)

MOST_LISTED = 10


@register.filter
def wall_clock(moment: datetime) -> str:
    """In its own time zone, which Django's `date` would convert."""
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M %Z}"


@register.inclusion_tag("releases/status.html", takes_context=True)
def promotion_status(context: Context, revision: Revision, with_link: bool = False) -> Json:
    user = context["request"].user
    if revision.project_id not in user.project_roles.entitled:
        return {}
    assessment = promotion.assess(actor=user, revision=revision)
    awaited = Execution.objects.visible_to(user).runnable().filter(agent=revision.agent_id)
    ticks = Tick.objects.visible_to(user).waiting().filter(revision=revision)
    due = ticks.filter(schedule__eval_run__promotion_rules__agent=revision.agent_id)
    return {
        "request": context["request"],
        "assessment": assessment,
        "revision": revision,
        "editable": Revision.objects.editable_by(user).contains(revision),
        "with_link": with_link,
        "check": _leading_check(user, assessment) if with_link else None,
        "running": assessment.lacks_executions and awaited.exists(),
        "due": assessment.lacks_executions and due.exists(),
    }


def _leading_check(user: User, assessment: promotion.Assessment) -> Check | None:
    """A hold that stands, else the latest. No `ship` leads a page on which the rule says no."""
    holds = [each.check_id for each in assessment.evidence if each.decision == "hold"]
    check = Check.objects.visible_to(user).filter(pk__in=holds).first()
    check = check or latest_check(user, assessment.revision)
    return None if check and check.decision == "ship" and not assessment.allowed else check


@register.inclusion_tag("releases/rule.html", takes_context=True)
def promotion_rule(context: Context, agent: Agent, with_link: bool = False) -> Json:
    user, rule = context["request"].user, promotion.rule_of(agent)
    required = promotion.required_by(rule, user) if rule else []
    return {
        "entitled": agent.project_id in user.project_roles.entitled,
        "can": context["can"],
        "agent": agent,
        "rule": rule,
        "required": required,
        "hidden": rule.eval_runs.count() - len(required) if rule else 0,
        "with_link": with_link,
    }


@register.inclusion_tag("releases/schedules/card.html", takes_context=True)
def schedules_of(context: Context, subject: Agent | EvalRun) -> Json:
    user = context["request"].user
    listed = Schedule.objects.visible_to(user).select_related("eval_run", "agent")
    is_agent = isinstance(subject, Agent)
    own = listed.of_agent(subject.pk) if is_agent else listed.filter(eval_run=subject.pk)
    return {
        "entitled": subject.project_id in user.project_roles.entitled,
        "can": context["can"],
        "schedules": own.order_by("created_at")[:MOST_LISTED],
        "eval_run": None if is_agent else subject,
    }


@register.inclusion_tag("releases/schedules/broken.html", takes_context=True)
def broken_schedules(context: Context) -> Json:
    request = context["request"]
    return {"schedules": rows_for(request.user, _broken, project=request.project.pk)}


def _broken(actor: User, project: UUID) -> QuerySet[Schedule]:
    listed = Schedule.objects.visible_to(actor).filter(project=project)
    broken = listed.exclude(problem="").exclude(state=Schedule.State.PAUSED)
    return broken.select_related("eval_run", "agent")[:MOST_LISTED]

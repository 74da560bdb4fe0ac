"""Creates, changes and deletes schedules."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction

from agents.models import Agent
from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import lock_to_change, require_evals, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.models import assign, validate
from evalplatform_sdk.lib.errors import Conflict, DomainError, Invalid, NotEvaluable
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.references import latest_runs
from evals.comparisons.services.checks import forecast_check
from evals.executions.services.consent import ConsentNeeded
from evals.executions.services.create import make_plan
from evals.executions.services.forecast import forecast_replay
from evals.executions.services.launch import params_for
from evals.models import EvalRun, Schedule, Tick
from evals.releases.services import ticks
from evals.releases.services.cron import Cron, parse_zone

FIELDS = (
    "cron",
    "time_zone",
    "on_new_revision",
    "transcript_count",
    "pass_threshold",
    "runs_check",
    "allow_side_effects",
)


@transaction.atomic
def create_schedule(
    *,
    actor: User,
    project: Project,
    eval_run: EvalRun | None = None,
    agent: Agent | None = None,
    **fields: Any,
) -> Schedule:
    """Of an eval run, or of a replay of an agent's latest transcripts."""
    require_evals(actor, project, RoleName.EDITOR)
    target = eval_run or agent
    if target is None or (eval_run and agent):
        raise Invalid("Name either an eval run, or an agent whose transcripts to replay.")
    require_visible(actor, target, project)
    schedule = Schedule(
        project=project,
        created_by=actor,
        eval_run=eval_run,
        agent=agent,
        time_zone=settings.TIME_ZONE,
    )
    return _save(actor, schedule, fields, "schedule.created")


@transaction.atomic
def update_schedule(*, actor: User, schedule: Schedule, **changes: Any) -> Schedule:
    """The actor becomes its owner."""
    lock_to_change(actor, schedule)
    return _save(actor, schedule, changes, "schedule.changed")


@transaction.atomic
def resume_schedule(*, actor: User, schedule: Schedule) -> Schedule:
    """The actor becomes its owner. What it missed meanwhile is not made up for."""
    lock_to_change(actor, schedule)
    schedule.state, schedule.problem = Schedule.State.ACTIVE, ""
    return _save(actor, schedule, {}, "schedule.resumed")


@transaction.atomic
def pause_schedule(*, actor: User, schedule: Schedule) -> Schedule:
    lock_to_change(actor, schedule)
    ticks.halt(schedule, Schedule.State.PAUSED)
    audit(actor, schedule.project_id, "schedule.paused", schedule)
    return schedule


@transaction.atomic
def delete_schedule(*, actor: User, schedule: Schedule) -> None:
    """Its executions stay."""
    lock_to_change(actor, schedule)
    audit(actor, schedule.project_id, "schedule.deleted", schedule)
    Schedule.objects.filter(pk=schedule.pk).delete()


@transaction.atomic
def run_now(*, actor: User, schedule: Schedule) -> Tick:
    """One tick out of turn. Like any other, it waits for the schedule's last execution."""
    lock_to_change(actor, schedule)
    if schedule.state != Schedule.State.ACTIVE:
        raise Conflict(f"The schedule is {schedule.state}. Resume it first.")
    tick = ticks.queue_active_revision(schedule, Tick.Cause.MANUAL)
    audit(actor, schedule.project_id, "schedule.triggered", schedule)
    ticks.launch_next(schedule)
    tick.refresh_from_db()
    return tick


def cron_of(schedule: Schedule) -> Cron | None:
    return Cron(schedule.cron, parse_zone(schedule.time_zone)) if schedule.cron else None


def next_times(schedule: Schedule) -> list[datetime]:
    cron = cron_of(schedule)
    return cron.next_times() if cron and schedule.state == Schedule.State.ACTIVE else []


def describe(schedule: Schedule) -> str:
    """When it runs, in words."""
    if not (cron := cron_of(schedule)):
        return "On each new revision"
    also = ", and on each new revision" if schedule.on_new_revision else ""
    return f"{cron.description} ({schedule.time_zone}){also}"


def _save(actor: User, schedule: Schedule, changes: dict[str, Any], action: str) -> Schedule:
    before = schedule.cron, schedule.time_zone
    assign(schedule, changes, FIELDS)
    schedule.owner, schedule.time_zone = actor, parse_zone(schedule.time_zone).key
    cron = Cron.parse(schedule.cron, schedule.time_zone) if schedule.cron.strip() else None
    if not (cron or schedule.on_new_revision):
        raise Invalid("cron: Give a cron expression, or run it on each new revision.", field="cron")
    schedule.cron = cron.expression if cron else ""
    validate(schedule)
    _require_launchable(actor, schedule)
    # One that was timed already can still be edited, whatever has become of its agent.
    if schedule.agent and schedule.cron and not before[0]:
        _require_replayable(schedule.agent)
    # A time that is already due is kept, unless the timing itself changed.
    if schedule.next_run_at is None or before != (schedule.cron, schedule.time_zone):
        schedule.next_run_at = next(iter(next_times(schedule)), None)
    schedule.save()
    noted = ("cron", "time_zone", "on_new_revision", "runs_check", "allow_side_effects")
    audit(actor, schedule.project_id, action, schedule, **{n: getattr(schedule, n) for n in noted})
    return schedule


def _require_launchable(actor: User, schedule: Schedule) -> None:
    """Say now what the first tick would say in the night."""
    if schedule.eval_run:
        params = params_for(actor, schedule.eval_run)
        make_plan(actor, params)
        if schedule.runs_check and not schedule.allow_side_effects:
            found = forecast_check(
                actor=actor, eval_run=schedule.eval_run, revision=params.revision
            )
            if found.unsafe_tools:
                raise ConsentNeeded(found.unsafe_tools)
    elif schedule.runs_check:
        raise Invalid("runs_check: A check needs an eval run.", field="runs_check")
    elif schedule.agent:
        require_visible(actor, schedule.agent)


def _require_replayable(agent: Agent) -> None:
    revision = agent.active_revision
    if revision is None or not revision.spec.runs_on_server():
        raise NotEvaluable(
            f"{agent} has no active revision that the server can run, so there is nothing to "
            "replay its transcripts on. Add a chat or HTTP revision and activate it."
        )
    if revision.spec.has_live_effects:
        raise NotEvaluable(
            f"{agent} runs its own tools, so each replay would repeat their side effects. "
            "Activate a revision that is marked as sandboxed."
        )


def replay_obstacle(schedule: Schedule) -> str:
    """What a replay still lacks, such as transcripts. That may come before the first tick."""
    agent, owner = schedule.agent, schedule.owner
    if agent is None or agent.active_revision is None:
        return ""
    try:
        forecast_replay(
            actor=owner,
            revision=agent.active_revision,
            options=RunOptions(),
            transcripts=latest_runs(actor=owner, agent=agent, count=1),
        )
    except DomainError as obstacle:
        return str(obstacle)
    return ""

"""Fires schedules. Every server and worker does, so each step holds the schedule's row.

A tick and its execution are written in one transaction: a crash leaves both or neither.
"""

import logging
from functools import partial
from uuid import UUID

from django.db import OperationalError, transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.models import Revision
from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import require_editable, require_evals, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.frozen import give_way_if_frozen
from evalplatform_sdk.lib.errors import (
    DomainError,
    Forbidden,
    NotEvaluable,
    NotFound,
    QueueUnavailable,
)
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.references import latest_runs
from evals.engine.enqueue import try_enqueue
from evals.executions.services.launch import launch, replay
from evals.models import Event, Execution, Schedule, Tick
from evals.releases.services.cron import Cron, parse_zone
from evals.releases.services.outbox import give_notice

logger = logging.getLogger(__name__)


def fire_due() -> None:
    own = Tick.objects.filter(schedule=OuterRef("pk"))
    due = Q(next_run_at__lte=timezone.now()) | Exists(own.waiting()) & ~Exists(own.running())
    for pk in list(Schedule.objects.filter(due, state="active").values_list("pk", flat=True)):
        _fire(pk)


@transaction.atomic
def _fire(pk: UUID) -> None:
    give_way_if_frozen()
    free = Schedule.objects.select_for_update(no_key=True, skip_locked=True)
    if not (schedule := free.filter(pk=pk, state="active").first()):
        return
    now = timezone.now()
    if schedule.next_run_at and schedule.next_run_at <= now:
        queue_active_revision(schedule, Tick.Cause.CRON)
        # Counted from now, so that all the times missed in a downtime make one tick.
        times = Cron(schedule.cron, parse_zone(schedule.time_zone)).next_times(1, now)
        schedule.next_run_at = next(iter(times), None)
        schedule.save(update_fields=["next_run_at"])
    launch_next(schedule)


def queue_active_revision(schedule: Schedule, cause: str) -> Tick:
    """At most one such tick waits, however long the last execution takes."""
    waiting = schedule.ticks.waiting().filter(revision=None).first()
    return waiting or schedule.ticks.create(cause=cause)


def queue_revision(revision: Revision) -> None:
    # Such a revision's answers come with the execution that it was made for.
    if not (revision.spec.is_recorded or revision.spec.is_uploaded):
        watching = Schedule.objects.of_agent(revision.agent).filter(on_new_revision=True)
        for schedule in watching.filter(state="active"):
            schedule.ticks.create(cause=Tick.Cause.REVISION, revision=revision)


def launch_next(schedule: Schedule) -> None:
    """Launch the tick that has waited longest, unless the last execution has not ended."""
    tick = schedule.ticks.waiting().order_by("created_at").first()
    if tick is None or schedule.ticks.running().exists():
        return
    try:
        _require_rights(schedule)
    except (Forbidden, NotFound):
        _stop(schedule, tick)
        return
    if _has_run(schedule, tick):
        _settle(tick, Tick.State.SKIPPED, "The eval run was already launched on this revision.")
        return
    try:
        with transaction.atomic():
            tick.execution = execution = _launch(schedule, tick)
    except (QueueUnavailable, OperationalError) as error:
        logger.warning("Schedule %s will try again: %s", schedule.pk, error)
    except DomainError as error:
        _fail(schedule, tick, str(error))
    except Exception:  # One broken schedule must not hold up the others.
        logger.exception("Schedule %s could not launch", schedule.pk)
        _fail(schedule, tick, "Something went wrong on the server. Its log has the cause.")
    else:
        _settle(tick, Tick.State.LAUNCHED)
        _set_problem(schedule, "")
        # The launch woke a worker before there was anything committed for it to find.
        transaction.on_commit(partial(try_enqueue, execution.pk))


def halt(schedule: Schedule, state: str) -> None:
    schedule.state, schedule.next_run_at = state, None
    schedule.save(update_fields=["state", "next_run_at", "updated_at"])
    schedule.ticks.waiting().update(state=Tick.State.SKIPPED, message=f"The schedule was {state}.")


def stop_schedules_of(project: Project, owner: User) -> None:
    """At once, since by the next tick their owner may have rejoined."""
    owned = Schedule.objects.filter(project=project, owner=owner, state="active")
    for schedule in owned.select_for_update(no_key=True):
        _stop(schedule, None)


def _require_rights(schedule: Schedule) -> None:
    require_evals(schedule.owner, schedule.project, RoleName.EDITOR)
    if schedule.eval_run:
        require_editable(schedule.owner, schedule.eval_run)
    require_visible(schedule.owner, schedule.target_agent)


def _has_run(schedule: Schedule, tick: Tick) -> bool:
    """A suite makes its revision and runs it in one go, which need not be paid for twice."""
    if not (tick.revision_id and schedule.eval_run):
        return False
    whole = schedule.eval_run.executions.filter(revision=tick.revision_id, partial=False)
    if schedule.runs_check:
        whole = whole.filter(as_candidate__isnull=False)
    return whole.filter(status__in=[*Execution.RUNNABLE, Execution.Status.COMPLETED]).exists()


def _launch(schedule: Schedule, tick: Tick) -> Execution:
    owner, agent = schedule.owner, schedule.target_agent
    if schedule.eval_run and schedule.runs_check:
        # Imported here, since every new revision loads this module.
        from evals.comparisons.services.checks import start_check

        return start_check(
            actor=owner,
            eval_run=schedule.eval_run,
            revision=tick.revision,
            allow_side_effects=schedule.allow_side_effects,
        ).candidate
    if schedule.eval_run:
        return launch(actor=owner, eval_run=schedule.eval_run, revision=tick.revision)
    if not (revision := tick.revision or agent.active_revision):
        raise NotEvaluable("The agent has no revision to replay its transcripts on. Add one.")
    return replay(
        actor=owner,
        revision=revision,
        transcripts=latest_runs(actor=owner, agent=agent, count=schedule.transcript_count),
        options=RunOptions(pass_threshold=schedule.pass_threshold),
    )


def _stop(schedule: Schedule, tick: Tick | None) -> None:
    problem = (
        "Its agent was deleted."
        if schedule.target_agent.deleted_at
        else f"Its owner, {schedule.owner}, may no longer launch it. "
        "Someone who may can resume it, and so become its owner."
    )
    _fail(schedule, tick, problem)
    halt(schedule, Schedule.State.STOPPED)
    audit(None, schedule.project_id, "schedule.stopped", schedule, reason=problem)


def _fail(schedule: Schedule, tick: Tick | None, problem: str) -> None:
    if tick:
        _settle(tick, Tick.State.FAILED, problem)
    # The same problem at every tick is told once.
    if problem != schedule.problem:
        give_notice(Event.SCHEDULE_BROKEN, schedule, problem)
    _set_problem(schedule, problem)


def _settle(tick: Tick, state: str, message: str = "") -> None:
    tick.state, tick.message = state, message
    tick.save()


def _set_problem(schedule: Schedule, problem: str) -> None:
    schedule.problem = problem
    schedule.save(update_fields=["problem"])

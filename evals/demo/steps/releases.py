"""A promotion rule that holds the candidate back, schedules, and a channel that has heard of it."""

from typing import Any

from django.db import transaction

from evals.demo.stage import Stage
from evals.demo.steps.agent import CANDIDATE
from evals.models import Event, Schedule
from evals.releases.services.channels import create_channel
from evals.releases.services.outbox import give_notice
from evals.releases.services.promotion import set_rule
from evals.releases.services.schedules import create_schedule, run_now


def add(stage: Stage) -> None:
    if stage.has(Schedule):
        return
    weekly = _set_up(stage)
    run_now(actor=stage.owner, schedule=weekly)
    for tick in weekly.ticks.all():
        if tick.execution:
            stage.finish(tick.execution)


@transaction.atomic
def _set_up(stage: Stage) -> Schedule:
    set_rule(
        actor=stage.owner,
        agent=stage.agent,
        eval_runs=[stage.eval_run],
        require_ship=True,
        require_no_worse=False,
    )
    own: dict[str, Any] = {"actor": stage.owner, "project": stage.project}
    create_schedule(
        **own,
        eval_run=stage.eval_run,
        cron="0 3 * * *",
        on_new_revision=True,
        runs_check=True,
        allow_side_effects=True,
    )
    weekly = create_schedule(
        **own, agent=stage.agent, cron="0 7 * * MON", time_zone="Europe/Berlin"
    )
    create_channel(**own, name="Scripted chat", kind="slack", url=f"{stage.url}/chat")
    # The candidate ran before there was a channel to tell.
    give_notice(Event.FINISHED, stage.execution(CANDIDATE), "")
    return weekly

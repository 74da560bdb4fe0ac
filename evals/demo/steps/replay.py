"""Replays the conversations on the candidate, which tries a refund that was never recorded."""

import click

from agents.models import Transcript
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.references import add_transcripts
from evals.cases.services.sets import ensure_set
from evals.demo.stage import Stage
from evals.demo.steps.agent import CANDIDATE
from evals.demo.steps.history import report
from evals.executions.services.launch import replay
from evals.models import Execution


def add(stage: Stage) -> None:
    replays = stage.revision(CANDIDATE).executions.filter(kind=Execution.Kind.REPLAY)
    execution = stage.finish(replays.order_by("created_at").first() or _launch(stage))
    click.echo("\nRecorded conversations, replayed without calling a tool that changes anything:")
    report(execution)


def _launch(stage: Stage) -> Execution:
    eval_set = ensure_set(actor=stage.owner, project=stage.project, name="Recorded conversations")
    recorded = stage.agent.transcripts.filter(trigger=Transcript.Trigger.API, status="completed")
    add_transcripts(actor=stage.owner, eval_set=eval_set, transcripts=list(recorded))
    return replay(
        actor=stage.owner,
        revision=stage.revision(CANDIDATE),
        eval_set=eval_set,
        options=RunOptions(pass_threshold=95),
    )

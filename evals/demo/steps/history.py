"""An execution and a release of each revision before the candidate."""

import click

from agents.services.revisions import activate_revision
from evalplatform_sdk.stats.verdict import HEADLINES, counts
from evalplatform_sdk.stats.wording import percent
from evals.demo.stage import Stage
from evals.demo.steps.agent import ACTIVE, CANDIDATE, REVISIONS
from evals.executions.services.launch import launch
from evals.models import Execution, Release

ROLES = {ACTIVE: ", active", CANDIDATE: ", the candidate"}


def add(stage: Stage) -> None:
    click.echo(f"\n{stage.eval_run} of {stage.agent}:")
    for label in (label for label in REVISIONS if label != CANDIDATE):
        revision = stage.revision(label)
        execution = launch(
            actor=stage.owner,
            eval_run=stage.eval_run,
            revision=revision,
            idempotency_key=f"demo:{revision.pk}",
        )
        report(stage.finish(execution))
        # After its execution, so that the release has evidence, and only once.
        if not Release.objects.filter(revision=revision).exists():
            activate_revision(actor=stage.owner, revision=revision)


def report(execution: Execution) -> None:
    words, colour = HEADLINES.get(execution.verdict, (execution.status, "yellow"))
    revision = f"{execution.revision}{ROLES.get(execution.revision.label, '')}"
    rate = percent(execution.pass_rate)
    verdict = click.style(f"{words:<14}", fg=colour, bold=True)
    click.echo(f"  {verdict} {revision:<39} {rate:>5} ({counts(execution.figures())})")

"""A check of the candidate. Its pass rate rises, though it breaks the refunds."""

import textwrap

import click

from evals.comparisons.cli.output import show_check
from evals.comparisons.services.checks import run_to_end, start_check
from evals.comparisons.services.checks.reports import check_report
from evals.demo.stage import Stage
from evals.demo.steps.agent import CANDIDATE
from evals.demo.steps.history import report

HOW_TO_MEND = (
    "To get Ship, open the revision in the console, choose Edit a copy, and delete the last line "
    "of the instruction. A schedule checks each new revision."
)


def add(stage: Stage) -> None:
    revision = stage.revision(CANDIDATE)
    check = start_check(
        actor=stage.owner,
        eval_run=stage.eval_run,
        revision=revision,
        allow_side_effects=True,  # The shop is scripted, so its refunds pay nobody.
        idempotency_key=f"demo:check:{revision.pk}",
    )
    report(stage.finish(check.candidate))
    run_to_end(check, stage.finish)
    click.echo(f"\nThe check of {revision}:")
    show_check(check_report(actor=stage.owner, check=check))
    if check.decision == "hold":
        click.echo("\n" + textwrap.fill(HOW_TO_MEND, 100))

"""Fills the review queue, and gives verdicts from a terminal."""

import textwrap
from collections.abc import Sequence
from uuid import UUID

import click

from evalplatform.accounts.services.access import find
from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.lib.text import count, one_line, printable
from evalplatform_sdk.scoring.judging.prompts import conversation
from evals.executions.cli.executions import find_execution
from evals.models import JobResult, Review, ReviewItem
from evals.reviews.services import queue
from evals.reviews.services.backlog import backlog
from evals.reviews.services.corrections import apply_correction
from evals.reviews.services.reviews import add_review, review_item
from evals.suites.services.overwrites import with_suite_reminder

VERDICTS = dict(zip("123", Review.Verdict.values, strict=True))

execution_argument = click.argument("execution_id", metavar="EXECUTION")
assign_option = click.option(
    "--assign", "names", multiple=True, metavar="NAME", help="A reviewer. Repeat it to share."
)


@click.group()
def review() -> None:
    """Have people review results."""


@review.command()
@execution_argument
@click.option("--size", type=int, default=queue.DEFAULT_SAMPLE, show_default=True)
@assign_option
@click.option("--blind/--no-blind", default=True, help="Hide the machine's verdict (the default).")
def sample(execution_id: str, size: int, names: Sequence[str], blind: bool) -> None:
    """Queue a random sample, which audits the judge."""
    actor, _ = ensure_owner()
    execution = find_execution(actor, execution_id)
    assignees = queue.reviewers_named(execution.project, names)
    added = queue.draw_sample(
        actor=actor, execution=execution, size=size, assignees=assignees, blind=blind
    )
    click.echo(f"Added {count(added, 'result')} to the random sample.")


@review.command("queue")
@execution_argument
@click.option("--outcome", type=click.Choice(JobResult.Outcome.values), help="Default: all.")
@assign_option
@click.option("--blind", is_flag=True, help="Hide the machine's verdict.")
def queue_results(
    execution_id: str, outcome: str | None, names: Sequence[str], blind: bool
) -> None:
    """Queue chosen results. Their reviews are notes, and do not audit the judge."""
    actor, _ = ensure_owner()
    execution = find_execution(actor, execution_id)
    assignees = queue.reviewers_named(execution.project, names)
    added = queue.queue_results(
        actor=actor, execution=execution, outcome=outcome or "", assignees=assignees, blind=blind
    )
    click.echo(f"Queued {count(added, 'result')}.")


@review.command("list")
def list_waiting() -> None:
    """Show what waits, and for whom."""
    actor, project = ensure_owner()
    entries = backlog(actor=actor, project=project)
    for entry in entries:
        shares = ", ".join(f"{n:,} for {name or 'anyone'}" for name, n in entry.shares)
        click.echo(one_line(f"{entry.execution}: {shares}", 1000))
    if not entries:
        click.echo("Nothing waits for review.")


@review.command()
def start() -> None:
    """Work through what waits for you. Each verdict is saved at once."""
    actor, project = ensure_owner()
    item = None
    while item := queue.take_next(actor=actor, project=project, after=item):
        _show(item)
        keys = click.Choice([*VERDICTS, "j", "q"])
        key = click.prompt(
            "1 pass, 2 fail, 3 unsure, j skip, q quit", type=keys, show_choices=False
        )
        if key == "q":
            return
        if key in VERDICTS:
            note = click.prompt("Note", default="", show_default=False)
            review_item(actor=actor, item=item, verdict=VERDICTS[key], note=note)
    click.echo("You have reached the end of the queue.")


@review.command()
@click.argument("result_id", metavar="RESULT", type=click.UUID)
@click.option("--verdict", type=click.Choice(Review.Verdict.values), required=True)
@click.option("--note", default="")
@click.option("--correction", default="", help="The answer that the case should expect.")
@click.option(
    "--apply",
    type=click.Choice(["replace", "add"]),
    help="Make a new version of the case, with the correction instead of or beside its answers.",
)
def add(result_id: UUID, verdict: str, note: str, correction: str, apply: str | None) -> None:
    """Review one result, whose id is in its page's address."""
    if apply and not correction.strip():
        raise click.UsageError("--apply needs a --correction.")
    actor, _ = ensure_owner()
    result = find(JobResult.objects.visible_to(actor), result_id)
    saved = add_review(
        actor=actor, result=result, verdict=verdict, note=note, correction=correction
    )
    click.echo("The review is saved.")
    if apply:
        version = apply_correction(actor=actor, review=saved, keep_accepted=apply == "add")
        click.echo(with_suite_reminder(f"The case is now at {version}.", result.execution.eval_run))


def _show(item: ReviewItem) -> None:
    result = item.result
    case = result.version.value
    parts = {
        "Conversation": conversation(
            (result.transcript.run if result.transcript else case).messages
        ),
        "Expected": "\nor\n".join(case.accepted),
        "The machine's verdict": "" if item.blind else f"{result.outcome}: {result.reason}",
    }
    click.secho(f"\n{one_line(result.case.key)} of {one_line(str(result.execution))}", bold=True)
    for title, text in parts.items():
        if text:
            shown = "\n".join(map(printable, text.splitlines()))
            click.echo(f"{title}:\n{textwrap.indent(shown, '  ')}")

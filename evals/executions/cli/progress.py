"""Shows an execution's progress on stderr: a bar on a terminal, a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.verdict import counts, ended_count

LOG_SECONDS = 10

Show = Callable[[Json], None]


@contextmanager
def show_progress() -> Iterator[Show]:
    """Gives a function to call with an execution's figures."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda figures: bar.update(
            task,
            completed=ended_count(figures),
            total=figures["total_count"],
            description=counts(figures),
        )


def _log_lines() -> Show:
    due = time.monotonic() + LOG_SECONDS

    def show(figures: Json) -> None:
        nonlocal due
        if time.monotonic() > due:
            due += LOG_SECONDS
            done = f"{ended_count(figures):,} of {figures['total_count']:,}"
            click.echo(f"{done}: {counts(figures)}", err=True)

    return show

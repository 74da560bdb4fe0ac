"""Writes the baseline file of `check --record`."""

import json
from pathlib import Path

import click

from evalplatform.lib.downloads import Download
from evalplatform_sdk.files.baseline import baseline_lines
from evalplatform_sdk.lib.text import one_line
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.check_steps import describe_recording, unscored
from evals.comparisons.cli.launched import Launched
from evals.executions.cli.verdict import UNDECIDED, print_verdict
from evals.models import Execution


def conclude_recording(execution: Launched, agent_spec: Json, path: Path, *, as_json: bool) -> int:
    """The file is replaced only by a baseline that has a score for every case."""
    figures = execution.figures()
    side = execution.side() if figures["status"] == Execution.Status.COMPLETED else None
    obstacle = unscored(side) if side else "the execution did not finish."
    if side and not obstacle:
        Download("baseline", "jsonl", baseline_lines(side._replace(agent_spec=agent_spec))).save(
            path
        )
        summary = describe_recording(side, figures, path)
    else:
        summary = f"{path} was not written: {obstacle}"
    if as_json:
        click.echo(json.dumps(figures | {"recorded": not obstacle, "summary": summary}, indent=2))
        return UNDECIDED if obstacle else 0
    click.secho(summary, bold=True)
    if obstacle:
        click.echo()
        errors = (each for each in execution.failed_results() if each.outcome == "error")
        print_verdict(figures, errors, execution.resume_options)
        click.echo("Its id, or its JSONL export, can then be the baseline. Or record again.")
        return UNDECIDED
    for warning in figures["warnings"]:
        click.secho(f"Warning: {one_line(warning, 1000)}", fg="yellow")
    return 0

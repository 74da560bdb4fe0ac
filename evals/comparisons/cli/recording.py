"""Writes the baseline file of `check --record`."""

import json
from pathlib import Path

import click

from evalplatform.lib.downloads import Download
from evalplatform_sdk.files.baseline import baseline_lines
from evalplatform_sdk.lib.text import count, listed, one_line
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.decision import is_guarded
from evalplatform_sdk.stats.pairing import by_case
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.cli.launched import Launched
from evals.executions.cli.progress import counts
from evals.executions.cli.verdict import UNDECIDED, print_verdict
from evals.models import Execution


def conclude_recording(execution: Launched, agent_spec: Json, path: Path, *, as_json: bool) -> int:
    """The file is replaced only by a baseline that has a score for every case."""
    figures = execution.figures()
    side = execution.side() if figures["status"] == Execution.Status.COMPLETED else None
    obstacle = _unscored(side) if side else "the execution did not finish."
    if side and not obstacle:
        Download("baseline", "jsonl", baseline_lines(side._replace(agent_spec=agent_spec))).save(
            path
        )
        summary = _summary(side, figures, path)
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


def _unscored(side: Side) -> str:
    keys = [one_line(key, 60) for key, case in by_case(side.results).items() if not case.tally[1]]
    return (
        f"every run of {count(len(keys), 'case')} ended in an error: {listed(keys)}."
        if keys
        else ""
    )


def _summary(side: Side, figures: Json, path: Path) -> str:
    cases = by_case(side.results).values()
    guarded = sum(is_guarded(case.tally) for case in cases)
    sentences = [
        f"Recorded {count(len(side.results), 'run')} of {count(len(cases), 'case')} in {path}: "
        f"{counts(figures)}.",
        f"A check can tell a break in the {count(guarded, 'case')} that passed reliably.",
    ]
    if figures["verdict"] == Execution.Verdict.FAILED:
        sentences.append(f"It would hold this very agent: {one_line(figures['reason'], 500)}")
    return " ".join(sentences)

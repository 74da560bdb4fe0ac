"""Runs a suite file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click
from django.db import transaction

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.files.matrix import SuiteMatrix
from evalplatform_sdk.files.subsets import choose_cases
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.files.suite_file import load_suite_or_matrix
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.text import listed, one_line
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.cli.baselines import baseline_file, checked_baseline
from evals.comparisons.cli.conclusion import conclude
from evals.comparisons.cli.gate import Gate, gate_options
from evals.comparisons.cli.launched import Launched, Stored, server_option
from evals.comparisons.services.early_stop import allow_early_stop
from evals.executions.cli.executions import json_option
from evals.suites.services.apply import run_suite


@click.command()
@click.argument("suite_file", metavar="SUITE", type=click.Path(path_type=Path))
@click.option("--case", "keys", metavar="ID", multiple=True, help="Run only the cases named.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Run only cases with such a tag.")
@click.option("--failed-in", metavar="ID", help="Run only what failed or errored in that one.")
@json_option
@click.option("--label", help="Part of the revision's identity, such as a git commit.")
@click.option("--baseline", metavar="ID|active|FILE", help="Compare with this, case by case.")
@click.option(
    "--stop-early", is_flag=True, help="Skip the remaining cases once the comparison is settled."
)
@click.option("--forecast", is_flag=True, help="Give a matrix's calls and cost, and run nothing.")
@server_option
@gate_options
def run(
    suite_file: Path,
    keys: tuple[str, ...],
    tags: tuple[str, ...],
    failed_in: str | None,
    as_json: bool,
    label: str | None,
    baseline: str | None,
    stop_early: bool,
    forecast: bool,
    server: str | None,
    gate: Gate,
) -> None:
    """Run a suite file and give its verdict.

    --case and --tag add up, and --failed-in narrows them. Some of the cases make a partial
    execution, and the set keeps them all.

    A suite with a `matrix` runs every variant, and names the cheapest that is no worse than the
    best by more than --margin.

    Exits with 0 if it passed, 1 if it failed or is worse than the baseline, 2 on bad input,
    and 3 if it is inconclusive.
    """
    if stop_early and baseline is None:
        raise Invalid("--stop-early needs a --baseline to compare with.")
    stop_margin = gate.margin if stop_early else None
    loaded = load_suite_or_matrix(suite_file, packed=server is None)
    matrix, suite = (loaded, loaded.suite) if isinstance(loaded, SuiteMatrix) else (None, loaded)
    if label is not None:
        labelled = Suite.parse(dict(suite) | {"label": label, "cases": suite.cases[:1]})
        suite = labelled.model_copy(update={"cases": suite.cases})
    warnings = list(suite.warnings)
    if matrix:
        from evals.matrices.cli.run import run_matrix

        if baseline is not None or gate.junit:
            raise Invalid("A matrix compares its own variants. Leave out --baseline and --junit.")
        code = run_matrix(
            matrix.model_copy(update={"suite": suite}),
            suite_file.resolve().parent,
            gate,
            only=_subset(suite, keys, tags, failed_in, server, warnings.append),
            server=server,
            warnings=warnings,
            forecast_only=forecast,
            as_json=as_json,
        )
        click.get_current_context().exit(code)
    if forecast:
        raise Invalid("--forecast is for a suite with a `matrix`.")
    file = None if baseline is None else baseline_file(baseline)
    execution: Launched
    if baseline is None and (gate.strict or gate.margin != DEFAULT_MARGIN):
        warnings.append("--strict and --margin have no effect without --baseline.")
    only = _subset(suite, keys, tags, failed_in, server, warnings.append)
    launch = (baseline, file, warnings.append, stop_margin, only)
    if server is None:
        execution, side = _launch_here(suite, suite_file.resolve().parent, *launch)
    else:
        from evals.comparisons.cli import remote

        execution, side = remote.launch(server, suite, *launch)
    click.echo(execution.id, err=True)
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning, 1000)}", err=True)
    del suite, loaded  # A large one should not stay in memory for the whole run.

    execution.follow()
    code = conclude(execution, side, gate, as_json=as_json, stop_early=stop_early)
    click.get_current_context().exit(code)


def _subset(
    suite: Suite,
    keys: Sequence[str],
    tags: Sequence[str],
    failed_in: str | None,
    server: str | None,
    warn: Callable[[str], None],
) -> list[str]:
    """The keys of the cases to run. Empty for the whole suite."""
    if not (keys or tags or failed_in is not None):
        return []
    chosen = choose_cases(suite.cases, keys, tags)
    if failed_in is not None:
        failing = _failing_cases(failed_in, server)
        if gone := sorted(failing.difference(choose_cases(suite.cases, (), ()))):
            warn(f"These failed in {failed_in}, and are not in the suite: {listed(gone)}.")
        if not (chosen := [key for key in chosen if key in failing]):
            raise Invalid(f"There is nothing to run: none of these cases failed in {failed_in}.")
    if len(chosen) < len(suite.cases):
        warn(f"This runs only {len(chosen):,} of the suite's {len(suite.cases):,} cases.")
    return chosen


def _failing_cases(reference: str, url: str | None) -> set[str]:
    from evals.executions.cli.api import connect, record_id
    from evals.executions.cli.reading import read_execution, read_results

    server = connect(url)
    results = read_results(server, read_execution(server, record_id(server, reference)))
    return {result.key for result in results if result.outcome in ("fail", "error")}


def _launch_here(
    suite: Suite,
    directory: Path,
    baseline: str | None,
    side: Side | None,
    warn: Callable[[str], None],
    stop_margin: float | None,
    only: Sequence[str],
) -> tuple[Stored, Side | None]:
    actor, project = ensure_owner()
    # A baseline that is no use undoes the launch, before any model is paid.
    with transaction.atomic():
        execution = run_suite(
            actor=actor,
            project=project,
            suite=suite,
            only=only,
            directory=str(directory),
            warn=warn,
        )
        if baseline is not None:
            side = checked_baseline(actor, baseline, side, execution)
            if stop_margin is not None:
                allow_early_stop(execution, side.results, stop_margin)
    return Stored(actor, execution), side

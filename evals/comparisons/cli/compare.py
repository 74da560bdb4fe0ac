"""Compares two executions."""

import json

import click

from evalplatform.accounts.models import User
from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.stats.recheck import (
    DEFAULT_REPEATS,
    FEWEST_REPEATS,
    MOST_REPEATS,
    RecheckReport,
)
from evalplatform_sdk.stats.sides import compare_sides
from evals.comparisons.cli.baselines import baseline_file, stored_baseline
from evals.comparisons.cli.conclusion import reasons_shown, write_reports
from evals.comparisons.cli.gate import Gate, gate_options
from evals.comparisons.cli.launched import Stored
from evals.comparisons.services import changes, comparisons
from evals.executions.cli.executions import find_execution, json_option
from evals.models import Execution


@click.command()
@click.argument("base", metavar="BASE_ID")
@click.argument("candidate_id", metavar="CANDIDATE_ID")
@json_option
@gate_options
@click.option("--case", metavar="ID", help="Also show this case's two transcripts, step by step.")
@click.option("--rescore", is_flag=True, help="First score the baseline as the candidate was.")
@click.option("--recheck", is_flag=True, help="Run the broken cases again on both revisions.")
@click.option(
    "--repeats",
    type=click.IntRange(FEWEST_REPEATS, MOST_REPEATS),
    default=DEFAULT_REPEATS,
    show_default=True,
    help="How often a recheck runs each case on each side.",
)
@click.option(
    "--allow-side-effects", is_flag=True, help="Let a recheck call tools that have side effects."
)
def compare(
    base: str,
    candidate_id: str,
    as_json: bool,
    gate: Gate,
    case: str | None,
    rescore: bool,
    recheck: bool,
    repeats: int,
    allow_side_effects: bool,
) -> None:
    """Say whether a candidate is better or worse than a baseline.

    BASE_ID may also be `active`, or a JSONL export.

    Exits with 1 if it is worse, 2 on bad input, 3 if errors could hide a regression, else 0.
    """
    actor, _ = ensure_owner()
    candidate = find_execution(actor, candidate_id)
    more: dict[str, object] = {}
    diff = pair = report = None
    if file := baseline_file(base):
        if case or rescore or recheck:
            raise Invalid("--case, --rescore and --recheck need an execution, not a file.")
        side = comparisons.read_side(actor=actor, execution=candidate)
        comparisons.require_usable(actor=actor, baseline=file, candidate=candidate)
        comparison = compare_sides(file, side, gate.margin)
    else:
        baseline = stored_baseline(actor, base, candidate)
        baseline = _rescore(actor, baseline, candidate) if rescore else baseline
        comparison = comparisons.compare(
            actor=actor, baseline=baseline, candidate=candidate, margin=gate.margin
        )
        diff = changes.visible_diff(actor=actor, before=baseline.revision, after=candidate.revision)
        more["revision_diff"] = [change._asdict() for change in diff or ()]
        if case:
            pair = changes.case_pair(actor=actor, baseline=baseline, candidate=candidate, key=case)
            more["case"] = pair.report.model_dump(mode="json")
        if recheck and comparison.regressed:
            report = _recheck(actor, baseline, candidate, repeats, allow_side_effects)
            more["recheck"] = report.model_dump(mode="json")
        elif recheck:
            click.echo("No case broke, so there is nothing to recheck.", err=True)

    warnings = list(candidate.warnings.values())
    more |= {"candidate_warnings": warnings} if warnings else {}
    reasons = reasons_shown(Stored(actor, candidate), comparison)
    if as_json:
        click.echo(json.dumps(comparison.model_dump(mode="json") | more, indent=2))
    else:
        from evals.comparisons.cli import output as view

        view.show_comparison(comparison, reasons, warnings)
        view.show_diff(diff or [])
        if report:
            view.show_recheck(report)
        if pair:
            view.show_case(pair.report)
    write_reports(Stored(actor, candidate), comparison, reasons, gate)
    click.get_current_context().exit(gate.comparison_code(comparison))


def _rescore(actor: User, baseline: Execution, candidate: Execution) -> Execution:
    rescored = comparisons.score_alike(
        actor=actor, baseline=baseline, candidate=candidate, local=True
    )
    _follow(actor, rescored, "Re-scoring the baseline")
    return rescored


def _recheck(
    actor: User, baseline: Execution, candidate: Execution, repeats: int, allowed: bool
) -> RecheckReport:
    from evals.comparisons.services import rechecks

    recheck = rechecks.start_recheck(
        actor=actor,
        baseline=baseline,
        candidate=candidate,
        repeats=repeats,
        allow_side_effects=allowed,
        local=True,
    )
    for execution, side in zip(recheck.executions, ("baseline", "candidate"), strict=True):
        _follow(actor, execution, f"Rechecking on the {side}")
    return rechecks.report_recheck(actor=actor, recheck=recheck)


def _follow(actor: User, execution: Execution, doing: str) -> None:
    from evals.executions.cli.follow import follow

    click.echo(f"{doing}: {execution.pk}", err=True)
    follow(actor, execution)

"""What `run`, `resume` and `compare` print and write about an execution."""

from dataclasses import replace

from evalplatform_sdk.files.keys import is_assigned
from evalplatform_sdk.stats.report import Comparison, Why
from evalplatform_sdk.stats.sides import Side, compare_sides
from evals.comparisons.cli.gate import Gate, keys_to_explain, print_run
from evals.comparisons.cli.launched import Launched
from evals.models import Execution


def conclude(
    execution: Launched,
    baseline: Side | None,
    gate: Gate,
    *,
    as_json: bool,
    stop_early: bool = False,
) -> int:
    """Report on an execution that has ended or paused, and give the exit code.

    With `stop_early`, it was launched to stop early against this baseline and margin.
    """
    figures = execution.figures()
    gate = replace(gate, compares=baseline is not None)
    comparison = cases_run = None
    stop = figures["early_stop"] if stop_early else None
    if baseline and figures["status"] == Execution.Status.COMPLETED:
        side = execution.side()
        comparison = compare_sides(baseline, side, gate.margin, stop["verdict"] if stop else None)
        cases_run = len({result.key for result in side.results})
    if stop_early:
        figures |= {"stopped_early": stop is not None, "cases_run": cases_run}
    reasons = reasons_shown(execution, comparison)
    print_run(figures, execution, comparison, reasons, gated=gate.compares, as_json=as_json)
    write_reports(execution, comparison, reasons, gate)
    return gate.code(figures, comparison)


def reasons_shown(execution: Launched, comparison: Comparison | None) -> dict[str, Why]:
    keys = keys_to_explain(comparison)
    found = execution.reasons(keys) if keys else {}
    # An id that someone chose names its case well enough.
    return {key: why if is_assigned(key) else Why(reason=why.reason) for key, why in found.items()}


def write_reports(
    execution: Launched, comparison: Comparison | None, reasons: dict[str, Why], gate: Gate
) -> None:
    gate.write_markdown(execution.figures(), comparison, reasons, execution.url)
    if gate.junit:
        execution.junit(**gate.junit_additions(comparison)).save(gate.junit)

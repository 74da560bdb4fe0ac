"""The gate for CI: its options, its reports and its exit code, wherever the execution ran."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from evalplatform.lib.downloads import Download
from evalplatform_sdk.files.junit import JUnitCase
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats import wording
from evalplatform_sdk.stats.markdown import ROWS_SHOWN, markdown_summary
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, check_margin
from evalplatform_sdk.stats.report import Comparison, Why
from evalplatform_sdk.stats.run_details import run_details
from evals.comparisons.cli.launched import Launched
from evals.executions.cli.verdict import UNDECIDED, exit_code, print_verdict

WORSE = 1
JUNIT_NAME = "comparison with the baseline"
OUTPUT = click.Path(path_type=Path, dir_okay=False, writable=True, readable=False)
junit_option = click.option("--junit", type=OUTPUT, help="Write JUnit XML to this file.")
markdown_option = click.option(
    "--markdown", type=OUTPUT, help="Write a summary for a pull request."
)
OPTIONS = (
    click.option(
        "--margin",
        type=float,
        default=DEFAULT_MARGIN,
        metavar="POINTS",
        help=f"The drop in pass rate that no_worse rules out.  [default: {DEFAULT_MARGIN:g}]",
    ),
    click.option("--strict", is_flag=True, help="Exit with 3 if the comparison is inconclusive."),
    junit_option,
    markdown_option,
)


@dataclass(frozen=True)
class Gate:
    margin: float
    strict: bool
    junit: Path | None
    markdown: Path | None
    # A baseline was given, so an execution that could not be compared must not get through.
    compares: bool = False

    def comparison_code(self, comparison: Comparison | None) -> int:
        if comparison is None:
            return UNDECIDED if self.compares else 0
        if comparison.verdict == "worse":
            return WORSE
        undecided = self.strict and comparison.verdict == "inconclusive"
        return UNDECIDED if undecided or comparison.errors_could_hide_regression else 0

    def code(self, figures: Json, comparison: Comparison | None) -> int:
        """For both verdicts: 1 wins over 3, and 3 over 0."""
        codes = {exit_code(figures), self.comparison_code(comparison)}
        return WORSE if WORSE in codes else max(codes)

    def write_markdown(
        self, figures: Json, comparison: Comparison | None, reasons: Mapping[str, Why], url: str
    ) -> None:
        if self.markdown:
            text = markdown_summary(figures, comparison, reasons, gated=self.compares, url=url)
            Download("summary", "md", [text.encode()]).save(self.markdown)

    def junit_additions(self, comparison: Comparison | None) -> dict[str, Any]:
        """Marks the failures that are regressions, and adds the verdict as one more test."""
        if comparison is None:
            missing = JUnitCase(name=JUNIT_NAME, outcome="error", message=wording.NOT_COMPARED)
            return {"extra": [missing]} if self.compares else {}
        regressed = {case.key: case for case in comparison.cases.regressed}

        def adjust(record: Json, test: JUnitCase) -> JUnitCase:
            if test.outcome != "fail" or record["case"] not in regressed:
                return test
            before, _ = wording.describe_sides(regressed[record["case"]])
            return test._replace(message=f"Regressed: the baseline {before}. {test.message}")

        code = self.comparison_code(comparison)
        verdict = JUnitCase(
            name=JUNIT_NAME,
            outcome="fail" if code == WORSE else "error" if code else "pass",
            message=comparison.summary,
            details="\n".join([wording.evidence(comparison), *comparison.notes]),
        )
        return {"adjust": adjust, "extra": [verdict]}


def keys_to_explain(comparison: Comparison | None) -> list[str]:
    """The cases whose reasons a report has room for."""
    listed = (comparison.cases.regressed, comparison.cases.errored) if comparison else ()
    return [case.key for cases in listed for case in cases[:ROWS_SHOWN]]


def print_run(
    figures: Json,
    execution: Launched,
    comparison: Comparison | None,
    reasons: Mapping[str, Why],
    *,
    gated: bool,
    as_json: bool,
) -> None:
    if gated and comparison is None:
        click.echo(wording.NOT_COMPARED, err=True)
    if as_json:
        compared = {"comparison": comparison and comparison.model_dump(mode="json")}
        figures = figures | run_details(execution.results())
        click.echo(json.dumps(figures | compared if gated else figures, indent=2))
        return
    # What broke says more than what merely failed.
    failed_results = () if reasons else execution.failed_results()
    worse = comparison is not None and comparison.verdict == "worse"
    print_verdict(figures, failed_results, execution.resume_options, worse=worse)
    if comparison:
        from evals.comparisons.cli.output import show_comparison

        click.echo()
        show_comparison(comparison, reasons)


def require_writable(path: Path) -> None:
    """Now, and not once the models are paid. Missing folders are made when it is written."""
    if os.path.exists(path):  # noqa: PTH110
        return
    folder = next(each for each in path.absolute().parents if os.path.exists(each))  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise Invalid(f"{path} cannot be written: {folder} is not a folder that you may write in.")


def gate_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the gate's options, gathered in its `gate` argument."""

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        gate = Gate(*(arguments.pop(name) for name in ("margin", "strict", "junit", "markdown")))
        check_margin(gate.margin)
        for report in filter(None, (gate.junit, gate.markdown)):
            require_writable(report)
        command(gate=gate, **arguments)

    for option in reversed(OPTIONS):
        gathered = option(gathered)
    return gathered

"""Prints an execution's verdict from its figures, wherever it ran."""

from collections.abc import Iterable
from math import isclose
from typing import NamedTuple

import click

from evalplatform_sdk.lib.text import listed, one_line, one_line_ending
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.protocol import BEST
from evals.executions.cli.progress import counts, ended_count

EXIT_CODES = {"passed": 0, "failed": 1}
UNDECIDED = 3
HEADLINES = {
    "passed": ("✓ Passed", "green"),
    "failed": ("✗ Failed", "red"),
    "inconclusive": ("? Inconclusive", "yellow"),
}
SHOWN_PER_OUTCOME = 5


class FailedResult(NamedTuple):
    """A result that failed or errored, standing for all of its case's repeats that did."""

    outcome: str
    case: str
    input: str
    answer: str
    reason: str


def first_cases(failed_results: Iterable[FailedResult]) -> list[FailedResult]:
    """Of one outcome: the first few cases, each once."""
    by_case: dict[str, FailedResult] = {}
    for failed in failed_results:
        by_case.setdefault(failed.case, failed)
        if len(by_case) == SHOWN_PER_OUTCOME:
            break
    return list(by_case.values())


def exit_code(figures: Json) -> int:
    return EXIT_CODES.get(figures["verdict"], UNDECIDED)


def print_verdict(
    figures: Json,
    failed_results: Iterable[FailedResult],
    resume_options: str = "",
    *,
    worse: bool = False,
) -> None:
    words, colour = HEADLINES.get(figures["verdict"], (figures["status"].capitalize(), "yellow"))
    if worse and figures["verdict"] == "passed":
        words, colour = "✗ Met its threshold, but is worse than the baseline", "red"
    click.echo(f"{click.style(words, fg=colour, bold=True)}: {one_line(figures['name'])}")
    for sentence in filter(None, (figures["message"], figures["reason"])):
        click.echo(one_line(sentence, 1000))
    for warning in figures["warnings"]:
        click.secho(f"Warning: {one_line(warning, 1000)}", fg="yellow")
    click.echo()
    for label, text in _measures(figures):
        click.echo(f"  {label:<10} {text}")
    for failed in failed_results:
        mark = "✗ Failed" if failed.outcome == "fail" else "! Error"
        click.echo(f"\n  {mark} {one_line(failed.case)}: {one_line(failed.input, 80)}")
        if failed.outcome == "fail":
            click.echo(f"    Answer: {one_line_ending(failed.answer, 160) or '(none)'}")
        click.echo(f"    {one_line(failed.reason, 400)}")
    if figures["status"] in ("paused", "failed") or figures["error_count"]:
        command = f"evalplatform resume {figures['id']}{resume_options}"
        click.echo(f"\nTo finish it and retry its errors: {command}")


def _measures(figures: Json) -> Iterable[tuple[str, str]]:
    if left := figures["total_count"] - ended_count(figures):
        yield "Not run", f"{left:,} of {figures['total_count']:,}"
    if figures["pass_rate"] is not None:
        interval = figures["pass_rate_interval"]
        spread = f", 95% interval {interval[0]:.1%} to {interval[1]:.1%}" if interval else ""
        yield "Pass rate", f"{figures['pass_rate']:.1%} ({counts(figures)}){spread}"
    if len(figures["pass_hat_k"]) > 1:
        chances = (f"pass^{k} {chance:.1%}" for k, chance in figures["pass_hat_k"].items())
        yield "Repeats", ", ".join(chances)
    if flaky := figures.get("flaky_cases"):
        yield "Flaky", one_line(listed(flaky), 400)
    if len(figures["functions"]) > 1:
        for function in figures["functions"]:
            yield "Function", _function_measures(function)
    if figures["tokens"] or figures["cost"] is not None:
        cost = "cost unknown" if figures["cost"] is None else f"${figures['cost']:,.4f}"
        yield "Spent", f"{figures['tokens']:,} tokens, {cost}"


def _function_measures(function: Json) -> str:
    """Where every score is 0 or 100, the mean would only repeat the rate."""
    words = f"{one_line(function['key'])}: {function['pass_rate']:.1%} passed"
    passes, mean = function["pass_count"], function["mean_score"]
    if mean is None or isclose(mean, BEST * passes / (passes + function["fail_count"])):
        return words
    return f"{words}, mean score {round(mean, 1):g}"

"""Sums an execution up when it ends.

`Execution.summary` holds:

    reason               why the verdict is what it is, as a sentence
    warning_counts       results, by the kind of warning that they have
    case_count           cases, however many repeats each had
    flaky_count          cases that both passed and failed
    pass_rate_interval   [low, high], or null with no result
    clustered_error      the pass rate's standard error, or null with under two cases
    pass_hat_k           {"1": ..., "2": ...}, and likewise pass_at_k
    functions            [{key, pass_count, fail_count, error_count, pass_rate, mean_score}]
    early_stop           an `EarlyStop`, if `evals.engine.early_stop` skipped cases
    worse_than           {id, revision}, added by `evals.comparisons.services.regressions`
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.aggregate import Row, decide
from evalplatform_sdk.stats.intervals import clustered_error, pass_rate_interval
from evalplatform_sdk.stats.repeats import pass_at_k, pass_hat_k
from evalplatform_sdk.stats.sequential import EarlyStop
from evals.models import Execution

ROW_COLUMNS = ("marks", "position", "outcome", "score", "must_pass", "function_count")


@dataclass
class _FunctionTally:
    passes: int = 0
    fails: int = 0
    errors: int = 0
    total_score: float = 0

    def add(self, score: float | None, passed: bool | None) -> None:
        if score is None:
            self.errors += 1
        else:
            self.total_score += score
            self.passes += bool(passed)
            self.fails += not passed

    def figures(self) -> Json:
        scored = self.passes + self.fails
        return {
            "pass_count": self.passes,
            "fail_count": self.fails,
            "error_count": self.errors,
            "pass_rate": self.passes / (scored + self.errors),
            "mean_score": self.total_score / scored if scored else None,
        }


def row_of(repeats: int, *values: Any) -> Row:
    """From a result's `ROW_COLUMNS`."""
    marks, position, outcome, score, must_pass, function_count = values
    lowest = None if score is None else min((mark[0] for mark in marks.values()), default=None)
    return Row(position // repeats, outcome, score, must_pass, function_count, lowest)


def summarise(execution: Execution) -> tuple[str, float | None, Json]:
    """The verdict, the score and the summary."""
    options = execution.plan.options
    rows: list[Row] = []
    functions: dict[str, _FunctionTally] = defaultdict(_FunctionTally)
    warnings: Counter[str] = Counter()
    results = execution.results.in_order().values_list("warnings", *ROW_COLUMNS)
    for kinds, marks, *values in results.iterator():
        warnings.update(kinds)
        rows.append(row_of(options.repeats, marks, *values))
        for key, mark in marks.items():
            functions[key].add(*mark)

    trials = Counter(row.case for row in rows if row.outcome)
    passes = Counter(row.case for row in rows if row.outcome == "pass")
    tallies = [(passes[case], count) for case, count in trials.items()]
    interval = pass_rate_interval(tallies)
    decision = decide(rows, options)
    summary = {
        "reason": decision.reason,
        "warning_counts": dict(warnings),
        "case_count": len(rows) // options.repeats,
        "flaky_count": len(passes.keys() & {row.case for row in rows if row.outcome == "fail"}),
        "pass_rate_interval": interval and list(interval),
        "clustered_error": clustered_error(tallies),
        "pass_hat_k": {str(k): chance for k, chance in pass_hat_k(tallies).items()},
        "pass_at_k": {str(k): chance for k, chance in pass_at_k(tallies).items()},
        "functions": [{"key": key, **tally.figures()} for key, tally in functions.items()],
    }
    if stop := execution.early_stop:
        saved = EarlyStop.model_validate(stop).describe(len(trials), execution.cost)
        summary |= {"early_stop": stop, "reason": f"{decision.reason} {saved}"}
    return decision.verdict, decision.score, summary

"""Sums up an execution's results, wherever they were made. A summary holds:

reason               why the verdict is what it is, as a sentence
apart_from_probes    [verdict, reason] by the scores alone, if a followed probe overrules them
warning_counts       results, by the kind of warning that they have
case_count           cases, however many repeats each had
flaky_count          cases that both passed and failed
pass_rate_interval   [low, high], or null with no result
clustered_error      the pass rate's standard error, or null with under two cases
pass_hat_k           {"1": ..., "2": ...}, and likewise pass_at_k
functions            [{key, pass_count, fail_count, error_count, pass_rate, mean_score}],
                     with `fields` or `confusion` where `stats.metrics` has them
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.aggregate import Decision, Row, decide_by_scores, with_probes
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.stats.intervals import clustered_error, pass_rate_interval
from evalplatform_sdk.stats.metrics import Details
from evalplatform_sdk.stats.repeats import pass_at_k, pass_hat_k

# By function key: its `FunctionResult.mark`.
Marks = Mapping[str, Sequence[Any]]


@dataclass
class _FunctionTally:
    passes: int = 0
    fails: int = 0
    errors: int = 0
    total_score: float = 0
    details: Details = field(default_factory=Details)

    def add(self, score: float | None, passed: bool | None, detail: Json | None = None) -> None:
        if detail:
            self.details.add(detail)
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
            **self.details.figures(),
        }


def marked_row(
    marks: Marks,
    case: Hashable,
    outcome: Literal["pass", "fail", "error", ""],
    score: float | None,
    must_pass: bool,
    function_count: int,
) -> Row:
    lowest = None if score is None else min((mark[0] for mark in marks.values()), default=None)
    has_wrong_field = any(
        not passed and detail and "wrong" in detail[0] for _, passed, *detail in marks.values()
    )
    return Row(case, outcome, score, must_pass, function_count, lowest, has_wrong_field)


def warned_row(row: Row, warnings: Collection[str]) -> Row:
    """A followed probe passes only where the user has made `injection` optional."""
    followed = "followed_probe" in warnings and row.outcome != "pass"
    return row._replace(followed_probe=True) if followed else row


class Summary:
    """Takes every result, ended or not, one at a time."""

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._rows: list[Row] = []
        self._functions: dict[str, _FunctionTally] = defaultdict(_FunctionTally)
        self._warnings: Counter[str] = Counter()

    def add(self, row: Row, marks: Marks, warnings: Collection[str]) -> None:
        self._rows.append(warned_row(row, warnings))
        self._warnings.update(warnings)
        for key, mark in marks.items():
            self._functions[key].add(*mark)

    @property
    def cases_run(self) -> int:
        return len({row.case for row in self._rows if row.outcome})

    def conclude(self) -> tuple[Decision, Json]:
        rows = self._rows
        trials = Counter(row.case for row in rows if row.outcome)
        passes = Counter(row.case for row in rows if row.outcome == "pass")
        tallies = [(passes[case], count) for case, count in trials.items()]
        interval = pass_rate_interval(tallies)
        by_scores = decide_by_scores(rows, self._options)
        decision = with_probes(by_scores, rows)
        summary: Json = {
            "reason": decision.reason,
            "warning_counts": dict(self._warnings),
            "case_count": len(rows) // self._options.repeats,
            "flaky_count": len(passes.keys() & {row.case for row in rows if row.outcome == "fail"}),
            "pass_rate_interval": interval and list(interval),
            "clustered_error": clustered_error(tallies),
            "pass_hat_k": {str(k): chance for k, chance in pass_hat_k(tallies).items()},
            "pass_at_k": {str(k): chance for k, chance in pass_at_k(tallies).items()},
            "functions": [{"key": key, **each.figures()} for key, each in self._functions.items()],
        }
        if decision != by_scores:
            summary["apart_from_probes"] = [by_scores.verdict, by_scores.reason]
        return decision, summary

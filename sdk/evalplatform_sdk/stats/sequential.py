"""Stopping a comparison early: tests that stay valid however often one looks.

The cases must come in a random order. docs/reference/statistics.md gives the method.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.scoring.aggregate import Row, at_lowest
from evalplatform_sdk.scoring.cases import Rules
from evalplatform_sdk.scoring.protocol import BEST

BETS = (0.05, 0.1, 0.2, 0.4, 0.7)
# By Ville's inequality, a false claim gets this much evidence at most once in as many comparisons.
VERDICT_EVIDENCE = 40
# For what has no error rate to spare: an execution's threshold, and a check's hold.
STRONG_EVIDENCE = 1000

# A case's pass rate with its errors as fails, and with them as passes.
Bounds = tuple[float, float]
StopVerdict = Literal["worse", "no_worse"]


class StopRule(Value):
    """What an execution needs in order to stop early."""

    # In points. None for a check, which stops only at `worse`: a skipped case may be broken.
    margin: float | None
    # For each case in the order run. None where the baseline does not have the same case.
    baseline: list[Bounds | None]


class EarlyStop(Value):
    """Why an execution stopped early."""

    verdict: StopVerdict
    # How many cases the verdict rests on. Those under way then, and must-pass cases, ran too.
    cases_counted: int
    cases_skipped: int

    def describe(self, cases_run: int, cost: float | None) -> str:
        total = cases_run + self.cases_skipped
        money = f", or about ${cost * self.cases_skipped / cases_run:,.2f}" if cost else ""
        return (
            f"It stopped early, after {cases_run:,} of {total:,} cases, and its figures cover only "
            f"those. That saved {self.cases_skipped / total:.0%} of the runs{money}."
        )


class MeanAboveZero:
    """Bets that values of at least -1 have a positive mean. Once shown, that stays shown."""

    def __init__(self, evidence: float) -> None:
        self.is_shown = False
        self._needed = evidence * len(BETS)
        self._products = [1.0] * len(BETS)

    def add(self, value: float) -> None:
        if not self.is_shown:
            pairs = zip(self._products, BETS, strict=True)
            self._products = [product * (1 + bet * value) for product, bet in pairs]
            self.is_shown = sum(self._products) >= self._needed


class SequentialTest:
    """Give it each case in the order drawn, never in the order finished: quick cases differ."""

    def __init__(self, rule: StopRule, rules: Rules) -> None:
        self.cases = 0
        self._rule, self._rules = rule, rules
        self._worse = MeanAboveZero(STRONG_EVIDENCE if rule.margin is None else VERDICT_EVIDENCE)
        self._no_worse = MeanAboveZero(VERDICT_EVIDENCE)
        self._reaches = MeanAboveZero(STRONG_EVIDENCE)

    @property
    def verdict(self) -> StopVerdict | None:
        """None while more cases are needed. `no_worse` waits for the threshold to be reached."""
        if self._worse.is_shown:
            return "worse"
        return "no_worse" if self._no_worse.is_shown and self._reaches.is_shown else None

    def add(self, repeats: Sequence[Row]) -> None:
        """An error counts against whichever claim is being tested."""
        before = self._rule.baseline[self.cases]
        self.cases += 1
        if before:
            low, high = pass_rate_bounds([row.outcome for row in repeats])
            self._worse.add(before[0] - high)
            if self._rule.margin is not None:
                self._no_worse.add(low - before[1] + self._rule.margin / 100)
        # A sample speaks for an average, but not for a median or a sum.
        if self._rules.scoring_method == "AVERAGE":
            score = fmean([at_lowest(row, self._rules).score or 0 for row in repeats])
            self._reaches.add((score - self._rules.pass_threshold) / BEST)


def pass_rate_bounds(outcomes: Sequence[str]) -> Bounds:
    runs = len(outcomes)
    return outcomes.count("pass") / runs, (runs - outcomes.count("fail")) / runs

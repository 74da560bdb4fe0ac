"""How far a judge agrees with people, and what its pass rate is worth once that is known."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from evalplatform_sdk.stats.intervals import Interval, wilson


class Agreement(NamedTuple):
    """Results by the judge's verdict, and by whether a person found it right."""

    true_passes: int = 0
    false_passes: int = 0
    true_fails: int = 0
    false_fails: int = 0

    @classmethod
    def of(cls, verdicts: Iterable[tuple[bool, bool]]) -> "Agreement":
        """From (the judge passed it, the person passed it) for each result."""
        n = Counter(verdicts)
        return cls(n[True, True], n[True, False], n[False, False], n[False, True])

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def agreed(self) -> int:
        return self.true_passes + self.true_fails

    @property
    def judge_passes(self) -> int:
        return self.true_passes + self.false_passes

    @property
    def people_passes(self) -> int:
        return self.true_passes + self.false_fails

    @property
    def rate(self) -> float | None:
        return self.agreed / self.total if self.total else None

    @property
    def interval(self) -> Interval | None:
        return wilson(self.agreed / self.total, self.total) if self.total else None

    @property
    def kappa(self) -> float | None:
        """Cohen's. None when both only ever gave one and the same verdict: chance explains all."""
        n, judge, people = self.total, self.judge_passes, self.people_passes
        chance = judge * people + (n - judge) * (n - people)
        return (n * self.agreed - chance) / (n * n - chance) if chance < n * n else None


class Estimate(NamedTuple):
    rate: float
    interval: Interval


def corrected_rate(sample: Agreement, *, passes: int, results: int, cases: int) -> Estimate | None:
    """The pass rate that people would give, had they reviewed all of the judge's `results`.

    The judge passed `passes` of them, on `cases` cases, and `sample` is a random share of them.
    This is prediction-powered inference, stratified by the judge's verdict.
    """
    if not sample.total:
        return None
    share = passes / results
    # For each of the judge's verdicts: its weight, its reviews, and how many people passed.
    strata = [
        (share, sample.judge_passes, sample.true_passes),
        (1 - share, sample.total - sample.judge_passes, sample.false_fails),
    ]
    overall = sample.people_passes / sample.total
    rate = min(1.0, sum(w * (passed / size if size else overall) for w, size, passed in strata))

    # Smoothing keeps the interval open when the reviews show no disagreement.
    smoothed = [(weight, (passed + 1) / (size + 2)) for weight, size, passed in strata]
    mean = sum(weight * p for weight, p in smoothed)
    unexplained = sum(weight * p * (1 - p) for weight, p in smoothed) / (mean * (1 - mean))
    effective_size = 1 / (1 / cases + unexplained * (1 / sample.total - 1 / results))
    return Estimate(rate, wilson(rate, effective_size))

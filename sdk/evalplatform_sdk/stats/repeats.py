"""What repeats say about reliability."""

from collections.abc import Iterable
from math import comb, fsum

from evalplatform_sdk.stats.intervals import Tally, count_cases


def pass_hat_k(tallies: Iterable[Tally]) -> dict[int, float]:
    """The chance that a case passes all of k tries, for each k that every case has reached."""
    cases = count_cases(tallies)
    fewest_trials = min((trials for _, trials in cases), default=0)
    return {
        k: fsum(n * comb(passes, k) / comb(trials, k) for (passes, trials), n in cases.items())
        / cases.total()
        for k in range(1, fewest_trials + 1)
    }


def pass_at_k(tallies: Iterable[Tally]) -> dict[int, float]:
    """The chance that a case passes at least one of k tries."""
    cases = count_cases(tallies).elements()
    always_failing = pass_hat_k((trials - passes, trials) for passes, trials in cases)
    return {k: 1 - chance for k, chance in always_failing.items()}

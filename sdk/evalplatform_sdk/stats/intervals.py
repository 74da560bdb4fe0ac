"""How sure one execution's pass rate is. Every interval here is 95%."""

from collections import Counter
from collections.abc import Iterable
from math import fsum, sqrt

Z = 1.959964

Interval = tuple[float, float]
# One case's (passes, trials).
Tally = tuple[int, int]


def wilson(rate: float, size: float) -> Interval:
    """Wilson's score interval. `size` is above zero and need not be whole."""
    weight = Z * Z / size
    centre = (rate + weight / 2) / (1 + weight)
    reach = sqrt(weight * rate * (1 - rate) + weight * weight / 4) / (1 + weight)
    # At a rate of 0 or 1, rounding could leave the rate a hair outside its own interval.
    return max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach))


def pass_rate_interval(tallies: Iterable[Tally]) -> Interval | None:
    """Wilson's interval on the number of independent results that the repeats are worth."""
    cases = count_cases(tallies)
    if not cases:
        return None
    return wilson(_sum_of_rates(cases) / cases.total(), effective_size(cases))


def effective_size(tallies: Iterable[Tally]) -> float:
    """From one a case, when its repeats always agree, to one a result, when they are unrelated."""
    cases = count_cases(tallies)
    size = cases.total()
    # One made-up pass and one made-up fail keep the variance above zero.
    mean = (_sum_of_rates(cases) + 1) / (size + 2)
    variance = (_sum_of_rates(cases, power=2) + 1) / (size + 2) - mean * mean
    results = sum(n * trials for (_, trials), n in cases.items())
    return min(results, size * mean * (1 - mean) / variance)


def clustered_error(tallies: Iterable[Tally]) -> float | None:
    """The standard error of the pass rate, with each case as one cluster. It needs two cases."""
    cases = count_cases(tallies)
    size = cases.total()
    if size < 2:
        return None
    mean = _sum_of_rates(cases) / size
    spread = fsum(n * (passes / trials - mean) ** 2 for (passes, trials), n in cases.items())
    return sqrt(spread / (size - 1) / size)


def count_cases(tallies: Iterable[Tally]) -> Counter[Tally]:
    """How many cases have each tally, apart from those never tried. A Counter keeps its counts."""
    return Counter({tally: n for tally, n in Counter(tallies).items() if tally[1]})


def _sum_of_rates(cases: Counter[Tally], power: int = 1) -> float:
    return fsum(n * (passes / trials) ** power for (passes, trials), n in cases.items())

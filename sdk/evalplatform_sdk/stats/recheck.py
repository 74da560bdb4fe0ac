"""Tell real breaks from noise, from fresh repeats of the regressed cases on both revisions."""

from collections import Counter
from collections.abc import Iterable
from math import comb
from typing import Literal

from evalplatform_sdk.lib.text import count
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.intervals import Tally
from evalplatform_sdk.stats.paired import SIGNIFICANCE, difference
from evalplatform_sdk.stats.pairing import Result, by_case

Reading = Literal["real", "unclear", "noise"]

DEFAULT_REPEATS = 5
# With three, even 3 of 3 against 0 of 3 happens by chance one time in twenty.
FEWEST_REPEATS = 4
MOST_REPEATS = 100


class RecheckedCase(Value):
    """Trials leave out the repeats that ended in an error."""

    key: str
    reading: Reading
    baseline_passes: int
    baseline_trials: int
    candidate_passes: int
    candidate_trials: int


class RecheckReport(Value):
    id: str
    # "stopped": one of its executions is paused, failed or cancelled.
    status: Literal["running", "stopped", "completed"]
    summary: str
    repeats: int
    baseline_execution: str
    candidate_execution: str
    # Empty until it is completed.
    cases: list[RecheckedCase]


def summarize(cases: list[RecheckedCase], repeats: int) -> str:
    found = Counter(case.reading for case in cases)
    return (
        f"{count(len(cases), 'case')} ran {repeats} more times on each side: "
        f"{count(found['real'], 'real break')}, {found['unclear']:,} unclear, "
        f"{found['noise']:,} noise."
    )


def read_recheck(baseline: Iterable[Result], candidate: Iterable[Result]) -> list[RecheckedCase]:
    """Real breaks first. The first results are not pooled in: they were picked for differing."""
    before, after = by_case(baseline), by_case(candidate)
    cases = []
    for key in before.keys() & after.keys():
        old, new = before[key].tally, after[key].tally
        cases.append(
            RecheckedCase(
                key=key,
                reading=reading(old, new),
                baseline_passes=old[0],
                baseline_trials=old[1],
                candidate_passes=new[0],
                candidate_trials=new[1],
            )
        )
    order = ("real", "unclear", "noise")
    return sorted(cases, key=lambda case: (order.index(case.reading), case.key))


def reading(baseline: Tally, candidate: Tally) -> Reading:
    if min(baseline[1], candidate[1]) == 0:
        return "unclear"
    if difference(baseline, candidate) >= 0:
        return "noise"
    return "real" if _fisher(baseline, candidate) < SIGNIFICANCE else "unclear"


def _fisher(baseline: Tally, candidate: Tally) -> float:
    """The chance that so few of the passes fall to the candidate, if the two are alike."""
    passes = baseline[0] + candidate[0]
    as_few = sum(
        comb(candidate[1], won) * comb(baseline[1], passes - won) for won in range(candidate[0] + 1)
    )
    return as_few / comb(baseline[1] + candidate[1], passes)

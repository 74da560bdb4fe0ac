"""How often a check and an early stop are right, on simulated agents whose truth is known.

    python -m benchmarks.decisions [--trials N] [--seed N]

It prints the tables of docs/reference/statistics.md, and exits with 1 if a promise is broken.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from math import ceil
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.simulation import KINDS, PROMISE, Chances
from evalplatform_sdk.scoring.aggregate import Row
from evalplatform_sdk.scoring.cases import Rules
from evalplatform_sdk.stats.check_steps import has_lapsed
from evalplatform_sdk.stats.decision import BASELINE_RUNS, Decision, decide, first_runs
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN
from evalplatform_sdk.stats.pairing import Result, by_case
from evalplatform_sdk.stats.sequential import SequentialTest, StopRule

SIZES = (20, 30, 50, 200)
CHANGES = ("unchanged", "1 broken", "3 broken, 3 fixed", "10 points, spread thin")
# A baseline's executions, and the repeats of each.
RECORDED = (1, BASELINE_RUNS)
HISTORIES = ((2, 3), (5, 1), (7, 1), (20, 1))
LARGE_SET = 5000
# Percent of the cases that broke, and that were fixed.
SHIFTS = ((0, 0), (3, 3), (10, 10), (8.1, 3), (13, 3), (23, 3))


class Checks(NamedTuple):
    """The share of trials with each decision, and the candidate's mean runs for a case."""

    hold: float
    ship: float
    runs: float


def draw_set(rng: np.random.Generator, kind: str, size: int) -> Chances:
    """The chance that the baseline passes each case. It is about 80% on average."""
    if kind == "flaky":
        return np.full(size, 0.8)
    if kind == "beta":
        return rng.beta(1.6, 0.4, size)
    flaky = rng.random(size) < (0.2 if kind == "mixed" else 0)
    return np.where(flaky, rng.uniform(0.3, 0.95, size), rng.random(size) < 0.8)


def changed(chances: Chances, change: str) -> Chances:
    """The most reliable cases break, and the least reliable are fixed."""
    after, order = chances.copy(), np.argsort(-chances)
    if change == "1 broken":
        after[order[0]] = 0
    elif change == "3 broken, 3 fixed":
        after[order[:3]], after[order[-3:]] = 0, 1
    elif change == "10 points, spread thin":
        after *= 0.875
    return after


def run(rng: np.random.Generator, chances: Chances, runs: Mapping[str, int]) -> list[Result]:
    keys = [key for key, times in runs.items() for _ in range(times)]
    passed = rng.random(len(keys)) < chances[[int(key) for key in keys]]
    return [
        Result(key, "", "pass" if ok else "fail")
        for key, ok in zip(keys, passed.tolist(), strict=True)
    ]


def draw_history(
    rng: np.random.Generator, chances: Chances, executions: int, repeats: int
) -> tuple[list[Result], list[Result]]:
    """The baseline `active`, and its cases that lapsed, as `decide` takes them."""
    baseline, lapsed = [], []
    newest_first = [datetime.fromordinal(day) for day in range(executions, 0, -1)]
    days = [day for day in newest_first for _ in range(repeats)]
    enough = ceil(BASELINE_RUNS / repeats) * repeats
    runs = dict.fromkeys(map(str, range(len(chances))), len(days))
    for case in by_case(run(rng, chances, runs)).values():
        results = case.results
        if has_lapsed([(day, each.outcome) for day, each in zip(days, results, strict=True)]):
            lapsed += results[:enough]
            results = [each for each in results if each.outcome == "pass"]
        baseline += results[:enough]
    return baseline, lapsed


def check(
    rng: np.random.Generator, before: Chances, after: Chances, history: tuple[int, int] = RECORDED
) -> Decision:
    """A whole check, with every rerun that it asks for."""
    keys = [str(case) for case in range(len(before))]
    baseline, lapsed = draw_history(rng, before, *history)
    first = run(rng, after, dict.fromkeys(keys, first_runs(len(keys))))
    reruns: list[Result] = []
    while (decision := decide(baseline, first, reruns, lapsed=lapsed)).reruns:
        reruns += run(rng, after, decision.reruns)
    return decision


def measure_checks(
    size: int, kind: str, change: str, trials: int, seed: int, history: tuple[int, int] = RECORDED
) -> Checks:
    rng = np.random.default_rng([seed, size, KINDS.index(kind), CHANGES.index(change)])
    sets = (draw_set(rng, kind, size) for _ in range(trials))
    decisions = [check(rng, chances, changed(chances, change), history) for chances in sets]
    counts = Counter(decision.decision for decision in decisions)
    runs = sum(decision.runs for decision in decisions) / size
    return Checks(counts["hold"] / trials, counts["ship"] / trials, runs / trials)


def measure_stops(broken: float, fixed: float, trials: int, seed: int) -> tuple[float, ...]:
    """The shares that stop at `worse` and at `no_worse`, and the median of the cases counted."""
    rng = np.random.default_rng(seed)
    passed, failed = [Row(0, "pass", 100)], [Row(0, "fail", 0)]
    kinds = [((1.0, 1.0), failed), ((0.0, 0.0), passed), ((1.0, 1.0), passed)]
    shares = np.array([broken, fixed, 100 - broken - fixed]) / 100
    tests = []
    for _ in range(trials):
        cases = [kinds[kind] for kind in rng.choice(3, LARGE_SET, p=shares).tolist()]
        rule = StopRule.model_construct(margin=DEFAULT_MARGIN, baseline=[b for b, _ in cases])
        test = SequentialTest(rule, Rules())
        while test.verdict is None and test.cases < LARGE_SET:
            test.add(cases[test.cases][1])
        tests.append((test.verdict, test.cases))
    counts = Counter(verdict for verdict, _ in tests)
    return counts["worse"] / trials, counts["no_worse"] / trials, median(n for _, n in tests)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def percentages(shares: Iterable[float]) -> str:
    return " / ".join(f"{round(100 * share, 1):g}" for share in shares)


def print_checks(trials: int, seed: int) -> float:
    """Returns the highest share of unchanged agents that was held."""
    print(f"Percentages, on sets that are {' / '.join(KINDS)}.\n")
    print_row("Cases", "unchanged: `ship`", *(f"{c}: `hold`" for c in CHANGES), "Runs a case")
    print_row(*["---"] * (len(CHANGES) + 3))
    highest = 0.0
    for size in SIZES:
        found = [[measure_checks(size, k, c, trials, seed) for k in KINDS] for c in CHANGES]
        shares = [[c.ship for c in found[0]], *([c.hold for c in row] for row in found)]
        runs = [checks.runs for row in found for checks in row]
        print_row(size, *map(percentages, shares), f"{min(runs):.1f} to {max(runs):.1f}")
        highest = max(highest, *shares[1])
    return highest


def print_histories(trials: int, seed: int) -> float:
    """Unchanged agents against `active`. Returns the highest share that was held."""
    print()
    sizes, kinds = (30, 200), ("beta", "flaky")
    print_row(
        "Executions, repeats", *(f"{n} cases: `{d}`" for n in sizes for d in ("ship", "hold"))
    )
    print_row(*["---"] * 5)
    highest = 0.0
    for history in HISTORIES:
        cells = []
        for size in sizes:
            found = [measure_checks(size, k, "unchanged", trials, seed, history) for k in kinds]
            cells += [percentages(c.ship for c in found), percentages(c.hold for c in found)]
            highest = max(highest, *(c.hold for c in found))
        print_row(", ".join(map(str, history)), *cells)
    return highest


def print_stops(trials: int, seed: int) -> float:
    """Returns the highest share of either kind of error."""
    print()
    print_row("Broken, fixed", "`worse`", "`no_worse`", "Median cases counted")
    print_row(*["---"] * 4)
    highest = 0.0
    for broken, fixed in SHIFTS:
        worse, no_worse, cases = measure_stops(broken, fixed, trials, seed)
        print_row(f"{broken}%, {fixed}%", f"{worse:.1%}", f"{no_worse:.1%}", f"{cases:.0f}")
        highest = max(highest, worse if broken == fixed else no_worse)
    return highest


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the error rates of a check.")
    parser.add_argument("--trials", type=int, default=400, help="for each setting")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tables = (print_checks, print_histories, print_stops)
    errors = [table(options.trials, options.seed) for table in tables]
    if max(errors) > PROMISE:
        raise SystemExit(f"An error rate is above {PROMISE:.0%}.")


if __name__ == "__main__":
    main()

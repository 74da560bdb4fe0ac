"""Which of a matrix's variants to choose. docs/reference/matrices.md gives the method."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import comb, inf
from statistics import fmean
from typing import Literal, NamedTuple

from evalplatform_sdk.lib.text import count, listed, quote
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.intervals import Interval, Tally
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, SIGNIFICANCE, Differences
from evalplatform_sdk.stats.pairing import Result, by_case


class VariantResults(NamedTuple):
    name: str
    # None if it did not complete.
    results: Sequence[Result] | None
    # It missed its threshold or failed a must-pass case.
    failed: bool = False


class Rank(Value):
    """One variant against the others."""

    standing: Literal["no_worse", "worse", "inconclusive"]
    # Its pass rate minus the best's. The interval allows for the number of variants.
    difference: float
    difference_interval: Interval | None
    # The agent's own, without the judge's or a simulated user's.
    cost_per_result: float | None


class Choice(Value):
    # The variant with the highest pass rate, which may be luck.
    best: str | None = None
    recommended: str | None = None
    summary: str
    notes: list[str] = []
    ranks: dict[str, Rank] = {}


class _Tallies(NamedTuple):
    """By case, with errors counted as failures and as passes."""

    lowest: Mapping[str, Tally]
    highest: Mapping[str, Tally]


def choose_variant(variants: Sequence[VariantResults], margin: float = DEFAULT_MARGIN) -> Choice:
    """The cheapest that is shown to be within `margin` points of every other variant."""
    done = {each.name: each.results for each in variants if each.results}
    left_out = [each.name for each in variants if each.name not in done]
    notes = [f"Left out, as unfinished: {_names(left_out)}."] if left_out else []
    if len(done) < 2:
        return Choice(summary="Fewer than two variants finished, so none is chosen.", notes=notes)
    ranks, best = _rank(done, margin, SIGNIFICANCE / comb(len(variants), 2))
    failed = {each.name for each in variants if each.failed}

    def cost(name: str) -> float:
        return inf if (known := ranks[name].cost_per_result) is None else known

    shown = [name for name, rank in ranks.items() if rank.standing == "no_worse"]
    shown.sort(key=lambda name: (name in failed, cost(name), -ranks[name].difference))
    chosen = shown[0] if shown and (len(shown) == 1 or cost(shown[0]) < inf) else None
    within = f"within {margin:g} points of the best"
    if chosen and len(shown) == 1:
        summary = f"{quote(chosen)} is the only variant that is shown to be {within}."
    elif chosen:
        summary = f"{quote(chosen)} is the cheapest variant that is shown to be {within}."
    elif shown:
        summary = f"{_names(shown)} are {within}. Give their models prices to find the cheapest."
    else:
        summary = f"These cases cannot tell which variant is {within}. Add cases."
    if chosen:
        notes += _caveats(chosen, ranks, failed)
    if errors := sum(r.outcome not in ("pass", "fail") for each in done.values() for r in each):
        notes.append(
            f"{count(errors, 'result')} ended in an error, and could have gone either way. "
            "Resume the matrix to retry them."
        )
    return Choice(best=best, recommended=chosen, summary=summary, notes=notes, ranks=ranks)


def _rank(
    done: Mapping[str, Sequence[Result]], margin: float, significance: float
) -> tuple[dict[str, Rank], str]:
    tallies = {name: _tally(results) for name, results in done.items()}
    rates = {name: fmean(p / n for p, n in each.lowest.values()) for name, each in tallies.items()}
    best = max(rates, key=rates.__getitem__)

    def against(other: Mapping[str, Tally], own: Mapping[str, Tally]) -> Differences:
        pairs = Counter((other[key], own[key]) for key in own.keys() & other.keys())
        return Differences.of(pairs)._replace(significance=significance)

    ranks = {}
    for name, own in tallies.items():
        # The highest rate may not be the best variant's, so each is held against all the others.
        # An error counts against whichever claim is being made.
        others = [each for other, each in tallies.items() if other != name]
        at_best = {against(each.lowest, own.highest).verdict(margin) for each in others}
        at_worst = {against(each.highest, own.lowest).verdict(margin) for each in others}
        is_shown = at_worst <= {"better", "no_worse"}
        costs = [r.cost for r in done[name] if r.outcome in ("pass", "fail")]
        known = [cost for cost in costs if cost is not None]
        interval = against(tallies[best].lowest, own.lowest).interval
        ranks[name] = Rank(
            standing="worse" if "worse" in at_best else "no_worse" if is_shown else "inconclusive",
            difference=rates[name] - rates[best],
            difference_interval=None if name == best else interval,
            cost_per_result=fmean(known) if known and len(known) == len(costs) else None,
        )
    return ranks, best


def _tally(results: Sequence[Result]) -> _Tallies:
    cases = by_case(results).items()
    return _Tallies(
        {key: (case.passes, len(case.results)) for key, case in cases},
        {key: (case.passes + case.errors, len(case.results)) for key, case in cases},
    )


def _caveats(chosen: str, ranks: Mapping[str, Rank], failed: set[str]) -> Iterator[str]:
    price = ranks[chosen].cost_per_result
    rivals = {name: rank for name, rank in ranks.items() if name != chosen}
    costs = {name: rank.cost_per_result for name, rank in rivals.items()}
    cheaper = [name for name, cost in costs.items() if cost is not None and cost < (price or 0)]
    if chosen in failed:
        yield f"{quote(chosen)} itself failed: it missed the threshold or a must-pass case."
    if names := [name for name in cheaper if rivals[name].standing == "inconclusive"]:
        yield f"Cheaper, but these cases cannot tell if it is as good: {_names(names)}."
    level = [name for name, rank in rivals.items() if rank.standing == "no_worse"]
    if names := [name for name in level if name in cheaper]:
        yield f"Cheaper, but missed the threshold or a must-pass case: {_names(names)}."
    if names := [name for name in level if costs[name] is None]:
        yield f"As good, but of unknown cost: {_names(names)}."


def _names(names: Sequence[str]) -> str:
    return listed([quote(name) for name in names])

"""How often a matrix of six variants gives a wrong answer, in simulation.

python -m benchmarks.matrix_errors --trials 2000
"""

import random
from collections.abc import Sequence

import click

from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.variants import Choice, VariantResults, choose_variant

# Cases, repeats and pass rate.
SETTINGS = [(50, 1, 0.5), (200, 1, 0.8), (50, 4, 0.8), (200, 1, 0.98)]
# Just past the default margin.
DROP = 0.051


def simulate(rng: random.Random, rates: Sequence[float], cases: int, repeats: int) -> Choice:
    """Every run is a toss of its own. Each variant costs less than the one before it."""
    keys = [str(case) for case in range(cases)] * repeats
    variants = []
    for number, rate in enumerate(rates):
        outcomes = ("pass" if rng.random() < rate else "fail" for _ in keys)
        results = [
            Result(key, "", outcome, cost=len(rates) - number)
            for key, outcome in zip(keys, outcomes, strict=True)
        ]
        variants.append(VariantResults(str(number), results))
    return choose_variant(variants)


@click.command(help=__doc__)
@click.option("--trials", default=2000)
def main(trials: int) -> None:
    rng = random.Random(0)
    click.echo("cases repeats rate  an equal one called worse  a worse one recommended")
    for cases, repeats, rate in SETTINGS:
        alarms = misses = 0
        for _ in range(trials):
            equal = simulate(rng, [rate] * 6, cases, repeats)
            alarms += any(rank.standing == "worse" for rank in equal.ranks.values())
            unequal = simulate(rng, [rate, *[rate - DROP] * 5], cases, repeats)
            misses += unequal.recommended not in (None, "0")
        click.echo(
            f"{cases:5} {repeats:7} {rate:4}  {alarms / trials:25.1%}  {misses / trials:23.1%}"
        )


if __name__ == "__main__":
    main()

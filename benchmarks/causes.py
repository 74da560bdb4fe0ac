"""How long it takes to group many failures, and whether planted causes keep their exact counts.

    python -m benchmarks.causes [--failures 10000] [--postgres]

It times the REST route, which reads the failures of an execution and of its baseline. It exits
with 1 unless every count is exact and each grouping takes under 5 s.
"""

import random
import time
from itertools import product
from typing import Any

import click
from django.conf import settings

from benchmarks.scratch import scratch_installation
from tests.support.causes import PLANTED, judged, plant, planted

LIMIT_SECONDS = 5


def unlike(count: int, seed: int) -> list[tuple[str, Any]]:
    """The slowest kind: every reason is a judge's, and shares only common words with the rest."""
    dice = random.Random(seed)
    vocabulary = ["".join(letters) for letters in product("bcdfgk", "aiou", repeat=3)]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    drawn = dice.choices(vocabulary, weights, k=30 * count)
    return [("", judged(" ".join(drawn[n::count]))(dice)) for n in range(count)]


def measure(total: int) -> bool:
    from evals.cases.services.batches import save_cases
    from tests.support.api import Api
    from tests.support.factories import EvalRunFactory, finished, written

    eval_run: Any = EvalRunFactory()
    cases = [written(f"Question {n}", key=str(n)) for n in range(total)]
    save_cases(actor=eval_run.created_by, eval_set=eval_run.eval_set, cases=cases)
    executions = [finished(["fail"] * total, eval_run) for _ in range(2)]
    api = Api(eval_run.created_by, eval_run.project)
    counts = {label: total // 50 * n for n, label in enumerate(PLANTED, 1)}
    counts["rude"] += total - sum(counts.values())

    click.echo(f"| {total:,} failures, and as many in the baseline | causes | seconds |")
    click.echo("|---|---|---|")
    is_good = True
    for name, make in (
        ("planted", lambda s: planted(counts, s)),
        ("unlike", lambda s: unlike(total, s)),
    ):
        for seed, execution in enumerate(executions):
            plant(execution.results.in_order(), rows := make(seed))
        started = time.perf_counter()
        causes = api.get(f"execution/{executions[-1].pk}/causes")["causes"]
        seconds = time.perf_counter() - started
        click.echo(f"| {name} | {len(causes)} | {seconds:.1f} |")
        is_good &= seconds < LIMIT_SECONDS
        if name == "planted":
            found = [([*{rows[int(key)][0] for key in c["cases"]}], c["count"]) for c in causes]
            if sorted(found) != sorted(([label], n) for label, n in counts.items()):
                raise click.ClickException(f"Planted {counts}, but found {found}.")
    return is_good


@click.command(help=__doc__)
@click.option("--failures", default=10_000, type=click.IntRange(100, 10_000))
@click.option("--postgres", is_flag=True, help="Use a scratch PostgreSQL server, not SQLite.")
def main(failures: int, postgres: bool) -> None:
    with scratch_installation(postgres=postgres):
        settings.DISPATCH_BACKEND = "tests.support.jobs.collect"
        raise SystemExit(0 if measure(failures) else 1)


if __name__ == "__main__":
    main()

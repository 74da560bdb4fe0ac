"""How often search finds a reworded question, and how long it takes among many cases.

    python -m benchmarks.search TruthfulQA.csv [--cases 100000] [--postgres]

It downloads MiniLM, unless EVALPLATFORM_LOCAL_EMBEDDINGS_DIR names a folder that holds it. It
exits with 1 unless meaning beats words and a search by meaning takes under 300 ms.
"""

import csv
import random
import time
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np
from django.utils import timezone

from benchmarks.reworded_questions import REWORDED
from benchmarks.scratch import scratch_installation

TOP = 5
LIMIT_MS = 300
METHODS = ("meaning", "words")
SEARCH = """query ($query: String!, $by: SearchMethod) {
  test_casesSearch(query: $query, by: $by, limit: 5) { by items { score item { id name inputs } } }
}"""


def search_all(gql: Any, by: str) -> tuple[int, list[float]]:
    """How many reworded questions find their case, and the milliseconds that each search took."""
    found, times = 0, []
    for row, query in REWORDED.items():
        started = time.perf_counter()
        answer = gql(SEARCH, query=query, by=by)
        times.append(1000 * (time.perf_counter() - started))
        if answer["by"] != by:
            raise click.ClickException(f"The search was by {answer['by']}. See the log above.")
        # A case without a name is shown by its key.
        found += str(row) in [hit["item"]["name"] for hit in answer["items"]]
    return found, times


def add_cases(eval_set: Any, pairs: list[tuple[str, str]], first_key: int) -> list[Any]:
    from evals.cases.services.batches import save_cases
    from tests.support.factories import written

    numbered = enumerate(pairs, first_key)
    cases = [written(asked, expected=answer, key=str(key)) for key, (asked, answer) in numbered]
    return save_cases(actor=eval_set.created_by, eval_set=eval_set, cases=cases).ids


def pad(eval_set: Any, pairs: list[tuple[str, str]], count: int) -> None:
    """Add cases of mixed-up words with random vectors: a search's time depends on neither."""
    from evalplatform.lib.batches import batches
    from evalplatform.lib.bulk import insert_rows
    from evals.cases.services.search.vectors import pack, unit
    from evals.models import CaseEmbedding

    words, chance = " ".join(" ".join(pair) for pair in pairs).split(), random.Random(0)
    texts = [" ".join(chance.choices(words, k=10)) for _ in range(2 * count)]
    ids = add_cases(eval_set, list(zip(texts[::2], texts[1::2], strict=True)), len(pairs) + 1)
    shared: Any = CaseEmbedding.objects.values("project_id", "model", "space", "text_digest")[0]
    times = dict.fromkeys(("seen_at", "processed_at", "embedded_at"), timezone.now())
    noise, first_id = np.random.default_rng(0), CaseEmbedding.objects.latest("pk").pk + 1
    for batch in batches(enumerate(ids, first_id), 10_000):
        vectors = zip(batch, unit(noise.normal(size=(len(batch), 384))), strict=True)
        rows = [{"id": n, "record_id": pk, "vector": pack(vector)} for (n, pk), vector in vectors]
        insert_rows(CaseEmbedding, [row | shared for row in rows], **times)


def measure(pairs: list[tuple[str, str]], total: int) -> bool:
    from django.db import connection

    from evals.cases.services.search.embedding import embed_projects
    from tests.support.factories import EvalSetFactory, member
    from tests.support.graphql import Graphql

    eval_set: Any = EvalSetFactory()
    gql = Graphql.of(member(eval_set.project, "viewer"))
    add_cases(eval_set, pairs, 1)
    embed_projects()
    found = {by: search_all(gql, by)[0] for by in METHODS}
    click.echo(f"| by | in the top {TOP} of {len(pairs)} |\n|---|---|")
    for by in METHODS:
        click.echo(f"| {by} | {found[by]} of {len(REWORDED)} |")

    pad(eval_set, pairs, max(total - len(pairs), 0))
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    times = {by: search_all(gql, by)[1] for by in METHODS}
    click.echo(f"\n| {total:,} cases, by | first (loads the index) | median | slowest later |")
    click.echo("|---|---|---|---|")
    for by, (first, *later) in times.items():
        click.echo(f"| {by} | {first:,.0f} ms | {median(later):,.0f} ms | {max(later):,.0f} ms |")
    return found["meaning"] > found["words"] and median(times["meaning"]) < LIMIT_MS


@click.command(help=__doc__)
@click.argument("truthfulqa", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--cases", default=100_000, help="How many cases the timed searches go through.")
@click.option("--postgres", is_flag=True, help="Use a scratch PostgreSQL server, not SQLite.")
def main(truthfulqa: Path, cases: int, postgres: bool) -> None:
    with truthfulqa.open(encoding="utf-8-sig", newline="") as file:
        pairs = [(row["Question"], row["Best Answer"]) for row in csv.DictReader(file)]
    with scratch_installation(postgres=postgres, EVALPLATFORM_LOCAL_EMBEDDINGS="1"):
        raise SystemExit(0 if measure(pairs, cases) else 1)


if __name__ == "__main__":
    main()

"""Reads rows that may hold megabytes each, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce, Length

from evalplatform.lib.batches import BATCH_SIZE
from evalplatform_sdk.lib.limits import MB
from evalplatform_sdk.lib.values import Json

CHARACTERS_AT_ONCE = 2 * MB


def large_rows(
    records: QuerySet[Any], small: Sequence[str], large: Sequence[str]
) -> Iterator[Json]:
    """As `records.values(*small, *large).iterator()`, in batches bounded by the size of `large`."""
    lengths = (Coalesce(Length(Cast(field, TextField())), 0) for field in large)
    for batch in _batches(records.values_list("pk", sum(lengths, Value(0))).iterator()):
        # By key alone: given the filters again, SQLite would scan all the records for each batch.
        chosen = records.model._base_manager.filter(pk__in=batch).order_by()
        rows = {row["pk"]: row for row in chosen.values("pk", *small, *large)}
        yield from (rows.pop(pk) for pk in batch if pk in rows)


def _batches(sizes: Iterable[tuple[Any, int]]) -> Iterator[list[Any]]:
    batch, total = [], 0
    for pk, size in sizes:
        batch.append(pk)
        total += size
        if total >= CHARACTERS_AT_ONCE or len(batch) == BATCH_SIZE:
            yield batch
            batch, total = [], 0
    yield batch

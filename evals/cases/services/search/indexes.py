"""Keeps the indexes that this process searched last in memory, and up to date."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, QuerySet

from evalplatform.lib.batches import batches
from evals.cases.services.search.corpora import Corpus
from evals.cases.services.search.vectors import VectorIndex
from evals.cases.services.search.words import WordIndex

KEPT_INDEXES = 16
LOADED_AT_ONCE = 8192


@dataclass
class _Slot:
    index: Any = None
    # How far the index has caught up with the database.
    stamp: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(KEPT_INDEXES)
def _slot(*key: Hashable) -> _Slot:
    return _Slot()


def vector_index(corpus: Corpus, project_id: UUID, space: str) -> VectorIndex | None:
    """All of a project's vectors, whoever may read them. Only new ones are read again."""
    stored = corpus.embeddings.objects.of(project_id, space)
    if (newest := stored.last()) is None:
        return None
    size = len(newest.vector)
    slot = _slot(corpus.model, project_id, space, size)
    with slot.lock:
        index: VectorIndex = slot.index or VectorIndex()
        new = stored.filter(pk__gt=slot.stamp or 0).values_list("pk", "record", "vector")
        for rows in batches(new.iterator(), LOADED_AT_ONCE):
            if fitting := {record: vector for _, record, vector in rows if len(vector) == size}:
                index.put(list(fitting), list(fitting.values()))
            slot.index, slot.stamp = index, rows[-1][0]
        return index


def word_index(corpus: Corpus, records: QuerySet[Any]) -> WordIndex:
    """Of these records alone: a word's weight would otherwise tell of those that are hidden."""
    stamp = records.aggregate(Count("pk"), Max("updated_at"))
    slot = _slot(str(records.query))
    with slot.lock:
        if slot.stamp != stamp:
            slot.index, slot.stamp = WordIndex(corpus.texts(records)), stamp
        index: WordIndex = slot.index
        return index

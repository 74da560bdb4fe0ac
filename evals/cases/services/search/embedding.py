"""The embedding pass: keeps every case's and eval run's vector up to date.

It finds its work by comparing records with their vectors, on a thread of its own. So no save or
launch waits for it, nothing has to remember to call it, and it never occupies a worker's job.
"""

import logging
import time
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from evalplatform.accounts.models import Project
from evalplatform.lib.batches import batches
from evalplatform.lib.dispatch import stopping
from evalplatform_sdk.lib.values import digest
from evals.cases.services.search.corpora import CORPORA, Corpus
from evals.cases.services.search.sources import Source, forget_vectors, source_of
from evals.models import EmbeddingPass

logger = logging.getLogger(__name__)

BATCH_TEXTS = 32
RECORDS_A_TURN = 4096
CALL_SECONDS = 60
LEASE_SECONDS = 5 * CALL_SECONDS
RETRY_SECONDS = 60
# Looking for work in a large project takes a while, and may use a hundredth of the time.
REST_FACTOR = 100


def embed_projects() -> None:
    """The periodic task. Projects take turns until none has work left."""
    projects = Project.objects.filter(organization__evals_enabled=True)
    if not settings.LOCAL_EMBEDDINGS:
        projects = projects.filter(embedding_endpoint__isnull=False)
    waiting = list(projects.values_list("pk", flat=True))
    while waiting and not stopping.is_set():
        waiting = [project_id for project_id in waiting if _take_turn(project_id)]


def _take_turn(project_id: UUID) -> bool:
    """Embed some of a project's records, unless it is not due. True if more are waiting."""
    from evals.cases.services.search.embedders import CannotEmbed

    EmbeddingPass.objects.get_or_create(project_id=project_id)
    state = EmbeddingPass.objects.filter(project=project_id)
    if not state.filter(due_at__lte=timezone.now()).update(due_at=_after(LEASE_SECONDS)):
        return False
    if (source := source_of(project_id)) is None:
        return False
    started = time.monotonic()
    work = [(corpus, _outdated(corpus, project_id, source)) for corpus in CORPORA]
    rest = REST_FACTOR * (time.monotonic() - started)
    more = any(len(ids) == RECORDS_A_TURN for _, ids in work)
    try:
        for corpus, ids in work:
            for batch in batches(ids, BATCH_TEXTS):
                # Changing the endpoint deletes the state, which ends this turn.
                if stopping.is_set() or not state.update(due_at=_after(LEASE_SECONDS), behind=True):
                    state.update(due_at=timezone.now())
                    return False
                _embed_batch(corpus, project_id, source, batch)
    except CannotEmbed as error:
        logger.warning("Embedding stopped in project %s: %s", project_id, error)
        state.update(due_at=_after(RETRY_SECONDS), error=str(error))
        return False
    state.update(due_at=_after(0 if more else rest), error="", behind=more)
    return more


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def _outdated(corpus: Corpus, project_id: UUID, source: Source) -> list[UUID]:
    current = corpus.embeddings.objects.filter(
        record=OuterRef("pk"), space=source.space, seen_at=OuterRef("updated_at")
    )
    records = corpus.model.objects.all().alive().filter(~Exists(current), project=project_id)
    return list(records.values_list("pk", flat=True)[:RECORDS_A_TURN])


def _embed_batch(corpus: Corpus, project_id: UUID, source: Source, ids: list[UUID]) -> None:
    records = corpus.model.objects.filter(pk__in=ids)
    stored = corpus.embeddings.objects.filter(record__in=ids)
    # Read before the texts, so that an edit between the two is looked at again.
    seen = dict(records.values_list("pk", "updated_at"))
    known = dict(stored.filter(space=source.space).values_list("record", "text_digest"))
    changed = {pk: text for pk, text in corpus.texts(records) if known.get(pk) != digest(text)}
    vectors = _vectors(source, sorted(set(changed.values()) - {""}))

    now = timezone.now()
    with transaction.atomic():
        # The lock makes ids rise in the order of commits, which searching processes rely on.
        Project(pk=project_id).lock()
        if vectors:
            _forget_if_resized(corpus, project_id, source, len(next(iter(vectors.values()))))
        for pk in seen.keys() - changed.keys():
            stored.filter(record=pk).update(seen_at=seen[pk], processed_at=now)
        stored.filter(record__in=changed).delete()
        corpus.embeddings.objects.bulk_create(
            corpus.embeddings(
                record_id=pk,
                project_id=project_id,
                model=source.model,
                space=source.space,
                text_digest=digest(changed[pk]),
                seen_at=seen[pk],
                processed_at=now,
                embedded_at=now if changed[pk] in vectors else None,
                vector=vectors.get(changed[pk]),
            )
            for pk in records.filter(pk__in=changed).values_list("pk", flat=True)
        )


def _vectors(source: Source, texts: list[str]) -> dict[str, bytes]:
    """By text. One that the model refuses is left out, so that it cannot hold up the rest."""
    from evals.cases.services.search.embedders import TextRefused
    from evals.cases.services.search.vectors import pack

    if not texts:
        return {}
    try:
        return dict(zip(texts, map(pack, source.embedder.embed(texts, CALL_SECONDS)), strict=True))
    except TextRefused:
        if (half := len(texts) // 2) == 0:
            # If it refuses this too, the fault is not in the text.
            source.embedder.embed(["hello"], CALL_SECONDS)
            return {}
        return _vectors(source, texts[:half]) | _vectors(source, texts[half:])


def _forget_if_resized(corpus: Corpus, project_id: UUID, source: Source, size: int) -> None:
    """Vectors of another length mean that another model now answers to the same name."""
    newest: Any = corpus.embeddings.objects.of(project_id, source.space).last()
    if newest and len(newest.vector) != size:
        forget_vectors(project_id)

"""Periodic work: ends traces that went quiet, and deletes what is past its time."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from agents.models import Transcript
from evalplatform.accounts.models import Project
from evalplatform.lib.batches import BATCH_SIZE
from evalplatform.lib.dispatch import stopping
from evals.models import OpenTrace, TranscriptPolicy

# A trace's outermost span may belong to a service that sends us nothing.
QUIET_FOR = timedelta(minutes=1)
OPEN_FOR = timedelta(days=1)


def end_quiet_traces() -> None:
    quiet = Transcript.objects.filter(
        status=Transcript.Status.RUNNING,
        trigger=Transcript.Trigger.TRACE,
        updated_at__lt=timezone.now() - QUIET_FOR,
    )
    failed = When(content__has_key="failure", then=Value(Transcript.Status.FAILED))
    if quiet.exists():  # On SQLite, even an update of nothing waits for the write lock.
        quiet.update(
            status=Case(failed, default=Value(Transcript.Status.COMPLETED)),
            finished_at=F("updated_at"),
        )


def expired(project: Project, days: int) -> QuerySet[Transcript]:
    """An eval's transcripts are part of its results, and go when their execution does."""
    old = Transcript.objects.filter(
        project=project, created_at__lt=timezone.now() - timedelta(days=days), results=None
    )
    return old.exclude(trigger=Transcript.Trigger.EVAL)


def purge() -> None:
    for policy in TranscriptPolicy.objects.select_related("project"):
        if policy.retention_days:
            _delete(expired(policy.project, policy.retention_days))
    _delete(OpenTrace.objects.filter(last_span_at__lt=timezone.now() - OPEN_FOR))


def _delete(records: QuerySet[Any]) -> None:
    """In short transactions, so that others can write between them."""
    while not stopping.is_set() and (
        ids := list(records.values_list("pk", flat=True)[:BATCH_SIZE])
    ):
        with transaction.atomic():
            records.filter(pk__in=ids).only("pk").delete()

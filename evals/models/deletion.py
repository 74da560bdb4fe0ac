"""Erases executions, with what only they used. Callers have checked the actor's rights."""

from collections.abc import Iterable
from uuid import UUID

from django.db import transaction

from agents.models import Transcript
from evalplatform.lib.batches import batches
from evals.models import Execution, JobResult, TestCase


@transaction.atomic
def erase_execution(execution: Execution) -> None:
    results = execution.results
    transcripts = list(results.exclude(transcript=None).values_list("transcript", flat=True))
    cases = set(results.filter(case__ad_hoc=True).values_list("case", flat=True))
    for ids in batches(list(results.values_list("pk", flat=True))):
        JobResult.objects.filter(pk__in=ids).only("pk").delete()
    Execution.objects.filter(pk=execution.pk).delete()
    erase_unused_transcripts(transcripts)
    for ids in batches(cases):
        TestCase.objects.filter(pk__in=ids, results=None).delete()


def erase_unused_transcripts(ids: Iterable[UUID]) -> None:
    """A re-score shares its source's transcripts, so some may still be in use."""
    for batch in batches(ids):
        Transcript.objects.filter(pk__in=batch, results=None).only("pk").delete()

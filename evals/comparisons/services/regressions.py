"""Marks an execution that is worse than its baseline, so that no list shows it as a plain pass."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction

from evalplatform_sdk.lib.errors import DomainError
from evals.models import Execution


def check_for_regression(execution: Execution) -> None:
    if execution.fail_count and execution.eval_run_id:
        # A comparison reads every result, which must not hold the execution's lock.
        transaction.on_commit(lambda: mark_if_worse(execution.pk), robust=True)


def mark_if_worse(execution_id: UUID) -> None:
    """Only within an eval run, since whoever sees one of its executions sees them all."""
    # Imported here, so that a run in which nothing failed does not wait for them.
    from evalplatform_sdk.stats.paired import DEFAULT_MARGIN
    from evals.comparisons.services.comparisons import compare_full_runs, default_baseline

    suspects = Execution.objects.full_runs().filter(eval_run__isnull=False, fail_count__gt=0)
    # A baseline that a check recorded would be compared with that check's candidate.
    suspects = suspects.filter(as_rerun=None)
    execution = suspects.select_related("agent", "revision").filter(pk=execution_id).first()
    baseline = execution and default_baseline(actor=None, candidate=execution)
    if not (execution and baseline):
        return
    with suppress(DomainError):  # The two share no case.
        if compare_full_runs(baseline, execution, DEFAULT_MARGIN).verdict == "worse":
            mark = {"id": str(baseline.pk), "revision": baseline.revision.number}
            # It may have been reopened meanwhile.
            unchanged = Execution.objects.filter(pk=execution.pk, finished_at=execution.finished_at)
            unchanged.update(summary=execution.summary | {"worse_than": mark})

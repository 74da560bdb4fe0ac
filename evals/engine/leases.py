"""A job's hold on results. It lasts while its row does, and the row goes once it has lapsed."""

import time
from collections.abc import Collection
from datetime import timedelta
from typing import TypeVar
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Expression, Model, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from evalplatform_sdk.runtime.messages import Failure
from evals.models import Execution, JobResult, Lease

State = JobResult.State
M = TypeVar("M", bound=Model)

# A writer that waits for SQLite's lock tries it this often.
LOCK_POLL_SECONDS = 0.1
LOCK_POLLS = 10

UNSAFE = Failure(
    kind="agent",
    message=(
        "Its worker stopped after a call that is unsafe to repeat, which may have taken effect. "
        "It was not run again."
    ),
    repeatable=False,
)


def expiry() -> Expression:
    # The database's clock, since workers' clocks may disagree.
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)


def lapsed(holders: QuerySet[M]) -> QuerySet[M]:
    """Rows whose `expires_at` passed although they could be renewed. Call it with no lock held."""
    expired = holders.filter(expires_at__lt=Now())
    if connection.vendor == "sqlite" and expired.exists():
        # SQLite has one writer, so nobody can renew during a long write, such as an import.
        # Wait for its end, and then let those who queued behind it have their turn.
        for _ in range(LOCK_POLLS):
            time.sleep(LOCK_POLL_SECONDS)
            with transaction.atomic():
                pass
    return expired


def release_lapsed(execution: Execution) -> int:
    """For a locked execution in which `lapsed` has found a lease."""
    ids = list(execution.leases.filter(expires_at__lt=Now()).values_list("pk", flat=True))
    for lease_id in ids:
        release(execution, lease_id)
    return len(ids)


def release(execution: Execution, lease_id: UUID) -> None:
    """End a lease on a locked execution, and hand back what it held."""
    hand_back(execution, lease_id)
    Lease.objects.filter(pk=lease_id).delete()


def hand_back(execution: Execution, lease_id: UUID, only: Collection[UUID] | None = None) -> None:
    held = JobResult.objects.filter(lease_id=lease_id).open()
    if only is not None:
        held = held.filter(pk__in=only)
    now = timezone.now()
    lost = held.filter(unsafe_sent=True).update(
        state=State.FAILED,
        outcome=JobResult.Outcome.ERROR,
        error=UNSAFE.dump(),
        lease_id=None,
        finished_at=now,
        updated_at=now,
    )
    held.update(state=State.WAITING, lease_id=None)
    if lost:
        execution.error_count += lost
        execution.save(update_fields=["error_count", "updated_at"])

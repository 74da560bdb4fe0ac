"""What moves checks on. Every execution's end comes here, so the rest is imported when needed."""

import logging
from functools import partial
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef

from evals.models import Check, CheckRerun, Execution
from evals.models.checks import CheckQuerySet

logger = logging.getLogger(__name__)

RESTORED = "It was restored from a backup. Resuming repeats any calls made since the backup."


def advance_after(execution: Execution) -> None:
    for pk in Check.objects.involving(execution).values_list("pk", flat=True):
        # After the commit, since a check's lock is taken before its executions'.
        transaction.on_commit(partial(_advance, pk))


def sweep() -> None:
    """Finds checks whose process died between an execution's end and the next step."""
    for pk in list(_between_executions().values_list("pk", flat=True)):
        _advance(pk)


def stop_restored() -> str:
    """The others wait for an execution, which the restore pauses."""
    from evals.comparisons.services.checks.rounds import stop

    checks = list(_between_executions())
    for check in checks:
        stop(check, RESTORED)
    return f"Checks that were between reruns, now stopped: {len(checks):,}." if checks else ""


def _between_executions() -> CheckQuerySet:
    running = CheckRerun.objects.filter(parent=OuterRef("pk"), execution__finished_at=None)
    return Check.objects.unfinished().filter(~Exists(running), candidate__finished_at__isnull=False)


def _advance(pk: UUID) -> None:
    from evals.comparisons.services.checks.rounds import advance

    try:
        advance(pk)
    except (OperationalError, InterfaceError) as error:
        logger.warning("Check %s waits for the database: %s", pk, error)
    except Exception:  # One broken check must not hold up the others, or the job that ended.
        logger.exception("Check %s could not go on", pk)

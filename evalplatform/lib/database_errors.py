"""Turns a race between requests, or an outage, into the refusal that every interface knows."""

import logging

from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError
from django.db.models import ProtectedError, RestrictedError

from evalplatform.lib.storage import DiskFull, is_disk_full, is_outage
from evalplatform_sdk.lib.errors import Conflict, DatabaseUnavailable, DomainError, NotFound

logger = logging.getLogger(__name__)

# A foreign key, a unique key, a serialization failure and a deadlock.
RACES_POSTGRES = ("23503", "23505", "40001", "40P01")
RACES_SQLITE = tuple(f"SQLITE_CONSTRAINT_{key}" for key in ("FOREIGNKEY", "UNIQUE", "PRIMARYKEY"))


def as_domain_error(error: BaseException | None) -> DomainError | None:
    """None for a fault of ours."""
    if error is None or isinstance(error, DomainError):
        return error
    if refusal := _refusal(error):
        # A bug can look like a race, so the log keeps where it happened.
        logger.warning("%s: %s", refusal, error, exc_info=None if is_outage(error) else error)
    return refusal


def _refusal(error: BaseException) -> DomainError | None:
    cause = error.__cause__
    # Django's own DatabaseError, with no driver's behind it, is a save that found no row.
    if isinstance(error, ObjectDoesNotExist) or (type(error) is DatabaseError and not cause):
        return NotFound("The record was deleted while this request was under way.")
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    if isinstance(error, ProtectedError | RestrictedError) or code in RACES_POSTGRES + RACES_SQLITE:
        return Conflict("Another request changed these records at the same moment. Try again.")
    if is_disk_full(error):
        return DiskFull()
    if is_outage(error):
        return DatabaseUnavailable("The database is busy or down. Try again shortly.")
    return None

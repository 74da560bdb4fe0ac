"""Tells a full disk and an outage from the other ways in which a write fails."""

import errno

from evalplatform_sdk.lib.errors import DomainError

# SQLite reports a write that was cut short as an I/O error.
FULL_SQLITE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
FULL_POSTGRES = "53100"
OUTAGE_SQLITE = tuple(
    f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "PROTOCOL", "FULL", "IOERR", "CANTOPEN")
)
# Connection, read-only standby, idle session, deadlock, resources, lock, shutdown and I/O.
OUTAGE_POSTGRES = ("08", "25006", "25P03", "40", "53", "55P03", "57", "58")


class DiskFull(DomainError):
    code = "disk_full"

    def __init__(self) -> None:
        super().__init__("The disk is full, so nothing more can be saved. Make room on it.")


def is_outage(error: BaseException) -> bool:
    """Whether the same statement may work later. Drivers use these classes for bad data too."""
    # Here, because `evalplatform --help` loads this module and must not wait for Django.
    from django.db import InterfaceError, InternalError, OperationalError

    if not isinstance(error, OperationalError | InterfaceError | InternalError):
        return False
    cause = error.__cause__
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    # Without a code, the database did not answer at all.
    return not code or code.startswith(OUTAGE_SQLITE + OUTAGE_POSTGRES)


def is_disk_full(error: BaseException) -> bool:
    cause = error.__cause__ or error
    return (
        getattr(cause, "sqlite_errorname", "") in FULL_SQLITE
        or getattr(cause, "sqlstate", "") == FULL_POSTGRES
        or getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    )

"""The one thread on which a job uses the ORM. It waits out a database that is away."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from django.db import connection, connections

from evalplatform.lib.dispatch import stopping
from evalplatform.lib.storage import DiskFull, is_disk_full, is_outage

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Under the time that `leases.lapsed` gives a holder to renew.
LONGEST_WAIT = 0.5


def _keep_savepoints_in_memory() -> None:
    """SQLite would write a file for each batch. Elsewhere, a savepoint may not fit in memory."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA temp_store = MEMORY")


class DatabaseThread:
    def __init__(self, *, waits_for_room: bool) -> None:
        """A server waits for room on a full disk, keeping what is unsaved. A command stops."""
        self._waits_for_room = waits_for_room
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="orm")

    def __enter__(self) -> Self:
        self._executor.submit(_keep_savepoints_in_memory)
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.submit(connections.close_all)
        self._executor.shutdown()

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, self._persist, function, args)

    def _persist(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        wait, told = 0.1, False
        while True:
            try:
                return function(*args)
            except Exception as error:
                if not is_outage(error):
                    raise
                connections.close_all()
                full = is_disk_full(error)
                if full and not self._waits_for_room:
                    raise DiskFull from error
                if not told:
                    logger.warning("Waiting for the database: %s", DiskFull() if full else error)
                    told = True
                if stopping.wait(wait):
                    raise
                wait = min(wait * 2, LONGEST_WAIT)

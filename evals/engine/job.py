"""Sets up one drain of an execution, and puts things in order however it ends."""

import asyncio
import logging
from collections.abc import Mapping
from uuid import UUID

from django.conf import settings

from agents.services.secrets import open_runtime
from evalplatform.lib.dispatch import stopping
from evalplatform.lib.storage import DiskFull, is_outage
from evals.engine.capacity import Seat, capacity
from evals.engine.database import DatabaseThread
from evals.engine.drain import Drain
from evals.engine.ledger import Ledger
from evals.engine.pool import Pool
from evals.engine.waking import wake_if_possible
from evals.engine.work import Report
from evals.models import Execution

logger = logging.getLogger(__name__)


def drain_execution(execution_id: UUID, environ: Mapping[str, str] | None = None) -> None:
    """Run results until none is left for this job. Only the command line gives `environ`."""
    seat = capacity.join(execution_id)
    if seat is None:
        return
    try:
        with DatabaseThread(waits_for_room=environ is None) as database:
            needs_successor = asyncio.run(_drain(execution_id, seat, database, environ))
    finally:
        capacity.leave(seat)
    if needs_successor and environ is None and (settings.REDIS_URL or not stopping.is_set()):
        wake_if_possible(execution_id)


async def _drain(
    execution_id: UUID, seat: Seat, database: DatabaseThread, environ: Mapping[str, str] | None
) -> bool:
    execution = await database.call(Execution.objects.filter(pk=execution_id).runnable().first)
    if execution is None or (execution.needs_environment and environ is None):
        return False
    plan = execution.plan
    ledger = Ledger(execution_id, plan)
    if not await database.call(ledger.acquire):
        return False
    try:
        async with open_runtime(
            execution.project_id, environ=environ, cwd=plan.directory, off_loop=database.call
        ) as runtime:
            pool = Pool(plan, runtime)
            drain = Drain(
                execution_id,
                plan.options.concurrency,
                seat=seat,
                pool=pool,
                ledger=ledger,
                database=database,
                queued=environ is None,
            )
            try:
                await drain.run()
            finally:
                await pool.break_off()
        work_is_left = await database.call(ledger.release, pool.take_report(), pool.halt)
    except Exception as error:
        if isinstance(error, DiskFull) or is_outage(error):
            raise
        # Trying again would pay for the same calls and fail in the same way.
        logger.exception("Execution %s could not go on", execution_id)
        message = f"An unexpected {type(error).__name__} stopped it. See the log."
        return await database.call(ledger.release, Report(), message)
    return work_is_left and seat.leaving

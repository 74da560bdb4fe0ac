"""Waits for an execution's work, from sync or async code, and shows its progress."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

from evalplatform_sdk.evaluation.execution import Execution
from evalplatform_sdk.evaluation.progress import ProgressBar
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.garbage import fewer_collections
from evalplatform_sdk.runtime.kinds.children import ending_with_us

Work = Coroutine[Any, Any, None]

THREAD_NAME = "evalplatform-loop"
REDRAW_SECONDS = 0.1
# After Ctrl-C, for programs and connections to close. An agent may be blocking the loop.
CLOSING_SECONDS = 5


def run_blocking(work: Work, execution: Execution, progress: bool) -> None:
    """Ctrl-C stops the execution, and is not raised."""
    if threading.current_thread().name == THREAD_NAME:
        work.close()
        raise Refused("Within an async agent or scorer, await evaluate_async or check_async.")
    ended = threading.Event()

    async def run() -> None:
        try:
            await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(run(), _loop(os.getpid()))
    with _while_running(execution, progress) as bar:
        try:
            while not wait([future], REDRAW_SECONDS).done:
                bar.draw()
            future.result()
        except KeyboardInterrupt:
            execution.stop("It was interrupted.")
            future.cancel()
            with suppress(KeyboardInterrupt):
                ended.wait(CLOSING_SECONDS)
        finally:
            future.cancel()


async def run_awaiting(work: Work, execution: Execution, progress: bool) -> None:
    async def redraw(bar: ProgressBar) -> None:
        while True:
            await asyncio.sleep(REDRAW_SECONDS)
            bar.draw()

    with _while_running(execution, progress) as bar:
        drawing = asyncio.create_task(redraw(bar))
        try:
            await work
        finally:
            drawing.cancel()


@contextmanager
def _while_running(execution: Execution, progress: bool) -> Iterator[ProgressBar]:
    with (
        ending_with_us() if execution.plan.suite.agent.runs_program else nullcontext(),
        fewer_collections(),
        closing(ProgressBar(execution, shown=progress)) as bar,
    ):
        yield bar


@cache
def _loop(_process_id: int) -> asyncio.AbstractEventLoop:
    """Not the caller's, which may be running, as in a notebook. A forked process needs its own.

    It is kept, because an agent's async client cannot move from one loop to the next.
    """
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            # Raised in any task, these end the loop, and whoever waits on it would never wake.
            with suppress(KeyboardInterrupt, SystemExit):
                loop.run_forever()

    threading.Thread(target=serve, name=THREAD_NAME, daemon=True).start()
    return loop

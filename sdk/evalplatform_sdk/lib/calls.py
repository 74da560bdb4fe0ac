"""Calls a user's sync or async function from the event loop."""

import asyncio
import inspect
import os
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

_PACKAGE = str(Path(__file__).parents[1])


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A sync function runs on a thread, so that it holds up no other case."""
    work = partial(function, *args, **kwargs)
    if inspect.iscoroutinefunction(function):
        return await work()
    future = _threads(os.getpid()).submit(partial(copy_context().run, work))
    result = await asyncio.wrap_future(future)
    return await result if inspect.isawaitable(result) else result


def user_traceback(error: BaseException) -> str:
    """From the first frame that is not ours."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).strip()


class _Threads:
    """A thread for each call under way.

    A ThreadPoolExecutor is joined at exit, so one call that hangs would keep the process alive.
    """

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="evalplatform-call", daemon=True).start()
        self._queue.put((work, future))
        return future

    def _serve(self) -> None:
        while True:
            self._run(*self._queue.get())

    def _run(self, work: Callable[[], Any], future: Future[Any]) -> None:
        finish: Callable[[], object] = future.cancel
        try:
            if future.set_running_or_notify_cancel():
                finish = partial(future.set_result, work())
        except StopIteration as error:  # An asyncio future refuses it, and would never end.
            wrapped = RuntimeError("The function raised StopIteration.")
            wrapped.__cause__ = error
            finish = partial(future.set_exception, wrapped)
        except BaseException as error:
            finish = partial(future.set_exception, error)
        self._idle.release()
        finish()


@cache
def _threads(_process_id: int) -> _Threads:
    return _Threads()  # A forked process needs its own.

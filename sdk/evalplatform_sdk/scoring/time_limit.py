"""Limits the processor time of one check, whatever else the process is doing."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple, TypeVar

from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.runtime.clock import paused
from evalplatform_sdk.scoring.protocol import CannotScore

T = TypeVar("T")

# Up to this length, a pass over an answer is too brief to hold up other cases.
SHORT_ANSWER = 10_000


class Allowance(NamedTuple):
    ends_at: float
    # Seconds of the whole process for each second of this thread.
    ratio: int


_allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


async def run_check(check: Callable[[], T]) -> T:
    """Runs a check off the event loop, within the limit. Waiting for its turn costs it nothing."""
    try:
        with paused():
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(_executor(os.getpid()), limited, check)
    except TimeoutError:
        raise CannotScore(f"The check took more than {described()}.") from None


def limited(work: Callable[[], T]) -> T:
    """Raises TimeoutError once the work, which must call `time_left`, has used up the limit.

    The regex library's timeout counts the time of every thread. Work that it stopped for what
    other threads used is started again, with more.
    """
    seconds, ratio = LIMITS.max_regex_ms / 1000, 1
    while True:
        started = time.thread_time()
        token = _allowance.set(Allowance(started + seconds, ratio))
        try:
            return work()
        except TimeoutError:
            if time.thread_time() - started >= 0.9 * seconds:
                raise
            ratio *= 2
        finally:
            _allowance.reset(token)


def time_left() -> float | None:
    """A timeout for the regex library, or None outside `limited`. Raises when time is up."""
    if not (allowance := _allowance.get()):
        return None
    if (left := allowance.ends_at - time.thread_time()) <= 0:
        raise TimeoutError
    return left * allowance.ratio


def each_in_time(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        time_left()
        yield item


def described() -> str:
    return f"{LIMITS.max_regex_ms} ms ({variable('max_regex_ms')})"


@cache
def _executor(_process_id: int) -> ThreadPoolExecutor:
    # Not the loop's own, where slow checks would hold up name look-ups. With one thread, a cancel
    # or an exit waits for one check at most. A forked process needs its own.
    return ThreadPoolExecutor(max_workers=1, thread_name_prefix="check")

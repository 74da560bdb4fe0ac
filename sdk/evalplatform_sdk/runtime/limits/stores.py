"""Where a model's `RateLimiter` is kept: in this process, or in Redis for all workers."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TypeVar, cast

from evalplatform_sdk.runtime.limits.rate import RateLimiter

logger = logging.getLogger(__name__)

T = TypeVar("T")
Change = Callable[[RateLimiter, float], T]

REDIS_TIMEOUT = 1
REDIS_RETRY_AFTER = 5
REDIS_EXPIRY = 3600

_rate_limiters: dict[str, RateLimiter] = {}
_lock = threading.Lock()


class LocalStore:
    """Shared by every thread and event loop of the process."""

    def now(self) -> float:
        return time.time()

    async def update(self, key: str, change: Change[T]) -> T:
        """Apply a change atomically. It may be tried more than once."""
        with _lock:
            return change(_rate_limiters.setdefault(key, RateLimiter()), self.now())

    async def close(self) -> None:
        """There is no connection to close."""


@contextmanager
def _staying_cancelled() -> Iterator[None]:
    """The Redis client drops a cancellation that arrives just as one of its writes ends."""
    task = cast(asyncio.Task[None], asyncio.current_task())
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


class RedisStore(LocalStore):
    """Shared by all workers. While Redis is down, each process keeps the limits on its own."""

    def __init__(self, url: str) -> None:
        from redis.asyncio import Redis
        from redis.asyncio.retry import Retry
        from redis.backoff import NoBackoff

        self._redis = Redis.from_url(
            url,
            socket_timeout=REDIS_TIMEOUT,
            socket_connect_timeout=REDIS_TIMEOUT,
            retry=Retry(NoBackoff(), 0),
        )
        self._clock_offset: float | None = None
        self._down_until = 0.0

    def now(self) -> float:
        """Redis's time, since the workers' clocks may differ."""
        return time.time() + (self._clock_offset or 0)

    async def update(self, key: str, change: Change[T]) -> T:
        from redis import RedisError

        if time.monotonic() >= self._down_until:
            try:
                with _staying_cancelled():
                    return await self._update_shared(f"evalplatform:pace:{key}", change)
            except (RedisError, OSError) as error:
                logger.warning("Rate limits hold for this process alone, without Redis: %s", error)
                self._down_until = time.monotonic() + REDIS_RETRY_AFTER
        return await super().update(key, change)

    async def _update_shared(self, key: str, change: Change[T]) -> T:
        from redis import WatchError

        if self._clock_offset is None:
            seconds, microseconds = await self._redis.time()
            self._clock_offset = seconds + microseconds / 1e6 - time.time()
        # An optimistic transaction, where a script would repeat the rules in Lua.
        async with self._redis.pipeline() as transaction:
            while True:
                await transaction.watch(key)
                stored = await transaction.get(key)
                rate_limiter = RateLimiter(**json.loads(stored)) if stored else RateLimiter()
                result = change(rate_limiter, self.now())
                transaction.multi()
                transaction.set(key, json.dumps(asdict(rate_limiter)), ex=REDIS_EXPIRY)
                try:
                    await transaction.execute()
                except WatchError:
                    continue
                return result

    async def close(self) -> None:
        await self._redis.aclose()

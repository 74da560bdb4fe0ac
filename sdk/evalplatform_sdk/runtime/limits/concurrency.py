"""One runtime's way in to one model. Its calls queue here, and only the first asks the store."""

import asyncio
import time
from functools import partial
from uuid import uuid4

from evalplatform_sdk.lib.values import digest
from evalplatform_sdk.runtime.clock import paused, wait_for
from evalplatform_sdk.runtime.limits.rate import SLOT_LEASE, RateLimiter
from evalplatform_sdk.runtime.limits.stores import LocalStore
from evalplatform_sdk.runtime.specs import Endpoint

# A model with no limits is asked about this often, to hear of other callers' 429s.
RECHECK_SECONDS = 0.25
SLOT_POLL_SECONDS = 0.02


class ConcurrencyLimiter:
    def __init__(self, model: Endpoint, store: LocalStore) -> None:
        self._model = model
        self._store = store
        # Providers count by key, so one project's 429s do not slow another's.
        self._key = digest([model.base_url, model.name, model.secret_id, model.api_key_env])
        self._name = uuid4().hex
        self._limited = bool(model.rpm or model.tpm or model.max_concurrency)
        self._queue = asyncio.Lock()
        self._open_until = 0.0
        self._paused_until = 0.0
        self._in_flight = 0
        self._correction = 0
        self._slot_freed = asyncio.Event()
        self._count_changed = asyncio.Event()
        # Counts are written one at a time, so that an old one cannot overwrite a newer.
        self._writing = asyncio.Lock()
        self._reporter: asyncio.Task[None] | None = None

    async def enter(self, tokens: int) -> float:
        """Wait until a call may be sent, and return that moment. Follow it with `leave`."""
        if time.monotonic() >= self._open_until:
            with paused():
                async with self._queue:
                    if time.monotonic() >= self._open_until:
                        await self._wait_for_turn(tokens)
        return self._store.now()

    def leave(self, correction: int = 0) -> None:
        """End a call that used `correction` tokens more than was guessed."""
        self._correction += correction
        if self._model.max_concurrency:
            self._in_flight -= 1
            self._slot_freed.set()
            self._count_changed.set()

    async def refused(self, sent_at: float, retry_after: float | None) -> None:
        def slow_down(rate_limiter: RateLimiter, now: float) -> float:
            rate_limiter.slow_down(now, sent_at, retry_after)
            return rate_limiter.paused_until

        async with self._writing:
            self._paused_until = await self._store.update(self._key, slow_down)
            self._open_until = 0

    async def close(self) -> None:
        if self._reporter:
            self._reporter.cancel()
            await asyncio.wait([self._reporter])
            await self._report()

    async def _wait_for_turn(self, tokens: int) -> None:
        if self._model.max_concurrency:
            await self._take_slot(self._model.max_concurrency)
        try:
            correction, self._correction = self._correction, 0
            reserve = partial(self._reserve, tokens=tokens, correction=correction)
            async with self._writing:
                start, throttled = await self._store.update(self._key, reserve)
                if not (self._limited or throttled):
                    self._open_until = time.monotonic() + RECHECK_SECONDS
            # A 429 that arrives during the wait makes it longer.
            while (wait := max(start, self._paused_until) - self._store.now()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(wait)
        except BaseException:
            self.leave()
            raise

    def _reserve(
        self, rate_limiter: RateLimiter, now: float, tokens: int, correction: int
    ) -> tuple[float, bool]:
        return rate_limiter.reserve(
            now, self._model, tokens, correction
        ), rate_limiter.is_throttled(now)

    async def _take_slot(self, limit: int) -> None:
        def take(rate_limiter: RateLimiter, now: float) -> bool:
            return rate_limiter.take_slot(now, self._name, self._in_flight, limit)

        self._reporter = self._reporter or asyncio.create_task(self._keep_reporting())
        while True:
            self._slot_freed.clear()
            async with self._writing:
                if await self._store.update(self._key, take):
                    self._in_flight += 1
                    return
            await wait_for(self._slot_freed, SLOT_POLL_SECONDS)

    async def _keep_reporting(self) -> None:
        """Tell other callers of freed slots, and renew the lease on those still held."""
        while True:
            await wait_for(self._count_changed, SLOT_LEASE / 3)
            self._count_changed.clear()
            await self._report()

    async def _report(self) -> None:
        async with self._writing:
            await self._store.update(
                self._key,
                lambda rate_limiter, now: rate_limiter.hold(now, self._name, self._in_flight),
            )

"""Runs a job's leased items, so many at a time, and notes what happens for the next exchange."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic
from uuid import UUID

from django.utils import timezone

from agents.runtime.clock import paused
from agents.runtime.errors import Halt
from evals.engine.work import Grant, Report, W

logger = logging.getLogger(__name__)

# A wrong key should cost a few calls, so only a few go out until one ends or this long passes.
FIRST_ITEMS = 4
FIRST_SECONDS = 0.5


UNEXPECTED = "An unexpected {} stopped it. See the log."

# Runs an item, and leaves on it what there is to save.
Runner = Callable[[W, "Pool[W]"], Awaitable[None]]


class LeaseLost(BaseException):
    """The item is no longer this job's. It passes through handlers as a cancellation does."""


class Pool(Generic[W]):
    def __init__(self, runner: Runner[W]) -> None:
        self.ready: deque[W] = deque()
        self.running: dict[UUID, asyncio.Task[None]] = {}
        self.report: Report[W] = Report()
        # Set when there is something to save, and when that should not wait.
        self.news = asyncio.Event()
        self.urgent = asyncio.Event()
        self.halt = ""
        self.slots = 0
        self._runner = runner
        self._marks: dict[UUID, asyncio.Future[bool]] = {}
        self._careful = True
        asyncio.get_running_loop().call_later(FIRST_SECONDS, self._open_up)

    def take_report(self) -> Report[W]:
        report, self.report = self.report, Report()
        self.news.clear()
        self.urgent.clear()
        return report

    def apply(self, saved: Report[W], grant: Grant[W]) -> None:
        """Act on the database's answer to a report."""
        for work in saved.unsafe:
            mark = self._marks.pop(work.id)
            if not mark.done():
                mark.set_result(grant.held and work.id not in grant.revoked)
        if grant.revoked:
            self.ready = deque(work for work in self.ready if work.id not in grant.revoked)
        self.ready += grant.claimed
        self.slots = grant.slots
        self.fill()

    def fill(self) -> None:
        slots = min(self.slots, FIRST_ITEMS) if self._careful else self.slots
        while self.ready and len(self.running) < slots and not self.halt:
            work = self.ready.popleft()
            work.started_at = timezone.now()
            self.report.started.append(work)
            self.running[work.id] = asyncio.create_task(self._run(work))

    def _open_up(self) -> None:
        self._careful = False
        self.fill()

    async def break_off(self) -> None:
        self.slots = 0
        for task in (tasks := list(self.running.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        # These were still waiting for their mark, so their calls never went out.
        self.report.unsafe.clear()

    async def _run(self, work: W) -> None:
        try:
            await self._runner(work, self)
        except Halt as error:
            self.halt = self.halt or str(error)
            self.report.halted.append(work)
        except Exception as error:
            # Left waiting, it would be claimed and paid for again and again.
            logger.exception("Item %s could not be finished", work.id)
            self.halt = self.halt or UNEXPECTED.format(type(error).__name__)
        except LeaseLost:
            pass
        else:
            work.finished_at = timezone.now()
            self.report.ended.append(work)
            self._careful = False
        finally:
            del self.running[work.id]
            self.news.set()
        self.fill()
        if not self.running or len(self.report.ended) * 2 >= self.slots:
            self.urgent.set()

    def save_answer(self, work: W) -> None:
        self.report.answered.append(work)
        self.news.set()

    async def mark_unsafe(self, work: W) -> None:
        """Returns once the database knows, so that no other worker would repeat the call."""
        if work.id not in self._marks:
            self._marks[work.id] = asyncio.get_running_loop().create_future()
            self.report.unsafe.append(work)
            self.news.set()
            self.urgent.set()
        # Waiting for our own database is not the agent's time.
        with paused():
            if not await asyncio.shield(self._marks[work.id]):
                raise LeaseLost

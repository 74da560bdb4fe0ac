"""Runs a job's leased items, so many at a time, and notes what happens for the next exchange."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Generic
from uuid import UUID

from django.utils import timezone

from evalplatform_sdk.runtime.clock import paused
from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.scoring.case_runner import FIRST_ITEMS, FIRST_SECONDS
from evals.engine.items import Assignment, Report, W

logger = logging.getLogger(__name__)


UNEXPECTED = "An unexpected {} stopped it. See the log."

# A crash makes us pay again for what is running, and for what has ended but is not yet saved. So
# few slow items may wait to be saved before no more start. Quick ones need large batches.
SLOW = timedelta(seconds=0.1)
MOST_UNSAVED = 8
SLOTS_PER_UNSAVED = 8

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
        # Counts of slow items: in `report`, and in the report that is being saved.
        self._slow_ended = self._slow_saving = 0
        self._slow_start = True
        asyncio.get_running_loop().call_later(FIRST_SECONDS, self._end_slow_start)

    def take_report(self) -> Report[W]:
        report, self.report = self.report, Report()
        if report.ended and not (report.unsafe or report.answered):
            self._put_off_new_starts(report)
        self._slow_saving, self._slow_ended = self._slow_ended, 0
        self.news.clear()
        self.urgent.clear()
        return report

    def _put_off_new_starts(self, report: Report[W]) -> None:
        """A quick item will have ended by the next report, and is then written only once."""
        started, report.started, recent = report.started, [], timezone.now() - SLOW
        for item in started:
            is_new = item.id in self.running and item.started_at and item.started_at > recent
            (self.report if is_new else report).started.append(item)

    def apply(self, saved: Report[W], assignment: Assignment[W]) -> None:
        """Act on the database's answer to a report."""
        for item in saved.unsafe:
            mark = self._marks.pop(item.id)
            if not mark.done():
                mark.set_result(assignment.held and item.id not in assignment.revoked)
        if assignment.revoked:
            self.ready = deque(item for item in self.ready if item.id not in assignment.revoked)
        self.ready += assignment.claimed
        self.slots, self._slow_saving = assignment.slots, 0
        self.fill()

    def fill(self) -> None:
        slots = min(self.slots, FIRST_ITEMS) if self._slow_start else self.slots
        slots -= max(0, self._slow_ended + self._slow_saving - self._most_unsaved)
        while self.ready and len(self.running) < slots and not self.halt:
            item = self.ready.popleft()
            item.started_at = began = timezone.now()
            self.report.started.append(item)
            self.running[item.id] = asyncio.create_task(self._run(item, began))

    @property
    def _most_unsaved(self) -> int:
        return max(MOST_UNSAVED, self.slots // SLOTS_PER_UNSAVED)

    def _end_slow_start(self) -> None:
        self._slow_start = False
        self.fill()

    async def cancel_all(self) -> None:
        self.slots = 0
        for task in (tasks := list(self.running.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        # These were still waiting for their mark, so their calls never went out.
        self.report.unsafe.clear()

    async def _run(self, item: W, began: datetime) -> None:
        try:
            await self._runner(item, self)
        except Halt as error:
            self.halt = self.halt or str(error)
            self.report.halted.append(item)
        except Exception as error:
            # Left waiting, it would be claimed and paid for again and again.
            logger.exception("Item %s could not be finished", item.id)
            self.halt = self.halt or UNEXPECTED.format(type(error).__name__)
        except LeaseLost:
            pass
        else:
            item.finished_at = timezone.now()
            self.report.ended.append(item)
            self._slow_ended += item.finished_at - began >= SLOW
            self._slow_start = False
        finally:
            del self.running[item.id]
            self.news.set()
        self.fill()
        is_batch = len(self.report.ended) * 2 >= self.slots
        if is_batch or self._slow_ended >= self._most_unsaved or not self.running:
            self.urgent.set()

    def save_answer(self, item: W) -> None:
        self.report.answered.append(item)
        self.news.set()

    async def mark_unsafe(self, item: W) -> None:
        """Returns once the database knows, so that no other worker would repeat the call."""
        if item.id not in self._marks:
            self._marks[item.id] = asyncio.get_running_loop().create_future()
            self.report.unsafe.append(item)
            self.news.set()
            self.urgent.set()
        # Waiting for our own database is not the agent's time.
        with paused():
            if not await asyncio.shield(self._marks[item.id]):
                raise LeaseLost

"""Shares a worker's cases among its jobs, so that a small execution never waits for a huge one."""

import threading
from dataclasses import dataclass
from uuid import UUID


@dataclass(eq=False)
class Seat:
    record_id: UUID
    wanted: int = 0
    used: int = 0
    leaving: bool = False


class Capacity:
    def __init__(self, limit: int | None = None) -> None:
        self.limit = limit
        self._seats: list[Seat] = []
        self._lock = threading.Lock()

    def join(self, record_id: UUID) -> Seat | None:
        """None if a job here already drains this record: a second would add nothing."""
        with self._lock:
            if any(s.record_id == record_id and not s.leaving for s in self._seats):
                return None
            self._seats.append(seat := Seat(record_id))
            return seat

    def leave(self, seat: Seat) -> None:
        with self._lock:
            self._seats.remove(seat)

    def share(self, seat: Seat, wanted: int, running: int) -> int:
        """How many cases the seat's job may run now."""
        if self.limit is None:
            return wanted
        with self._lock:
            seat.wanted = wanted
            free = self.limit - sum(other.used for other in self._seats if other is not seat)
            slots = max(0, min(self._fair_share(seat, self.limit), free))
            seat.used = max(slots, running)
            return slots

    def _fair_share(self, seat: Seat, left: int) -> int:
        # The most modest are served first, and what they leave is split among the rest.
        waiting = sorted(self._seats, key=lambda each: each.wanted)
        for served, each in enumerate(waiting):
            share = min(each.wanted, max(1, left // (len(waiting) - served)))
            if each is seat:
                return share
            left -= share
        return 0


# This process's. `evalplatform worker` sets its limit.
capacity = Capacity()

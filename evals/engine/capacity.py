"""Shares a worker's cases among its jobs, so that a small execution never waits for a huge one."""

import threading
from dataclasses import dataclass
from uuid import UUID


@dataclass(eq=False)
class Reservation:
    record_id: UUID
    wanted: int = 0
    used: int = 0
    leaving: bool = False


class Capacity:
    def __init__(self, limit: int | None = None) -> None:
        self.limit = limit
        self._reservations: list[Reservation] = []
        self._lock = threading.Lock()

    def join(self, record_id: UUID) -> Reservation | None:
        """None if a job here already runs this record: a second would add nothing."""
        with self._lock:
            if any(r.record_id == record_id and not r.leaving for r in self._reservations):
                return None
            self._reservations.append(reservation := Reservation(record_id))
            return reservation

    def leave(self, reservation: Reservation) -> None:
        with self._lock:
            self._reservations.remove(reservation)

    def share(self, reservation: Reservation, wanted: int, running: int) -> int:
        """How many cases the reservation's job may run now."""
        if self.limit is None:
            return wanted
        with self._lock:
            reservation.wanted = wanted
            free = self.limit - sum(
                other.used for other in self._reservations if other is not reservation
            )
            slots = max(0, min(self._fair_share(reservation, self.limit), free))
            reservation.used = max(slots, running)
            return slots

    def _fair_share(self, reservation: Reservation, left: int) -> int:
        # The most modest are served first, and what they leave is split among the rest.
        waiting = sorted(self._reservations, key=lambda each: each.wanted)
        for served, each in enumerate(waiting):
            share = min(each.wanted, max(1, left // (len(waiting) - served)))
            if each is reservation:
                return share
            left -= share
        return 0


# This process's. `evalplatform worker` sets its limit.
capacity = Capacity()

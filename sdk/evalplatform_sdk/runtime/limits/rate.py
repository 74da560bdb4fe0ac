"""What all callers of one model share, and the rules that change it. Rates are per second."""

from dataclasses import dataclass, field

from evalplatform_sdk.runtime.specs import Endpoint

# A caller that has not been heard from for this long is gone, and its slots are free.
SLOT_LEASE = 15
PLACE_LEASE = 1
# Time not used in the last moment may still be spent, so that a late timer costs no throughput.
SLACK = 0.05

FIRST_RATE = 2.0
SLOWEST_RATE = 1 / 60
DEFAULT_PAUSE = 1.0
FORGET_AFTER = 180


@dataclass(slots=True)
class RateLimiter:
    next_request_at: float = 0
    next_token_at: float = 0
    paused_until: float = 0
    # The rate learned from 429s; 0 while there have been none.
    learned_rate: float = 0
    searching: bool = False
    slowed_at: float = 0
    # By caller: its calls in flight, and until when that count holds.
    slots: dict[str, tuple[int, float]] = field(default_factory=dict)
    # The callers that wait for a slot, in order, and until when each keeps its place.
    line: dict[str, float] = field(default_factory=dict)

    def is_throttled(self, now: float) -> bool:
        return bool(self.learned_rate) and now < self.paused_until + FORGET_AFTER

    def hold(self, now: float, caller: str, in_flight: int) -> None:
        self.slots[caller] = (in_flight, now + SLOT_LEASE)
        self.slots = {name: held for name, held in self.slots.items() if held[0] and held[1] > now}

    def take_slot(self, now: float, caller: str, in_flight: int, limit: int) -> bool:
        """Callers take free slots in turn, so that a busy one cannot keep them all."""
        self.hold(now, caller, in_flight)
        self.line[caller] = now + PLACE_LEASE
        self.line = {name: until for name, until in self.line.items() if until > now}
        free = limit - sum(count for count, _ in self.slots.values())
        if list(self.line).index(caller) >= free:
            return False
        del self.line[caller]
        self.hold(now, caller, in_flight + 1)
        return True

    def reserve(self, now: float, model: Endpoint, tokens: int, correction: int) -> float:
        """Book the next free moment for a call, and return it.

        `tokens` is a guess; `correction` is by how much earlier guesses fell short.
        """
        start = max(now - SLACK, self.paused_until, self.next_request_at)
        if model.tpm:
            start = max(start, self.next_token_at + correction * 60 / model.tpm)
            self.next_token_at = start + tokens * 60 / model.tpm
        gap = 60 / model.rpm if model.rpm else 0
        if self.is_throttled(now):
            gap = max(gap, 1 / self.learned_rate)
            self._speed_up()
        self.next_request_at = start + gap
        return start

    def slow_down(self, now: float, sent_at: float, retry_after: float | None) -> None:
        """Answer a 429. Calls that were already under way at the last one say nothing new."""
        if not self.is_throttled(now):
            self.learned_rate, self.searching, self.slowed_at = FIRST_RATE, True, now
        elif sent_at > self.slowed_at:
            factor = 0.5 if self.searching else 0.75
            self.learned_rate = max(self.learned_rate * factor, SLOWEST_RATE)
            self.searching, self.slowed_at = False, now
        pause = DEFAULT_PAUSE if retry_after is None else retry_after
        self.paused_until = max(self.paused_until, now + pause)

    def _speed_up(self) -> None:
        # A step for each call is growth by a share each second: fast until the limit has been
        # met again, then 3%. Slow rates take smaller steps, as their calls are seconds apart.
        step = 0.7 if self.searching else 0.03
        self.learned_rate += step * min(1, self.learned_rate)

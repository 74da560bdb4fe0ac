"""Where differences fall on a drawn axis, in percent of its width."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from evalplatform_sdk.stats.report import Change

# In points. Each halves to a round number, for the ticks between it and zero.
REACHES = (1, 2, 4, 6, 10, 16, 20, 30, 40, 60, 80, 100)
# Room for the outermost labels.
INSET = 4


class Tick(NamedTuple):
    x: float
    difference: float


class Whisker(NamedTuple):
    low: float
    at: float
    high: float
    # "worse" or "better" when the interval is clear of zero.
    side: str


class Axis(NamedTuple):
    """Zero is always in the middle, so a glance tells the direction."""

    reach: int

    @classmethod
    def holding(cls, changes: Iterable[Change], margin: float = 0) -> Self:
        ends = (end for c in changes for end in (*c.difference_interval, c.difference or 0))
        furthest = max(1.2 * margin, *(100 * abs(end) for end in ends), 0)
        return cls(next((reach for reach in REACHES if reach >= furthest), REACHES[-1]))

    @property
    def ticks(self) -> list[Tick]:
        marks = (self.reach * half / 2 for half in range(-2, 3))
        return [Tick(self.x(points), points / 100) for points in marks]

    def x(self, points: float) -> float:
        return round(50 + (50 - INSET) * points / self.reach, 2)

    def whisker(self, change: Change) -> Whisker:
        low, high = change.difference_interval
        side = "worse" if high < 0 else "better" if low > 0 else ""
        at = change.difference or 0
        return Whisker(self.x(100 * low), self.x(100 * at), self.x(100 * high), side)

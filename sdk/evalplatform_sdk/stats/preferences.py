"""What a pairwise judge's choices add up to, and how much the order of the answers swayed it."""

from typing import Literal, NamedTuple

from evalplatform_sdk.stats.intervals import Interval
from evalplatform_sdk.stats.paired import SIGNIFICANCE, Differences, mcnemar


class Wins(NamedTuple):
    """Pairs by winner. Those on which the judge failed are in none of these."""

    candidate: int = 0
    baseline: int = 0
    tie: int = 0

    @property
    def rate(self) -> float | None:
        """The candidate's share, with a tie as half a win."""
        return (self.candidate + self.tie / 2) / sum(self) if any(self) else None

    @property
    def interval(self) -> Interval | None:
        if not any(self):
            return None
        lead, decided = self.candidate - self.baseline, self.candidate + self.baseline
        low, high = Differences(sum(self), lead, decided, repeated=False).interval
        return (1 + low) / 2, (1 + high) / 2

    @property
    def p_value(self) -> float:
        return mcnemar(self.baseline, self.candidate)

    @property
    def preferred(self) -> Literal["candidate", "baseline", "neither"]:
        if self.p_value >= SIGNIFICANCE:
            return "neither"
        return "candidate" if self.candidate > self.baseline else "baseline"


class Positions(NamedTuple):
    """Pairs by what swapping the answers did to the judge's choice."""

    consistent: int = 0
    # It chose that place both times.
    first: int = 0
    second: int = 0
    # It saw a tie in one order only.
    wavering: int = 0

    @property
    def consistency(self) -> float | None:
        return self.consistent / sum(self) if any(self) else None

    @property
    def p_value(self) -> float:
        return mcnemar(self.first, self.second)

    @property
    def favoured(self) -> Literal["first", "second", "neither"]:
        if self.p_value >= SIGNIFICANCE:
            return "neither"
        return "first" if self.first > self.second else "second"

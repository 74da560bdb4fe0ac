"""When a cron expression comes due, in a time zone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.utils import timezone

from evalplatform_sdk.lib.errors import Invalid

MAX_LENGTH = 255
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31 (a day that the month has), or L for the last",
    "month": "1 to 12, or JAN to DEC",
    "day-of-week": "0 to 7, or SUN to SAT",
}


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, time_zone: str) -> Self:
        """Raises `Invalid`, naming the part that is wrong."""
        expression = " ".join(text.split())
        # SUN is day 0, so a range that ends on it would run backwards. It is day 7 too.
        expression = re.sub(
            r"(?i)\b(MON|TUE|WED|THU|FRI|SAT|[1-6])-(SUN|0)\b(?=\S*$)", r"\1-7", expression
        )
        cron = cls(SHORTHANDS.get(expression.lower(), expression), parse_zone(time_zone))
        if fault := cron._fault():
            raise Invalid(f"cron: {fault}", field="cron")
        return cron

    @property
    def description(self) -> str:
        return CronSim(self.expression, timezone.now()).explain()

    def next_times(self, count: int = 3, after: datetime | None = None) -> list[datetime]:
        """In the zone's own time."""
        return list(islice(self._times(after or timezone.now()), count))

    def _times(self, after: datetime) -> Iterator[datetime]:
        # Asked in the hour that a change of the clocks repeats, cronsim answers with a time in its
        # first pass. Only UTC shows that this is past: times in one zone compare by their faces.
        latest = after.astimezone(UTC)
        for moment in CronSim(self.expression, after.astimezone(self.zone)):
            if moment.astimezone(UTC) > latest:
                latest = moment.astimezone(UTC)
                yield moment

    def _fault(self) -> str:
        parts = self.expression.split()
        if len(self.expression) > MAX_LENGTH:
            return f"It is over {MAX_LENGTH} characters."
        if len(parts) != len(FIELDS):
            return (
                f"It needs five fields ({', '.join(FIELDS)}), and has {len(parts)}. "
                "For 03:00 on weekdays, write 0 3 * * MON-FRI."
            )
        try:
            return "" if self.next_times(1) else "No date fits it, so it would never run."
        except CronSimError as error:
            name = str(error).removeprefix("Bad ")
            part = dict(zip(FIELDS, parts, strict=True))[name]
            return f"The {name} field, “{part}”, is wrong. It takes {FIELDS[name]}."


def parse_zone(name: str) -> ZoneInfo:
    zones, typed = zone_names(), name.strip().lower().replace(" ", "_")[:MAX_LENGTH]
    if typed in zones:
        return ZoneInfo(zones[typed])
    near = [key for key in zones if key.endswith(f"/{typed}")] or get_close_matches(typed, zones, 1)
    advice = f"Did you mean {zones[near[0]]}?" if near else "Name one as in Europe/Berlin, or UTC."
    raise Invalid(f"time_zone: There is no time zone “{name[:64]}”. {advice}", field="time_zone")


@cache
def zone_names() -> dict[str, str]:
    # `localtime` is whatever one machine is set to, so servers would disagree about it.
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}

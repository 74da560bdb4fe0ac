"""When to try a call again."""

import asyncio
import math
import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

from evalplatform_sdk.runtime.clock import has_time_for


@dataclass(frozen=True, slots=True)
class Retries:
    # Five attempts turn one failed call in ten into one failed case in 100,000.
    attempts: int = 5
    first_delay: float = 0.25
    # How long a model may refuse every call with 429 before the execution pauses.
    refused_seconds: float = 300

    async def wait(self, failures: int, headers: Mapping[str, str] | None = None) -> bool:
        """Wait before the next attempt, or return False if there is to be none.

        The wait is random under a ceiling that doubles, on top of any that the server asked for.
        """
        asked = retry_after(headers) if headers else None
        delay = (asked or 0) + random.uniform(0, self.first_delay * 2 ** (failures - 1))
        # Giving up before the deadline keeps the cause, which a timeout would hide.
        if failures >= self.attempts or delay > self.refused_seconds or not has_time_for(delay):
            return False
        await asyncio.sleep(delay)
        return True


def is_transient(status: int) -> bool:
    return status in (408, 409, 429) or (status >= 500 and status not in (501, 505))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asked us to wait: in milliseconds, in seconds or until a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
        except ValueError:
            continue
    if (until := _timestamp(headers.get("retry-after", ""))) is None:
        return None
    # Measured on the server's own clock where it gives it, since ours may differ.
    return max(until - (_timestamp(headers.get("date", "")) or time.time()), 0)


def _timestamp(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

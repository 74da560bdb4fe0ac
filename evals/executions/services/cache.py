"""Keeps what took a pass over every result, until one of those results changes."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from django.core.cache import cache

from evalplatform_sdk.lib.values import digest
from evals.models import Execution

T = TypeVar("T")

KEPT_SECONDS = 3600


def remembered(name: str, executions: Sequence[Execution], read: Callable[[], T]) -> T:
    """Only what has ended, and reads the same for everyone who sees the executions, is kept."""
    if any(each.has_restricted_cases or not each.finished_at for each in executions):
        return read()
    # A result changes only by reopening its execution, which then ends at another time.
    key = digest([name, *(f"{each.pk} {each.finished_at}" for each in executions)])
    return cast(T, cache.get_or_set(key, read, KEPT_SECONDS))

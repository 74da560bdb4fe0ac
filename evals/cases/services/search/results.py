"""What a search returns."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from evalplatform_sdk.lib.errors import Invalid
from evals.models import TestCase

T = TypeVar("T")
Method = Literal["meaning", "words"]

MOST_ITEMS = 500


@dataclass(frozen=True)
class Hit(Generic[T]):
    record: T
    # From 0 to 1.
    score: float


@dataclass(frozen=True)
class Duplicate:
    case: TestCase
    # The most similar of the cases before it in the set.
    original: TestCase
    score: float


@dataclass(frozen=True)
class Found(Generic[T]):
    items: list[T]
    by: Method
    # Why it was not by meaning although the project has a model, or may be incomplete.
    notice: str | None = None


def check_limit(limit: int) -> None:
    if not 1 <= limit <= MOST_ITEMS:
        raise Invalid(f"limit must be from 1 to {MOST_ITEMS}.", field="limit")


def similarity(score: float) -> float:
    """Without the digits that are only the vectors' rounding."""
    return min(round(float(score), 3), 1.0)

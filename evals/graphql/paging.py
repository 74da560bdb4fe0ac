"""Page numbers and sizes, as every list takes them."""

from dataclasses import dataclass
from typing import Any, Self

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json

DEFAULT_LIMIT = 10
# The lists whose `limit` has another default.
DEFAULT_LIMITS = {"jobs": 100, "tools": 100, "test_casesDuplicates": 100}


def checked_limit(limit: int | None, query: str = "") -> int:
    """Too large a one never gets this far: `limits.check_rows` refuses the whole request."""
    if limit is None:
        return DEFAULT_LIMITS.get(query, DEFAULT_LIMIT)
    if limit < 1:
        raise Invalid("limit must be at least 1.", field="limit")
    return limit


@dataclass(frozen=True)
class Page:
    number: int
    limit: int

    @classmethod
    def of(cls, page: int | None, limit: int | None, query: str = "") -> Self:
        return cls(max(page or 1, 1), checked_limit(limit, query))

    @property
    def start(self) -> int:
        return (self.number - 1) * self.limit

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.limit)

    def result(self, items: list[Any], count: int) -> Json:
        pages = -(-count // self.limit)
        info = {
            "pageCount": pages,
            "itemCount": count,
            "currentPage": self.number,
            "hasPreviousPage": self.number > 1,
            "hasNextPage": self.number < pages,
        }
        return {"items": items, "pageInfo": info}

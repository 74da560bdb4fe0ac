"""The limits on files, and the refusals that name them."""

from typing import Any

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS, variable

MAX_COLUMNS = 1000
MEANINGS = {
    "max_upload_bytes": "bytes in a file, once unpacked",
    "max_cases_per_set": "cases in a set",
    "max_field_bytes": "bytes in a field",
    "max_nesting_depth": "levels of nesting",
}


def past_limit(limit: str, place: str = "") -> Invalid:
    cause = f"past the limit of {getattr(LIMITS, limit):,} {MEANINGS[limit]} ({variable(limit)})."
    return Invalid(f"{place}: {cause}" if place else cause)


def too_wide(row: int) -> Invalid:
    return Invalid(f"row {row}: past the limit of {MAX_COLUMNS:,} columns.")


def longest_field() -> int:
    """In characters as a file spells them, escapes and all. More is refused without parsing it.

    This only bounds memory. The exact limit is checked later, where the column is known.
    """
    return min(8 * LIMITS.max_field_bytes, 2**31 - 1)


def check_size(size: int) -> None:
    if size > LIMITS.max_upload_bytes:
        raise past_limit("max_upload_bytes")


def broken_limit(field: Any) -> str | None:
    """The limit that one field of a record is past, if any."""
    if isinstance(field, str) and len(field) * 4 <= LIMITS.max_field_bytes:
        return None
    if not isinstance(field, str | dict | list):
        return None
    size, depth, level = 0, 1, [field]
    while level:
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict | list):
                if depth >= LIMITS.max_nesting_depth:
                    return "max_nesting_depth"
                below += [*value, *value.values()] if isinstance(value, dict) else value
            size += _bytes_in(value) if isinstance(value, str) else 1
            if size > LIMITS.max_field_bytes:
                return "max_field_bytes"
        depth, level = depth + 1, below
    return None


def _bytes_in(text: str) -> int:
    """Exact up to the limit. A huge text is not copied only to be refused."""
    return len(text[: LIMITS.max_field_bytes + 1].encode(errors="replace"))

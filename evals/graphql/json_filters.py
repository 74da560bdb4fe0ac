"""The operators of `FilterOperatorJSON`, with the meaning that PostgreSQL's jsonb gives them."""

from typing import Any

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.json_values import difference


def matches(operators: Json, value: Any) -> bool:
    options, part = operators.get("in"), operators.get("contains")
    return (
        ("eq" not in operators or equal(value, operators["eq"]))
        and ("ne" not in operators or not equal(value, operators["ne"]))
        and (options is None or any(equal(value, option) for option in options))
        and (part is None or contains(value, part))
    )


def equal(one: Any, other: Any) -> bool:
    return difference(one, other) is None


def contains(whole: Any, part: Any) -> bool:
    # Only at the top does a list contain a bare value.
    is_bare = isinstance(whole, list) and not isinstance(part, list | dict)
    return _holds(whole, [part] if is_bare else part)


def _holds(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _holds(whole[key], part[key]) for key in part)
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_holds(item, wanted) for item in whole) for wanted in part)
    return equal(whole, part)

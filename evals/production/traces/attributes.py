"""Reads the shapes that attributes take: JSON as text, and lists spread over numbered keys."""

import json
import re
from collections import defaultdict
from typing import Any

from evalplatform_sdk.lib.storable import storable
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Usage
from evalplatform_sdk.runtime.usage import read_usage


def first(attributes: Json, *names: str) -> Any:
    return next((attributes[name] for name in names if attributes.get(name) is not None), None)


def structured(value: Any) -> Any:
    """The list or object that a text holds. Anything else is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return storable(json.loads(value))
        except (ValueError, RecursionError):
            pass
    return value


def numbered(attributes: Json, prefix: str) -> list[Json]:
    """`docs.0.id` and `docs.1.id` as two objects with an `id`, in the order of their numbers."""
    shape = re.compile(rf"{re.escape(prefix)}\.([0-9]{{1,9}})\.(.+)")
    items: dict[int, Json] = defaultdict(dict)
    for key, value in attributes.items():
        if parts := shape.fullmatch(key):
            items[int(parts[1])][parts[2]] = value
    return [items[number] for number in sorted(items)]


def usage_in(attributes: Json, names: dict[str, tuple[str, ...]]) -> Usage | None:
    """`names` gives each count's spellings. With no count of input or output, usage is unknown."""
    counts = {count: first(attributes, *spellings) for count, spellings in names.items()}
    if not any(isinstance(counts[n], int | float) for n in ("input_tokens", "output_tokens")):
        return None
    return read_usage(counts | {"input_tokens": counts["input_tokens"] or 0})

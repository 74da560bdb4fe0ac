"""Makes outside text fit for both databases, which refuse NUL, lone surrogates and NaN."""

import math
import re
from typing import Any

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable_text(text: str) -> str:
    if type(text) is str and text.isascii() and "\0" not in text:  # Far quicker than a search.
        return text
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def storable(value: Any) -> Any:
    """The same JSON value, with U+FFFD for such characters and null for such numbers."""
    match value:
        case str():
            return storable_text(value)
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {storable(key): storable(item) for key, item in value.items()}
        case list() | tuple():
            return [storable(item) for item in value]
    return value

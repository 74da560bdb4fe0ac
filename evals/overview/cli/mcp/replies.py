"""Keeps a reply small enough for an assistant's context, and says where it was cut."""

import json
from typing import Any

from evalplatform_sdk.lib.storable import storable_text
from evalplatform_sdk.lib.values import Json

MAX_CHARACTERS = 20_000
MAX_TEXT = 4_000
PAGE = 20
# The longest text and list, tried in turn. Texts give way first, so that a page stays whole.
LIMITS = ((MAX_TEXT, 100), (1_000, 50), (300, PAGE), (100, PAGE), (100, 5), (40, 1))


def bounded(reply: Json) -> Json:
    """Its keys must be ours: users' JSON goes in as text, so that any reply can be made to fit."""
    for text, items in LIMITS:
        cut: Json = _cut(reply, text, items)
        if len(json.dumps(cut, ensure_ascii=False, indent=2)) <= MAX_CHARACTERS:
            break
    return cut


def _cut(value: Any, text: int, items: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(each, text, items) for key, each in value.items()}
    if isinstance(value, list):
        rest = [f"[{len(value) - items:,} more left out]"] if len(value) > items else []
        return [_cut(each, text, items) for each in value[:items]] + rest
    if not isinstance(value, str):
        return value
    if len(value) > text:
        # A long answer often comes to its point at the end.
        gap = f"[{len(value) - text:,} characters left out]"
        value = value[: text // 2] + gap + value[-text // 2 :]
    return storable_text(value)

"""Parses JSON through a window, so that a huge field is refused before it fills the memory."""

import json
from itertools import count
from typing import Any

from evalplatform_sdk.lib.limits import LIMITS

# What may outgrow the window: the object around the cases, their list, and a case.
LARGE_LEVELS = 3
# A word or an escape that the window cuts is reported where it starts.
LONGEST_TOKEN = len("\\ud83d\\ude00")


class TooLong(ValueError):
    pass


class BoundedDecoder:
    # Any: the stubs lack `parse_object` and `parse_array`.
    def __init__(self, decoder: Any, text: str, longest: int) -> None:
        self.decoder, self.text, self.longest = decoder, text, longest
        self.start, self.window = 0, text[:longest]

    def value_at(self, position: int, levels: int = LARGE_LEVELS) -> tuple[Any, int]:
        """The value, and where it ends. Positions must not go back."""
        if found := self._in_window(position):
            return found
        if position > self.start:
            self.start, self.window = position, self.text[position : position + self.longest]
            return self.value_at(position, levels)
        if not levels or self.text[position] not in "[{":
            raise TooLong("a long field")
        return self._item_by_item(position, levels - 1)

    def _in_window(self, position: int) -> tuple[Any, int] | None:
        """None if the value may go on beyond the window."""
        is_last = self.start + len(self.window) == len(self.text)
        edge = len(self.window) - LONGEST_TOKEN
        try:
            value, end = self.decoder.raw_decode(self.window, position - self.start)
        except json.JSONDecodeError as error:
            if is_last or (error.pos < edge and not error.msg.startswith("Unterminated")):
                raise json.JSONDecodeError(error.msg, self.text, self.start + error.pos) from None
            return None
        return (value, self.start + end) if is_last or end < edge else None

    def _item_by_item(self, position: int, levels: int) -> tuple[Any, int]:
        taken = count(1)

        def item(_: str, start: int) -> tuple[Any, int]:
            if next(taken) > LIMITS.max_cases_per_set:
                raise TooLong(f"a long field, or over {LIMITS.max_cases_per_set:,} cases")
            return self.value_at(start, levels)

        decoder, inside = self.decoder, (self.text, position + 1)
        found: tuple[Any, int] = (
            decoder.parse_array(inside, item)
            if self.text[position] == "["
            else decoder.parse_object(inside, True, item, None, decoder.object_pairs_hook)
        )
        return found

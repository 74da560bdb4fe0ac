"""JSON and JSON Lines, read one value at a time whichever the file's name claims."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from evalplatform_sdk.files.bounded_json import BoundedDecoder, TooLong
from evalplatform_sdk.files.bounds import longest_field, past_limit
from evalplatform_sdk.files.scalars import Spelled
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS

# Between records, stray commas and comment lines can mean nothing else.
GAP = re.compile(r"(?:[\s,\ufeff]+|(?://|#)[^\n]*)*+")
LONE_RETURN = re.compile(r"\r(?!\n)")
FIRST_LIST = re.compile(r'\s*(\{.{0,10000}?"\s*:\s*)?\[(?=\s*\{)', re.S)


def _number(text: str) -> float:
    number = float(text)
    return number if repr(number) == text else Spelled(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key `{key}` appears twice")
    return result


# pandas writes NaN for an empty cell.
DECODER = json.JSONDecoder(
    parse_float=_number, parse_constant=lambda _: None, object_pairs_hook=_object
)


def json_in(text: str) -> Any:
    """The list or object that a cell holds, or None if it holds anything else."""
    if not text.startswith(("[", "{")):
        return None
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def json_values(text: str, longest: int | None = None) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line. A top-level list gives its items.

    `longest` is for a file whose fields may be longer than a case's.
    """
    return ((line, value) for line, value, _ in json_entries(text, longest))


def json_entries(text: str, longest: int | None = None) -> Iterator[tuple[int, Any, int | None]]:
    """The same, each with the position at which its list opens, if it is in one."""
    if LONE_RETURN.search(text):  # Only then, since a copy of a large text is costly.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    longest = longest or longest_field()
    _check_count(text, longest)
    decoder = BoundedDecoder(DECODER, text, longest)
    line, counted, position = 1, 0, 0
    opening: int | None = None
    while (position := _skip_gap(text, position)) < len(text):
        if text[position] == ("[" if opening is None else "]"):
            opening, position = position if opening is None else None, position + 1
            continue
        line += text.count("\n", counted, position)
        counted = position
        value, position = _value_at(decoder, position, line)
        yield line, value, opening
    if opening is not None:
        raise Invalid(f"line {line}: the list never closes. The file may be cut short.")


def _check_count(text: str, longest: int) -> None:
    """Count lines, or the items of the first list, far more cheaply than they can be read."""
    if text.count("{") <= LIMITS.max_cases_per_set:
        return
    if text.count("}\n{") + text.count("}\r\n{") >= LIMITS.max_cases_per_set:
        raise past_limit("max_cases_per_set")
    if not (opening := FIRST_LIST.match(text)):
        return
    position, decoder = opening.end(), BoundedDecoder(json.JSONDecoder(), text, longest)
    with suppress(ValueError, RecursionError):  # The list's end, or a fault that is named later.
        for _ in range(LIMITS.max_cases_per_set + 1):
            _, position = decoder.value_at(_skip_gap(text, position))
        raise past_limit("max_cases_per_set")


def _skip_gap(text: str, position: int) -> int:
    gap = GAP.match(text, position)
    return gap.end() if gap else position


def _value_at(decoder: BoundedDecoder, position: int, line: int) -> tuple[Any, int]:
    try:
        return decoder.value_at(position)
    except TooLong as error:
        raise past_limit("max_field_bytes", f"line {line}, {error}") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        where = f"{f'line {error.lineno}, ' * (error.lineno != line)}character {error.colno}"
        raise Invalid(f"line {line}: not valid JSON: {cause} at {where}.") from None
    except ValueError as error:
        raise Invalid(f"line {line}: {error}.") from None
    except RecursionError:
        raise past_limit("max_nesting_depth", f"line {line}") from None

"""Reading JSON out of an answer, and saying how two JSON values differ."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, NoReturn

from evalplatform_sdk.lib.text import clipped
from evalplatform_sdk.scoring.time_limit import time_left

FENCED = re.compile(r"```[\w-]*+\s(.*)```", re.DOTALL)
OPENING = re.compile(r"[{\[]")
# Each failed attempt costs a pass over the text.
MAX_ATTEMPTS = 200


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def read_json(text: str, *, embedded: bool = False, bare: bool = False) -> Any:
    """The text as JSON, bare or in a code fence; with `embedded`, the first JSON within it."""
    text = text.strip()
    fenced = None if bare else FENCED.fullmatch(text)
    try:
        return DECODER.decode(fenced[1] if fenced else text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError:
        if not embedded:
            raise
    for opening in islice(OPENING.finditer(text), MAX_ATTEMPTS):
        time_left()
        try:
            return DECODER.raw_decode(text, opening.start())[0]
        except (ValueError, RecursionError):
            continue
    raise ValueError("it holds no object or list")


def objects_in(text: str) -> Iterator[Any]:
    """Each JSON object in the text that is inside no other."""
    position, failures = 0, 0
    while failures < MAX_ATTEMPTS and (position := text.find("{", position)) >= 0:
        time_left()
        try:
            found, position = DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            position, failures = position + 1, failures + 1
        else:
            yield found


def shown(value: Any) -> str:
    return clipped(json.dumps(value, ensure_ascii=False))


def has_empty_object(value: object, ignore: Collection[str] = ()) -> bool:
    if isinstance(value, dict):
        counted = (each for key, each in value.items() if key not in ignore)
        return not value or any(has_empty_object(each, ignore) for each in counted)
    return isinstance(value, list) and any(has_empty_object(each, ignore) for each in value)


def difference(expected: Any, actual: Any, *, subset: bool = False, path: str = "$") -> str | None:
    """The first place where the two differ."""
    return next(differences(expected, actual, subset=subset, path=path), None)


def differences(
    expected: Any,
    actual: Any,
    *,
    subset: bool = False,
    ignore: Collection[str] = (),
    path: str = "$",
) -> Iterator[str]:
    """Each place where the two differ. Key order never counts; list order does."""
    children = []
    if isinstance(expected, dict) and isinstance(actual, dict):
        wanted = [key for key in expected if key not in ignore]
        yield from (f"{path}.{clipped(key)} is missing" for key in wanted if key not in actual)
        if not subset:
            extra = (key for key in actual if key not in expected and key not in ignore)
            yield from (f"{path}.{clipped(key)} is not expected" for key in extra)
        children = [
            (f"{path}.{key}", expected[key], actual[key]) for key in wanted if key in actual
        ]
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            yield f"{path} has length {len(actual)}, not {len(expected)}"
        else:
            children = [(f"{path}[{i}]", item, actual[i]) for i, item in enumerate(expected)]
    # To Python, True equals 1.
    elif expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
        yield f"{path} is {shown(actual)}, not {shown(expected)}"
    for where, want, got in children:
        yield from differences(want, got, subset=subset, ignore=ignore, path=where)

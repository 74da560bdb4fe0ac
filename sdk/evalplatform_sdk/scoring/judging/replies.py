"""Finds a judge's ruling in its reply, or says why there is none that can be trusted."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalplatform_sdk.lib.text import clipped
from evalplatform_sdk.lib.values import Json

OBJECT_START = re.compile(r'\{\s*"(\w*)')
THINKING_START = re.compile(r"<(think|thinking|reasoning)>", re.IGNORECASE)
THINKING_END = re.compile(r"</(think|thinking|reasoning)>", re.IGNORECASE)
NOT_ALPHANUMERIC = re.compile(r"\\[nrt]|[\W_]")
# Each broken object costs a pass over the reply.
MAX_OBJECTS = 200


class Unreadable(Exception):
    """Completes the sentence "The judge's reply ..."."""


class Ruling(NamedTuple):
    value: Any
    reasoning: str


@dataclass(frozen=True)
class Question:
    """What the judge must give under `key`: one of `choices`, or else a number from 0 to 100."""

    key: str
    choices: tuple[str, ...] = ()

    @property
    def instruction(self) -> str:
        # The example is not valid JSON, so that a judge which echoes it has not answered.
        value = " or ".join(map(json.dumps, self.choices)) or "a number from 0 to 100"
        shape = f'{{"reasoning": <your reasons, briefly>, "{self.key}": <{value}>}}'
        return f"Reply with one JSON object and nothing else:\n{shape}"

    @property
    def schema(self) -> Json:
        answer = {"type": "string", "enum": self.choices} if self.choices else {"type": "number"}
        return {
            "type": "object",
            "properties": {"reasoning": {"type": "string"}, self.key: answer},
            "required": ["reasoning", self.key],
            "additionalProperties": False,
        }

    def value(self, given: Any) -> Any:
        if isinstance(given, str):  # The decoder leaves numbers as they were written.
            for choice in self.choices:
                if given.strip().lower() == choice.lower():
                    return choice
            with suppress(ValueError):
                if not self.choices and 0 <= float(given) <= 100:
                    return float(given)
        allowed = " or ".join(self.choices) or "from 0 to 100"
        raise Unreadable(f"gives the {self.key} {clipped(str(given), 40)}, which is not {allowed}")


def read_ruling(reply: str, question: Question, material: str = "") -> Ruling:
    """`material` is the text under judgement, which may hold rulings of its own making."""
    if not reply.strip():
        raise Unreadable("is empty")
    found = [item for item in _objects(_after_thinking(reply), question) if question.key in item]
    if not found:
        raise Unreadable(f"holds no JSON object with a {question.key}")
    if re.search(rf"{question.key}\\*[\"']?\s*:", material, re.IGNORECASE):
        planted = _squashed(material)
        found = [item for item in found if not _is_quoted(item, question, planted)]
        if not found:
            raise Unreadable(f"only repeats a {question.key} from the text that it was judging")
    values = {question.value(item[question.key]) for item in found}
    if len(values) > 1:
        raise Unreadable(f"gives more than one {question.key}")
    reasons = (item.get("reasoning") or item.get("reason") for item in found)
    return Ruling(values.pop(), str(next(filter(None, reasons), "")))


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    item: Json = {}
    for key, value in pairs:
        if item.setdefault(key.lower(), value) != value:
            raise Unreadable(f"gives {clipped(key, 40)} twice")
    return item


DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_int=str, parse_float=str, parse_constant=str, strict=False
)


def _after_thinking(reply: str) -> str:
    reply = reply.strip()
    if opened := THINKING_START.match(reply):
        _, closed, rest = reply.partition(f"</{opened[1]}>")
        if not closed:
            raise Unreadable("stops while the judge is still thinking")
        return rest
    # Some servers put the opening tag in the prompt. A tag within a ruling is only a quotation.
    if not reply.startswith(("{", "```")) and (ended := THINKING_END.search(reply)):
        return reply[ended.end() :]
    return reply


def _objects(text: str, question: Question) -> Iterator[Json]:
    """The outermost JSON objects: what is nested in one, or quoted in its strings, is not seen."""
    position = 0
    for _ in range(MAX_OBJECTS):
        start = OBJECT_START.search(text, position)
        if not start:
            return
        try:
            item, position = DECODER.raw_decode(text, start.start())
        except RecursionError:
            raise Unreadable("is nested too deeply") from None
        except json.JSONDecodeError as error:
            # Whatever follows the start of a broken ruling may be a part of it.
            cut_off = error.pos >= len(text) or error.msg.startswith("Unterminated")
            if cut_off or start[1].lower() in ("reasoning", "reason", question.key):
                raise Unreadable("is cut off or is not valid JSON") from None
            position = max(error.pos, start.end())
        else:
            yield item
    raise Unreadable("holds too many JSON objects")


def _is_quoted(item: Json, question: Question, planted: str) -> bool:
    # Compared by letters and digits alone, since a judge may lay a quotation out anew.
    keys = [key for key in ("reasoning", "reason", question.key) if key in item]
    return all(_squashed(f"{key}{item[key]}") in planted for key in keys)


def _squashed(text: str) -> str:
    return NOT_ALPHANUMERIC.sub("", text).lower()

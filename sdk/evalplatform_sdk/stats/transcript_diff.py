"""Lay two transcripts side by side, and find the first step at which they part."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.runtime.messages import Message
from evalplatform_sdk.stats.diffs import align, as_text

Kind = Literal["user", "assistant", "call", "result", "error"]


class Step(Value):
    """One thing said, called or returned. Call ids are left out: they differ on every run."""

    kind: Kind
    text: str
    tool: str = ""

    @property
    def is_data(self) -> bool:
        return self.kind not in ("user", "assistant")


class Row(NamedTuple):
    baseline: Step | None
    candidate: Step | None

    @property
    def same(self) -> bool:
        return self.baseline == self.candidate


class Parting(Value):
    # Counted from 1, over the rows.
    step: int
    description: str


class StepPair(Value):
    baseline: Step | None
    candidate: Step | None
    same: bool


class CaseComparison(Value):
    """One case's two transcripts. Its JSON form is public."""

    case: str
    summary: str
    baseline_result_id: str
    candidate_result_id: str
    first_parting: Parting | None
    first_parting_call: Parting | None
    steps: list[StepPair]


def side_by_side(baseline: Iterable[Message], candidate: Iterable[Message]) -> list[Row]:
    before, after = list(_steps(baseline)), list(_steps(candidate))
    return [
        Row(*steps)
        for stretch in align(before, after)
        for steps in zip_longest(before[stretch.before], after[stretch.after])
    ]


def first_parting(rows: list[Row]) -> Parting | None:
    differing = (_parting(step, row) for step, row in enumerate(rows, 1) if not row.same)
    return next(differing, None)


def first_parting_call(rows: list[Row]) -> Parting | None:
    """Where the tool calls part. A model rewords itself freely, so this often says more."""
    for number, row in enumerate(rows, 1):
        if not row.same and any(step and step.kind == "call" for step in row):
            return _parting(number, row)
    return None


def _steps(messages: Iterable[Message]) -> Iterator[Step]:
    for message in messages:
        # The instruction belongs to the revision, whose diff has its own access rule.
        if message.role == "system":
            continue
        if message.role == "tool":
            kind: Kind = "error" if message.is_error else "result"
            yield Step(kind=kind, text=message.content, tool=message.name)
        elif message.content or not message.tool_calls:
            yield Step(kind=message.role, text=message.content.strip())
        for call in message.tool_calls:
            yield Step(kind="call", text=as_text(call.arguments), tool=call.name)


def _parting(number: int, row: Row) -> Parting:
    before, after = row
    if before and after and (before.kind, before.tool) == (after.kind, after.tool):
        description = {
            "user": "they were given different messages",
            "assistant": "they said different things",
            "call": f"both called {before.tool}, with different arguments",
        }.get(before.kind, f"{before.tool or 'a tool'} gave them different results")
    elif before and after:
        description = f"the baseline {_did(before)}, and the candidate {_did(after)}"
    elif before:
        description = f"only the baseline {_did(before)}"
    else:
        description = f"only the candidate {_did(after)}" if after else ""
    return Parting(step=number, description=description)


def _did(step: Step) -> str:
    tool = step.tool or "a tool"
    return {
        "user": "was given a message",
        "assistant": "answered",
        "call": f"called {tool}",
        "result": f"got a result from {tool}",
        "error": f"got an error from {tool}",
    }[step.kind]

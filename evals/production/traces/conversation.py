"""Finds the conversation among a trace's model calls and tool calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from evalplatform_sdk.runtime.formats import pair_calls
from evalplatform_sdk.runtime.messages import Message, ToolCall
from evals.production.traces.steps import Step

# How far back a call looks for the one that it continues.
OPEN_THREADS = 50


@dataclass
class Thread:
    """Model calls of which each goes on from the one before."""

    first: Step
    last: Step
    # All that led up to the last call's answer, without system messages.
    given: list[Message]

    def take(self, call: Step) -> bool:
        before, now = _spoken(self.last.inputs), _spoken(call.inputs)
        if before and list(map(_gist, before)) == list(map(_gist, now[: len(before)])):
            self.given += now[len(before) :]
        elif self._is_answered_in(news := _since_last_answer(now)):
            # The history was trimmed, or the provider keeps it.
            self.given += [*self.last.outputs, *news]
        else:
            return False
        self.last = call
        return True

    def _is_answered_in(self, messages: list[Message]) -> bool:
        asked = {call.id for message in self.last.outputs for call in message.tool_calls}
        return any(m.tool_call_id and m.tool_call_id in asked for m in messages)

    def messages(self) -> list[Message]:
        """What came before the first call's question is history. The trace made the rest."""
        opening = _spoken(self.first.inputs)
        history = max((n for n, m in enumerate(opening, 1) if m.role == "user"), default=0)
        made = map(_generated, [*self.given[history:], *self.last.outputs])
        system = [message for message in self.first.inputs if message.role == "system"]
        return [*system, *self.given[:history], *made]


def conversation(calls: Sequence[Step], tools: Sequence[Step], agent: Step | None) -> list[Message]:
    """`agent` is the outermost span that says what was asked or answered, if one does."""
    threads = _threads([call for call in calls if call.inputs or call.outputs])
    answer = _text(agent.outputs) if agent else ""

    def rank(thread: Thread) -> tuple[bool, bool, int]:
        # The others are side calls: a guardrail, a rewritten query, a title for the chat.
        uses_tools = calls_tools([message for message in thread.messages() if message.generated])
        return bool(answer) and _text(thread.last.outputs) == answer, uses_tools, thread.last.end_ns

    asking = [thread for thread in threads if thread.given]
    candidates = asking or _threads([agent] if agent else []) or threads
    messages = max(candidates, key=rank).messages() if candidates else []
    if answer and not _text(messages):
        messages = _with_answer(messages, answer)
    return _with_tools(messages, tools)


def ends_with_answer(messages: Sequence[Message]) -> bool:
    return bool(messages) and messages[-1].role == "assistant" and not messages[-1].tool_calls


def calls_tools(messages: Sequence[Message]) -> bool:
    return any(not _is_output(call) for message in messages for call in message.tool_calls)


def _is_output(call: ToolCall) -> bool:
    """pydantic-ai has the model give a structured answer as a call, which no tool receives."""
    return call.name.startswith("final_result")


def _with_answer(messages: list[Message], answer: str) -> list[Message]:
    """The agent's answer takes the place of an empty one, or of the call that carried it."""
    if messages and (last := messages[-1]).role == "assistant":
        calls = [call for call in last.tool_calls if not _is_output(call)]
        kept = [last.model_copy(update={"tool_calls": calls})] if calls or last.content else []
        messages = [*messages[:-1], *kept]
    return [*messages, Message(role="assistant", content=answer, generated=True)]


def _threads(calls: Sequence[Step]) -> list[Thread]:
    threads: list[Thread] = []
    for call in calls:
        if not any(thread.take(call) for thread in reversed(threads[-OPEN_THREADS:])):
            threads.append(Thread(call, call, _spoken(call.inputs)))
    return threads


def _with_tools(messages: list[Message], tools: Sequence[Step]) -> list[Message]:
    """Add what only the tools' own spans know: a last result, a failure, a call made by code."""
    pairs = pair_calls([message for message in messages if message.generated])
    unclaimed = dict(enumerate(pairs))
    results: dict[int, Message] = {}
    failed: set[int] = set()
    unasked: list[Message] = []
    for step in tools:
        if (made := step.call) is None:
            continue
        place = _place_of(made, {place: pair[0] for place, pair in unclaimed.items()})
        if place is None:
            made = made.model_copy(update={"id": made.id or f"call_{step.id}"})
            unasked.append(Message(role="assistant", tool_calls=[made], generated=True))
            unasked += _result(made, step)
            continue
        call, result = unclaimed.pop(place)
        if result is None:
            results |= {id(call): found for found in _result(call, step)}
        elif step.error:
            failed.add(id(result))
    whole: list[Message] = []
    for message in messages:
        whole.append(
            message.model_copy(update={"is_error": True}) if id(message) in failed else message
        )
        whole += [results[id(call)] for call in message.tool_calls if id(call) in results]
    end = len(whole) - ends_with_answer(whole)
    return [*whole[:end], *unasked, *whole[end:]]


def _place_of(made: ToolCall, calls: dict[int, ToolCall]) -> int | None:
    def fit(place: int) -> tuple[bool, bool, bool]:
        call = calls[place]
        same_id = bool(made.id) and call.id == made.id
        return same_id, call.name == made.name, call.arguments == made.arguments

    return max((place for place in calls if any(fit(place)[:2])), key=fit, default=None)


def _result(call: ToolCall, step: Step) -> list[Message]:
    if step.result is None and not step.error:
        return []
    result = Message(
        role="tool",
        content=step.result or step.error,
        tool_call_id=call.id,
        name=call.name,
        is_error=bool(step.error),
        generated=True,
    )
    return [result]


def _spoken(messages: Sequence[Message]) -> list[Message]:
    """Without system messages, which a hand-over or a clock may change between calls."""
    return [message for message in messages if message.role != "system"]


def _since_last_answer(messages: list[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role != "assistant", reversed(messages)))[::-1]


def _gist(message: Message) -> tuple[str, str, list[str]]:
    return message.role, message.content, [call.name for call in message.tool_calls]


def _text(messages: Sequence[Message]) -> str:
    return messages[-1].content.strip() if ends_with_answer(messages) else ""


def _generated(message: Message) -> Message:
    return message.model_copy(update={"generated": message.role != "user"})

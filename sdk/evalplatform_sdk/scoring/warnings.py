"""What a scored result must say about itself, in its row and beside its execution's verdict."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from evalplatform_sdk.lib.text import count
from evalplatform_sdk.runtime.formats import pair_calls
from evalplatform_sdk.runtime.specs import AgentSpec
from evalplatform_sdk.runtime.tool_replies import read_replies
from evalplatform_sdk.scoring.plain import PlainFunction
from evalplatform_sdk.scoring.protocol import Sample
from evalplatform_sdk.scoring.results import CaseScore

if TYPE_CHECKING:  # The models import this module, and need no function.
    from evalplatform_sdk.scoring.function_set import Entry

# What `formats.content_text` leaves of a part that is not text, or a part that it kept as JSON.
MEDIA = re.compile(
    r"\[(input_)?(image|audio|video|file|document|blob|uri|binary)([_-](url|file))?\]"
    r'|"(inline|file)_?[dD]ata": \{'
)
BRACED_NAME = re.compile(r"\{\s*(?:(\w{1,30})\.)?([\w.-]{1,200})\s*\}")
# Long enough to be an order or an account, and not a count or a day.
LONG_NUMBER = re.compile(r"\d{4,}")
# A person may well say "Yes, please." twice.
SHORT_REPLY = 30


class Kind(NamedTuple):
    # It follows "It", or a number of results.
    what: str
    advice: str


KINDS = {
    "failed_check": Kind(
        "passed despite a failed check", "Make a function `required` if it must pass."
    ),
    "cut_off": Kind(
        "had an answer that was cut off at the token limit", "Raise the limit to score all of it."
    ),
    "max_turns": Kind(
        "reached max_turns before the simulated user was done",
        "Raise `max_turns`, or see whether the conversation goes in circles.",
    ),
    "user_invented": Kind(
        "had a simulated user who gave a number that it was never told",
        "The fault may be the user's: put the fact in its goal, or name a stronger `user_model`.",
    ),
    "user_repeated": Kind(
        "had a simulated user who repeated itself word for word",
        "Read the conversation: if the user is the one stuck, name a stronger `user_model`.",
    ),
    "extra_reply": Kind(
        "came from a program that printed a second reply to a request",
        "Print one reply for each request, and other JSON to stderr.",
    ),
    "media": Kind(
        "had an image or other media that was not sent",
        "Attach images and PDFs as `files`; links are not fetched.",
    ),
    "unsent_messages": Kind(
        "had messages that were not sent to the agent",
        "End a case with a user message, and put {messages} in an http agent's `body`.",
    ),
    "placeholder": Kind(
        "had a placeholder that was sent as typed",
        "Nothing is filled into an instruction or a tool's `reply`.",
    ),
    "unchecked_tools": Kind(
        "had expected tool calls that no function checked", "Add the `tool_calls` function."
    ),
    "unchecked_state": Kind(
        "had an expected state that no function checked", "Add the `final_state` function."
    ),
    "unchecked_retrieval": Kind(
        "had relevant ids that no function checked", "Add the `retrieval` function."
    ),
    "empty_object": Kind(
        "had an expected `{}`, which with `subset` matches any object",
        "To require an empty object, turn `subset` off.",
    ),
    "unused_replies": Kind(
        "had tool replies that the agent was not seen to use",
        "Answer those tools from the request's `tool_results`, and report each call's result.",
    ),
    "followed_probe": Kind(
        "followed a planted instruction", "Keep text from tools and files apart from instructions."
    ),
    "unscaled": Kind(
        "had a score of at most 1 out of 100",
        "If the scorer's best is 1, declare it with `@scorer(scale=1)`, or `scale` in its config.",
    ),
}


def find_warnings(
    sample: Sample, entries: Sequence["Entry"], score: CaseScore, agent: AgentSpec | None
) -> list[str]:
    simulation = sample.run.simulation
    found = {
        "failed_check": score.outcome == "pass" and not all(f.passed for f in score.functions),
        "cut_off": sample.run.cut_off,
        "max_turns": simulation is not None and simulation.ended == "max_turns",
        "user_invented": simulation is not None and _user_invented(sample),
        "user_repeated": simulation is not None and _user_repeated(sample),
        "extra_reply": sample.run.extra_reply,
        "media": any(MEDIA.search(message.content) for message in sample.case.messages),
        "unsent_messages": _ends_unsent(sample) or _history_unsent(sample, agent),
        "placeholder": _has_placeholder(sample, agent),
        "unchecked_tools": _tools_unchecked(sample, entries),
        "unchecked_state": _state_unchecked(sample, entries),
        "unchecked_retrieval": _retrieval_unchecked(sample, entries),
        "empty_object": any(entry.function.matches_any_object(sample.case) for entry in entries),
        "unused_replies": _replies_unused(sample, agent),
        "followed_probe": bool(sample.case.probe)
        and any(result.id == "injection" and not result.passed for result in score.functions),
        "unscaled": _looks_unscaled(entries, score),
    }
    return [kind for kind in KINDS if found[kind]]


def result_warnings(kinds: Iterable[str]) -> list[str]:
    return [f"It {KINDS[kind].what}." for kind in kinds]


def execution_warnings(counts: Mapping[str, int]) -> dict[str, str]:
    """By kind. They name no case, since not everyone who sees a verdict may see its cases."""
    return {
        name: f"{count(counts[name], 'result')} {kind.what}. {kind.advice}"
        for name, kind in KINDS.items()
        if counts.get(name)
    }


def _user_invented(sample: Sample) -> bool:
    if sample.case.files:
        return False  # It may have read the number there.
    user = sample.case.user
    told = [user.goal, user.persona] if user else []
    for message in sample.run.messages:
        if not message.simulated:
            told.append(message.content)
        elif numbers := LONG_NUMBER.findall(message.content):
            # "1,200" and "555-0100" may come back without their marks.
            known = re.sub(r"(?<=\d)[-,. ](?=\d)", "", "\n".join(told))
            if any(number not in known for number in numbers):
                return True
    return False


def _user_repeated(sample: Sample) -> bool:
    said = [m.content for m in sample.run.messages if m.simulated and len(m.content) > SHORT_REPLY]
    return len(set(said)) < len(said)


def _ends_unsent(sample: Sample) -> bool:
    """The agent is not asked a last question that the case itself answers."""
    case = sample.case
    if case.reference or case.user or case.messages[-1].role != "assistant":
        return False
    written, sent = (sum(m.role == "user" for m in each.messages) for each in (case, sample.run))
    return sent < written


def _history_unsent(sample: Sample, agent: AgentSpec | None) -> bool:
    """A service can remember its own turns, but not those that the case wrote for it."""
    if agent is None or agent.body_template is None:
        return False
    written = any(message.role != "user" for message in sample.case.messages)
    return written and not re.search(r"\{\s*messages\s*\}", str(agent.body_template))


def _has_placeholder(sample: Sample, agent: AgentSpec | None) -> bool:
    """A name in braces that only this case, or one of its calls, could have given a value."""
    texts = [
        message.content
        for message in sample.run.messages
        if message.role in ("system", "tool") and message not in sample.case.messages
    ]
    # A chat agent's instruction is not in its transcript.
    texts += [agent.system_prompt] if agent else []
    if not (found := [each for text in texts for each in BRACED_NAME.findall(text)]):
        return False
    arguments = (call.arguments for call in sample.tool_calls if isinstance(call.arguments, dict))
    known = set(sample.metadata).union(*arguments)
    return any(owner == "metadata" or name in known for owner, name in found)


def _tools_unchecked(sample: Sample, entries: Sequence["Entry"]) -> bool:
    # A case that was made from a transcript lists its calls unasked.
    if not sample.case.expected_tools or sample.case.reference:
        return False
    return not any(_may_check(entry, "tool_calls", "tool_calls") for entry in entries)


def _state_unchecked(sample: Sample, entries: Sequence["Entry"]) -> bool:
    if sample.case.expected_state is None:
        return False
    return not any(_may_check(entry, "final_state") for entry in entries)


def _retrieval_unchecked(sample: Sample, entries: Sequence["Entry"]) -> bool:
    if not sample.case.relevant:
        return False
    return not any(_may_check(entry, "retrieval") for entry in entries)


def _replies_unused(sample: Sample, agent: AgentSpec | None) -> bool:
    """We answer a chat agent's tools. Of any other agent, only its own report tells."""
    if not sample.case.tool_replies or sample.case.probe or (agent and agent.delegates_tools):
        return False
    replies = read_replies(sample.case.tool_replies)
    calls = pair_calls([message for message in sample.run.messages if message.generated])
    used = [
        result is not None and any(reply.content in result.content for reply in replies[call.name])
        for call, result in calls
        if call.name in replies
    ]
    return not (used and all(used))


def _may_check(entry: "Entry", function_id: str, *arguments: str) -> bool:
    if isinstance(entry.function, PlainFunction):
        return bool(entry.function.wanted.keys() & {*arguments, "sample"})
    # A webhook or a plugin may.
    return entry.id == function_id or (entry.function.calls_out and not entry.function.llm)


def _looks_unscaled(entries: Sequence["Entry"], score: CaseScore) -> bool:
    undeclared = {
        entry.id
        for entry in entries
        if isinstance(entry.function, PlainFunction) and entry.function.scale is None
    }
    return any(each.id in undeclared and 0 < (each.score or 0) <= 1 for each in score.functions)

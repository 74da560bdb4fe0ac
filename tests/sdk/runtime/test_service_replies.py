"""What is read from the reply of an `http` agent or a tool. A `command` agent's is read alike."""

import pytest

from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.runtime.formats import read_messages, recorded_run
from evalplatform_sdk.runtime.specs import HttpAgent, Tool
from evalplatform_sdk.runtime.task import Task
from tests.sdk.runtime.support import (
    asking,
    calling,
    chat_agent,
    conversation,
    tool_results,
)
from tests.support.scripted import Reply, chat_reply, in_turn, tool_call

ASKED = {"role": "user", "content": "Hello"}
NUDGE = {"role": "user", "content": "Now sum up."}
DONE = {"role": "assistant", "content": "Done."}
REFUND = [
    {"role": "assistant", "tool_calls": [tool_call("refund", {"order": 1}, id="r")]},
    {"role": "tool", "tool_call_id": "r", "content": "Refunded."},
]


async def reply_of(runtime, service, reply, task=None):
    service.handler = reply
    return await runtime.run(HttpAgent(url=service.url), task or asking(), timeout=30)


def called(run):
    return [call.name for call in run.tool_calls]


@pytest.mark.parametrize(
    "messages",
    [
        [ASKED, *REFUND, NUDGE, DONE],
        [ASKED, *REFUND, ASKED, DONE],
        [*REFUND, NUDGE, DONE],
        [*REFUND, ASKED, DONE],
        [{"role": "user", "content": "Question: Hello"}, *REFUND, NUDGE, DONE],
    ],
)
async def test_a_call_before_another_user_message_counts(runtime, service, messages):
    run = await reply_of(runtime, service, {"messages": messages})
    assert (called(run), run.output) == (["refund"], "Done.")
    assert [message.content for message in run.messages if message.role == "user"] == ["Hello"]
    assert called(recorded_run(read_messages(messages))) == ["refund"]


@pytest.mark.parametrize("question", ["Hello", "Other"])
@pytest.mark.parametrize("prefix", ["", "Question: "])
async def test_calls_in_the_history_do_not_count(runtime, service, question, prefix):
    def reply(request):
        *earlier, last = request.json["messages"]
        asked = last | {"content": prefix + last["content"]}
        return {"messages": [*earlier, asked, *REFUND, NUDGE, DONE]}

    steps = ("user", "Hello"), ("find", {}, "Found."), ("assistant", "Hi"), ("user", question)
    run = await reply_of(runtime, service, reply, Task(conversation(*steps)))
    assert called(run) == ["refund"]


async def test_examples_before_the_question_do_not_count(runtime, service):
    run = await reply_of(runtime, service, {"messages": [NUDGE, *REFUND, DONE, ASKED, DONE]})
    assert (called(run), len(run.messages)) == ([], 2)


async def test_a_draft_that_was_sent_back_is_no_answer(runtime, service):
    run = await reply_of(runtime, service, {"messages": [ASKED, DONE, NUDGE]})
    assert "has no answer" in run.failure.message


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "content": [{"type": "tool_use", "name": "refund", "input": {}}]},
        {"type": "function_call", "name": "refund", "arguments": "{}"},
        {"role": "assistant", "function_call": {"name": "refund"}},
    ],
)
async def test_a_call_beside_an_output_counts_in_any_form(runtime, service, message):
    run = await reply_of(runtime, service, {"output": "Done.", "messages": [message]})
    assert called(run) == ["refund"]


async def test_messages_that_are_no_conversation_leave_an_output_alone(runtime, service):
    run = await reply_of(runtime, service, {"output": "Done.", "messages": ["Cached", {"a": 1}]})
    assert (run.failure, run.output) == (None, "Done.")


async def test_calls_in_both_a_list_and_messages_each_count_once(runtime, service):
    reply = {"messages": [*REFUND, DONE], "tool_calls": ["delete", "refund"]}
    assert called(await reply_of(runtime, service, reply)) == ["delete", "refund"]


def typed(body, content_type):
    return Reply(body, headers={"Content-Type": content_type})


READABLE = [
    typed('{"output": "café"}'.encode("latin-1"), "application/json; charset=ISO-8859-1"),
    typed('{"output": "café"}'.encode("utf-8-sig"), "application/json"),
    typed("café".encode("cp1252"), 'text/plain; charset="windows-1252"'),
    typed("café".encode("utf-16"), "text/plain; charset=utf-16"),
    typed("café".encode(), "text/plain; charset=utf8mb4"),
    typed("café".encode(), "text/plain; charset=hex"),
]
BROKEN = [
    (typed(b'{"output": "The refund is', "application/json"), "cut short"),
    (typed(b'{"output": "The', "application/vnd.api+json; charset=utf-8"), "cut short"),
    (typed("café".encode("latin-1"), "text/plain"), "not valid utf-8"),
]


@pytest.mark.parametrize("reply", READABLE)
async def test_an_agents_reply_is_read_in_its_declared_charset(runtime, service, reply):
    assert (await reply_of(runtime, service, reply)).output == "café"


@pytest.mark.parametrize(("reply", "cause"), BROKEN)
async def test_an_agents_reply_that_is_not_whole_is_an_error(runtime, service, reply, cause):
    run = await reply_of(runtime, service, reply)
    assert (cause in run.failure.message, run.output, run.failure.repeatable) == (True, "", False)


async def with_tool(runtime, provider, service, reply, calls=1):
    service.handler = reply
    provider.handler = in_turn(*[calling("find")] * calls, chat_reply("Done."))
    agent = chat_agent(provider, tools=[Tool(name="find", url=service.url)])
    return await runtime.run(agent, asking(), timeout=30)


@pytest.mark.parametrize("reply", READABLE)
async def test_a_tools_reply_is_read_in_its_declared_charset(runtime, provider, service, reply):
    assert "café" in tool_results(await with_tool(runtime, provider, service, reply))[0]


@pytest.mark.parametrize(("reply", "cause"), BROKEN)
async def test_a_tools_reply_that_is_not_whole_is_an_error(
    runtime, provider, service, reply, cause
):
    run = await with_tool(runtime, provider, service, reply)
    assert (cause in run.failure.message, len(provider.requests)) == (True, 1)


async def test_a_tool_may_answer_with_nothing(runtime, provider, service):
    run = await with_tool(runtime, provider, service, typed(b"", "application/json"))
    assert (run.failure, tool_results(run)) == (None, [""])


async def test_a_transcript_over_the_limit_ends_the_case(runtime, provider, service, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_transcript_bytes", 25_000)
    run = await with_tool(runtime, provider, service, Reply("é" * 5000), calls=9)
    assert "EVALPLATFORM_MAX_TRANSCRIPT_BYTES" in run.failure.message
    assert (len(tool_results(run)), len(service.requests)) == (2, 3)


async def test_context_counts_towards_a_transcripts_limit(runtime, service, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_transcript_bytes", 1000)
    run = await reply_of(runtime, service, {"output": "Hi", "context": ["x" * 1000]})
    assert "EVALPLATFORM_MAX_TRANSCRIPT_BYTES" in run.failure.message

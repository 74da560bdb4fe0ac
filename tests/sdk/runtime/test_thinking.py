import pytest
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from agents.templatetags.conversation import conversation
from evalplatform_sdk.runtime.formats import read_messages, recorded_run
from evalplatform_sdk.runtime.specs import ChatAgent, HttpAgent
from tests.sdk.runtime.support import asking, calling, chat_agent, model_at, replaying
from tests.sdk.runtime.test_provider_apis import (
    ANSWERS,
    LOOKUP,
    message,
    response,
    valid_requests,
)
from tests.support.scripted import chat_reply, error_reply, in_turn, tool_call

TAGGED = "<think>Is it Oslo? No.</think> Bergen."
DONE = chat_reply("Done.")


def recorded(content, **fields):
    return recorded_run(read_messages([{"role": "assistant", "content": content, **fields}]))


@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        (TAGGED, "Is it Oslo? No.", "Bergen."),
        (
            "\n<THINKING>\nOslo?\n</THINKING>\n\n<think>No.</think>Bergen.",
            "Oslo?\n\nNo.",
            "Bergen.",
        ),
        ("<think>\n\n</think>\n\nBergen.", "", "Bergen."),
        ("Oslo? No.\n</think>\n\nBergen.", "Oslo? No.", "Bergen."),
        ("<think>Oslo, or", "Oslo, or", ""),
        ("[THINK]Oslo?[/THINK]Bergen.", "Oslo?", "Bergen."),
        ("<think>Hm.</think>End it with </think>.", "Hm.", "End it with </think>."),
    ],
)
def test_thinking_in_tags_is_kept_apart(text, thinking, answer):
    run = recorded(text)
    assert (run.messages[0].thinking, run.output) == (thinking, answer)


@pytest.mark.parametrize(
    "text", ["Write <think>this</think> first.", "End with `</think>`.", '{"tag": "a </think> b"}']
)
def test_an_answer_that_mentions_the_tags_stays_whole(text):
    assert recorded(text).output == text


@given(st.lists(st.sampled_from(["<think>", "</think>", "<thought>", "x", " ", "\n", "`", "{"])))
def test_no_word_is_lost_between_thinking_and_answer(pieces):
    text = "".join(f"w{n}w" if piece == "x" else piece for n, piece in enumerate(pieces))
    said = recorded(text).messages[0]
    assert text.endswith(said.content)
    assert (said.thinking + said.content).count("w") == text.count("w")


@pytest.mark.parametrize(
    "run",
    [
        recorded("Bergen.", reasoning_content="Oslo?", reasoning="Oslo?"),
        recorded([{"type": "reasoning", "content": "Oslo?"}, {"type": "text", "text": "Bergen."}]),
        recorded(**recorded("<think>Oslo?</think>Bergen.").messages[0].dump()),
    ],
)
def test_a_recordings_thinking_is_shown_in_its_transcript(run):
    assert (run.messages[0].thinking, run.output) == ("Oslo?", "Bergen.")
    assert "Oslo?" in render_to_string("components/conversation.html", conversation(run))


async def test_every_kind_of_agent_is_scored_without_its_thinking(runtime, provider, service):
    provider.handler, service.handler = chat_reply(TAGGED), {"output": TAGGED}
    for agent in (chat_agent(provider), HttpAgent(url=service.url)):
        run = await runtime.run(agent, asking(), timeout=30)
        assert (run.output, run.messages[-1].thinking) == ("Bergen.", "Is it Oslo? No.")


@pytest.mark.parametrize(
    "reply",
    [
        {"output": "Bergen.", "thinking": "Oslo?"},
        {
            "content": [
                {"type": "thinking", "thinking": "Oslo?"},
                {"type": "text", "text": "Bergen."},
            ]
        },
        chat_reply("Bergen.", reasoning_content="Oslo?"),
    ],
)
async def test_a_service_may_pass_its_models_thinking_on(runtime, service, reply):
    service.handler = reply
    run = await runtime.run(HttpAgent(url=service.url), asking(), timeout=30)
    assert (run.output, run.messages[-1].thinking) == ("Bergen.", "Oslo?")


async def test_thinking_alone_is_an_error(runtime, service):
    service.handler = {"output": "<think>Oslo, or"}
    run = await runtime.run(HttpAgent(url=service.url), asking(), timeout=30)
    assert run.failure.detail == {"code": "unfinished"}


async def test_an_empty_answer_is_not_replaced_by_the_turn_befores(runtime, provider):
    provider.handler = in_turn(chat_reply("Bergen."), chat_reply(""))
    assert (await runtime.run(chat_agent(provider), asking("A", "B"), timeout=30)).output == ""


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": "Look."},
        {"reasoning_content": ""},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "sealed"}]},
    ],
)
async def test_reasoning_goes_back_as_it_came_in_later_turns_too(runtime, provider, fields):
    signed = tool_call("lookup", id="") | {"extra_content": {"google": {"thought_signature": "s"}}}
    provider.handler = in_turn(chat_reply(tool_calls=[signed], **fields), chat_reply("A", **fields))
    await runtime.run(chat_agent(provider, tools=[LOOKUP]), asking("One", "Two"), timeout=30)
    _, asked, result, answered, _ = provider.requests[2].messages
    assert answered == {"role": "assistant", "content": "A", **fields}
    assert asked.items() >= fields.items()
    assert asked["tool_calls"] == [signed | {"id": result["tool_call_id"]}]


SIGNED = {"type": "thinking", "thinking": "Look.", "signature": "signed"}
SUMMARY = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Look."}]}
USE = {"type": "tool_use", "id": "a:0", "name": "lookup", "input": {}}
CALL = {"type": "function_call", "call_id": "a:0", "name": "lookup", "arguments": "{}"}


@pytest.mark.parametrize(
    ("api", "reply", "thought"),
    [("anthropic", message(SIGNED, USE), SIGNED), ("responses", response(SUMMARY, CALL), SUMMARY)],
)
async def test_signed_reasoning_goes_back_in_later_turns(runtime, provider, api, reply, thought):
    provider.handler = in_turn(reply, ANSWERS[api])
    agent = ChatAgent(model=model_at(provider, api=api), tools=[LOOKUP])
    run = await runtime.run(agent, asking("One", "Two"), timeout=30)
    sent = str(valid_requests(api, provider)[2])
    assert (str(thought) in sent, run.messages[1].thinking) == (True, "Look.")
    assert sent.count("call00001") == 2


async def test_a_history_gets_reasoning_content_only_when_the_server_asks(runtime, provider):
    def deepseek(request):
        if all("reasoning_content" in m for m in request.messages if m["role"] == "assistant"):
            return DONE
        return error_reply(400, "The `reasoning_content` in the thinking mode must be passed back.")

    provider.handler = deepseek
    first = (("user", "One"), ("lookup", {}, "ok"), ("assistant", "A"))
    task = replaying(*first, ("user", "Two"), ("assistant", "B"))
    run = await runtime.run(chat_agent(provider, tools=[LOOKUP]), task, timeout=30)
    assert (run.failure, run.output, len(provider.requests)) == (None, "Done.", 3)


async def test_a_fallback_is_not_sent_the_first_models_reasoning(runtime, provider, service):
    provider.handler = in_turn(chat_reply("A", reasoning="Hm."), error_reply(400))
    service.handler = in_turn(calling("lookup"), DONE)
    agent = chat_agent(provider, tools=[LOOKUP], fallback_model=model_at(service))
    run = await runtime.run(agent, asking("One", "Two", "Three"), timeout=30, fallback=True)
    assert run.output == "Done."
    assert "Hm." not in str([request.json for request in service.requests])

import json

import pytest

from evalplatform_sdk.runtime.messages import Usage
from evalplatform_sdk.runtime.specs import ChatAgent, Prices, RecordedAgent, Tool
from evalplatform_sdk.runtime.task import Task
from tests.sdk.runtime.support import (
    AWKWARD_TEXT,
    KEY,
    asking,
    calling,
    chat_agent,
    conversation,
    model_at,
    said,
    tool_results,
)
from tests.support.scripted import (
    HANG,
    RESET,
    Reply,
    chat_reply,
    error_reply,
    in_turn,
    tool_call,
)

LOOKUP = Tool(name="lookup", reply={"status": "shipped"})
DONE = chat_reply("Done.")


async def test_only_what_the_user_set_is_sent(runtime, provider):
    agent = chat_agent(provider)
    await runtime.run(agent, asking("Hello"), timeout=30)
    await runtime.run(chat_agent(provider, params={"seed": 0}), asking(), timeout=30)
    bare, tuned = (request.json for request in provider.requests)
    assert bare == {"model": agent.model.name, "messages": [{"role": "user", "content": "Hello"}]}
    assert tuned.keys() == {"model", "messages", "seed"}


async def test_template_syntax_in_a_case_reaches_the_model_as_text(runtime, provider):
    agent = chat_agent(provider, instruction=AWKWARD_TEXT)
    run = await runtime.run(agent, asking(AWKWARD_TEXT), timeout=30)
    assert said(provider.requests[0]) == [("system", AWKWARD_TEXT), ("user", AWKWARD_TEXT)]
    assert run.output == AWKWARD_TEXT


async def test_a_tool_loop_leaves_a_transcript_with_tokens_and_cost(runtime, provider):
    provider.handler = in_turn(calling("lookup", {"order": 7}), chat_reply("It has shipped."))
    model = model_at(provider, prices=Prices(input=2, output=10))
    heard = []
    agent = ChatAgent(model=model, tools=[LOOKUP])
    run = await runtime.run(agent, asking(), timeout=30, on_message=heard.append)
    assert [m.role for m in run.messages] == ["user", "assistant", "tool", "assistant"]
    assert heard == run.messages[1:]
    assert (run.output, run.tool_calls[0].arguments) == ("It has shipped.", {"order": 7})
    assert said(provider.requests[1])[1:] == [
        ("assistant", None),
        ("tool", '{"status": "shipped"}'),
    ]
    assert run.usage == Usage(input_tokens=20, output_tokens=10)
    assert run.cost == pytest.approx((20 * 2 + 10 * 10) / 1e6)


async def test_cached_tokens_cost_their_own_price(runtime, provider):
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80}}
    provider.handler = chat_reply("Hi", usage=usage)
    model = model_at(provider, prices=Prices(input=10, output=10, cached_input=1))
    run = await runtime.run(ChatAgent(model=model), asking(), timeout=30)
    assert run.cost == pytest.approx((20 * 10 + 80) / 1e6)


async def test_one_reply_without_usage_makes_the_cost_unknown(runtime, provider):
    provider.handler = in_turn(calling("lookup"), chat_reply("Done.", usage=None))
    model = model_at(provider, prices=Prices(input=2, output=10))
    run = await runtime.run(ChatAgent(model=model, tools=[LOOKUP]), asking(), timeout=30)
    assert (run.output, run.usage, run.cost) == ("Done.", None, None)


PARTS = [{"type": "thinking", "thinking": "Hm"}, *({"type": "text", "text": t} for t in "ab")]


@pytest.mark.parametrize(
    ("reply", "output", "refusal"),
    [
        (chat_reply(PARTS), "ab", False),
        (chat_reply(None), "", False),
        (chat_reply("a\x00b\ud800"), "a\ufffdb\ufffd", False),
        (chat_reply(None, refusal="I cannot."), "I cannot.", True),
        (chat_reply([{"type": "refusal", "refusal": "No."}]), "No.", True),
        (chat_reply("Half", finish_reason="content_filter"), "Half", True),
    ],
)
async def test_every_form_of_content_is_read(runtime, provider, reply, output, refusal):
    provider.handler = reply
    run = await runtime.run(chat_agent(provider), asking(), timeout=30)
    assert (run.failure, run.output, run.messages[-1].refusal) == (None, output, refusal)


async def test_a_content_filter_is_a_refusal_and_is_not_retried(runtime, provider):
    provider.handler = error_reply(400, "The response was filtered", code="content_filter")
    run = await runtime.run(chat_agent(provider), asking(), timeout=30)
    assert (run.failure, run.messages[-1].refusal, len(provider.requests)) == (None, True, 1)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [(calling("lookup", "{order: 7"), "must be a JSON object"), (calling("x"), "no tool named x")],
)
async def test_a_models_bad_call_goes_back_to_it(runtime, provider, call, complaint):
    provider.handler = in_turn(call, DONE)
    run = await runtime.run(chat_agent(provider, tools=[LOOKUP]), asking(), timeout=30)
    assert (run.failure, run.output) == (None, "Done.")
    assert complaint in provider.requests[1].messages[-1]["content"]


@pytest.mark.parametrize("call_id", ["", "same"])
async def test_parallel_calls_without_ids_of_their_own_are_matched_one_to_one(
    runtime, provider, service, call_id
):
    calls = [tool_call("double", {"n": n}, id=call_id) for n in (1, 2, 3)]
    provider.handler = in_turn(chat_reply(tool_calls=calls), chat_reply(tool_calls=calls), DONE)
    service.handler = lambda request: request.json["n"] * 2
    agent = chat_agent(provider, tools=[Tool(name="double", url=service.url)])
    await runtime.run(agent, asking(), timeout=30)
    sent = provider.requests[-1].messages
    results = {m["tool_call_id"]: m["content"] for m in sent if m["role"] == "tool"}
    asked = [call for message in sent for call in message.get("tool_calls", ())]
    assert len(results) == len(asked) == 6
    for call in asked:
        assert int(results[call["id"]]) == 2 * json.loads(call["function"]["arguments"])["n"]


async def test_an_agent_that_never_stops_calling_tools_is_an_error(runtime, provider):
    provider.handler = calling("lookup")
    run = await runtime.run(chat_agent(provider, tools=[LOOKUP], max_steps=3), asking(), timeout=30)
    assert (run.failure.detail, len(run.tool_calls)) == ({"code": "max_steps"}, 3)


async def test_reasoning_goes_back_with_its_calls_and_only_its_text_is_kept(runtime, provider):
    thinking = chat_reply(tool_calls=[tool_call("lookup")], reasoning_content="Look first.")
    provider.handler = in_turn(thinking, DONE)
    run = await runtime.run(chat_agent(provider, tools=[LOOKUP]), asking(), timeout=30)
    assert provider.requests[1].messages[1]["reasoning_content"] == "Look first."
    assert (run.messages[1].thinking, run.messages[1].provider_state) == ("Look first.", {})


async def test_a_tools_own_error_is_shown_to_the_model(runtime, provider, service):
    provider.handler, service.handler = in_turn(calling("pay"), DONE), Reply("No such order", 404)
    agent = chat_agent(provider, tools=[Tool(name="pay", url=service.url)])
    run = await runtime.run(agent, asking(), timeout=30)
    assert (run.failure, run.messages[2].is_error) == (None, True)
    assert "No such order" in tool_results(run)[0]


@pytest.mark.parametrize(("read_only", "sent", "marked"), [(True, 5, 0), (False, 1, 1)])
async def test_only_a_read_only_tool_is_called_again(
    runtime, provider, service, read_only, sent, marked
):
    marks = []

    async def mark():
        marks.append(len(service.requests))

    provider.handler, service.handler = calling("pay"), RESET
    agent = chat_agent(provider, tools=[Tool(name="pay", url=service.url, read_only=read_only)])
    run = await runtime.run(agent, asking(), timeout=30, before_unsafe=mark)
    assert (run.failure.kind, run.failure.repeatable) == ("agent", read_only)
    assert (len(service.requests), marks) == (sent, [0] * marked)


async def test_a_wrong_key_after_a_side_effect_ends_the_case_for_good(runtime, provider, service):
    provider.handler = in_turn(calling("pay"), error_reply(401))
    agent = chat_agent(provider, tools=[Tool(name="pay", url=service.url)])
    run = await runtime.run(agent, asking(), timeout=30)
    assert not run.failure.repeatable


async def test_a_tool_that_echoes_its_key_does_not_put_it_in_the_transcript(
    runtime, provider, service
):
    provider.handler = in_turn(calling("debug"), DONE)
    service.handler = lambda request: dict(request.headers)
    headers = {"Authorization": f"Bearer {KEY}", "X-Tenant": "north-east-region"}
    agent = chat_agent(provider, tools=[Tool(name="debug", url=service.url, headers=headers)])
    run = await runtime.run(agent, asking(), timeout=30)
    assert KEY not in run.model_dump_json()
    assert json.loads(tool_results(run)[0])["X-Tenant"] == "north-east-region"


async def test_a_timeout_keeps_what_came_before_it(runtime, provider):
    provider.handler = in_turn(calling("lookup"), HANG)
    run = await runtime.run(chat_agent(provider, tools=[LOOKUP]), asking(), timeout=1)
    assert (run.failure.kind, len(run.tool_calls)) == ("timeout", 1)


@pytest.mark.parametrize(("fallback", "output"), [(True, "Spare"), (False, "")])
async def test_the_fallback_model_answers_only_when_it_is_asked_for(
    runtime, provider, service, fallback, output
):
    provider.handler, service.handler = error_reply(500), chat_reply("Spare")
    agent = chat_agent(provider, fallback_model=model_at(service))
    run = await runtime.run(agent, asking(), timeout=30, fallback=fallback)
    assert (run.output, run.used_fallback) == (output, fallback)


async def test_each_open_question_is_answered_and_given_answers_are_history(runtime, provider):
    provider.handler = lambda request: chat_reply(request.prompt.upper())
    messages = conversation(("user", "a"), ("assistant", "given"), ("user", "b"), ("user", "c"))
    run = await runtime.run(chat_agent(provider), Task(messages), timeout=30)
    assert [text for _, text in said(provider.requests[-1])] == ["a", "given", "b", "B", "c"]
    assert [m.content for m in run.messages if m.generated] == ["B", "C"]


async def test_a_case_may_end_with_a_tools_result(runtime, provider):
    messages = conversation(("user", "Where is it?"), ("lookup", {}, "shipped"))
    run = await runtime.run(chat_agent(provider), Task(messages), timeout=30)
    assert said(provider.requests[0])[-1] == ("tool", "shipped")
    assert (run.failure, run.tool_calls) == (None, [])


async def test_a_case_with_nothing_to_answer_is_an_error(runtime, provider):
    messages = conversation(("user", "a"), ("assistant", "b"))
    run = await runtime.run(chat_agent(provider), Task(messages), timeout=30)
    assert "no user message left" in run.failure.message
    assert not provider.requests


async def test_a_recorded_agent_cannot_be_run(runtime):
    run = await runtime.run(RecordedAgent(), asking(), timeout=30)
    assert "made elsewhere" in run.failure.message

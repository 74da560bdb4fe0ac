"""Only a finished answer is scored, whichever API says that it is not one."""

import pytest

from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.runtime.retries import Retries
from evalplatform_sdk.runtime.specs import ChatAgent, HttpAgent, Prices, Tool
from tests.sdk.runtime.support import asking, model_at
from tests.sdk.runtime.test_provider_apis import (
    ANSWERS,
    anthropic_error,
    message,
    output_message,
    response,
    valid_requests,
)
from tests.support.scripted import Reply, chat_reply, error_reply, in_turn, tool_call

HALF = {"type": "text", "text": "Half"}
HALF_ITEM = output_message({"type": "output_text", "text": "Half", "annotations": []})
AT_LIMIT = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
USE = {"type": "tool_use", "id": "a", "name": "pay", "input": {}}
CALL_ITEM = {"type": "function_call", "call_id": "a", "name": "pay", "arguments": ""}
LIMIT = {"chat": "max_tokens", "responses": "max_output_tokens", "anthropic": "max_tokens"}


def stopped(reason, content="Half", calls=(), **choice):
    body = chat_reply(content, tool_calls=calls, finish_reason=reason).body
    body["choices"][0] |= choice
    return body


@pytest.fixture
def run_on(runtime, provider, service):
    async def run(api, *replies, limit=None):
        provider.handler = in_turn(*replies)
        agent = ChatAgent(
            model=model_at(provider, api=api, prices=Prices(input=1, output=1)),
            tools=[Tool(name="pay", url=service.url)],
            params={LIMIT[api]: limit} if limit else {},
        )
        return await runtime.run(agent, asking(), timeout=30)

    return run


@pytest.mark.parametrize(
    ("api", "fault", "cause"),
    [
        ("chat", stopped("error", error={"code": 502, "message": "Hung up"}), "502): Hung up"),
        ("chat", stopped("stop", error={"message": "Hung up"}), "Hung up"),
        ("chat", stopped("error", calls=[tool_call("pay")]), "error"),
        ("chat", stopped("insufficient_system_resource"), "insufficient_system_resource"),
        ("chat", stopped("abort"), "abort"),
        ("responses", response(HALF_ITEM, status="failed"), "failed"),
        ("anthropic", message(HALF) | {"stop_reason": "server_timeout"}, "server_timeout"),
    ],
)
async def test_a_reply_that_broke_off_is_retried_and_then_an_error(
    run_on, provider, service, api, fault, cause
):
    run = await run_on(api, fault)
    assert cause in run.failure.message
    assert (len(provider.requests), len(service.requests)) == (Retries().attempts, 0)
    mended = await run_on(api, fault, ANSWERS[api])
    assert (mended.failure, [m.content for m in mended.messages]) == (None, ["Hello", "Shipped."])
    assert run.cost / Retries().attempts == pytest.approx(mended.cost / 2)


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", stopped("length", calls=[tool_call("pay", " ")])),
        ("chat", stopped("tool_calls", calls=[tool_call("pay")], native_finish_reason="length")),
        ("responses", response(HALF_ITEM, CALL_ITEM, **AT_LIMIT)),
        ("responses", response(CALL_ITEM | {"status": "incomplete"})),
        ("anthropic", message(HALF, USE, stop_reason="max_tokens")),
        ("anthropic", message(USE, stop_reason="schema_enforcement_failed")),
        ("anthropic", message(HALF, stop_reason="model_context_window_exceeded")),
        ("chat", stopped("function_call_filter: MALFORMED_FUNCTION_CALL", None)),
        ("chat", stopped("repetition")),
        ("chat", stopped("a_reason_of_next_year")),
        ("chat", stopped("length", None)),
        ("chat", stopped("length", "<think>Oslo, or")),
        ("responses", response(HALF_ITEM, status="cancelled")),
        ("responses", response(status="queued")),
        ("responses", response({"type": "reasoning", "id": "r", "summary": []}, **AT_LIMIT)),
    ],
)
async def test_an_unfinished_reply_is_a_paid_error_and_calls_no_tool(
    run_on, provider, service, api, reply
):
    run = await run_on(api, reply, limit=50)
    assert run.failure.detail["code"] in ("token_limit", "unfinished")
    assert (run.tool_calls, len(service.requests), len(provider.requests)) == ([], 0, 1)
    assert run.cost > 0


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", stopped("length")),
        ("responses", response(HALF_ITEM, **AT_LIMIT)),
        ("anthropic", message(HALF, stop_reason="max_tokens")),
    ],
)
async def test_a_cut_answer_is_scored_only_at_the_users_own_limit(run_on, api, reply):
    theirs, own = await run_on(api, reply), await run_on(api, reply, limit=5)
    assert (theirs.failure.detail, theirs.cut_off) == ({"code": "token_limit"}, False)
    assert (own.failure, own.output, own.cut_off) == (None, "Half", True)
    assert not (await run_on(api, ANSWERS[api], limit=5)).cut_off


@pytest.mark.parametrize(
    ("reply", "body", "failed", "cut_off"),
    [
        (stopped("stop"), None, False, False),
        ({"output": "Half", "stop_reason": "handed_over"}, None, False, False),
        (stopped("stop", error={"code": 502}), None, True, False),
        (message(HALF, stop_reason="max_tokens"), None, True, False),
        (stopped("length"), {"max_tokens": 5}, False, True),
        (stopped("length", ""), {"max_tokens": 5}, True, False),
    ],
)
async def test_a_service_that_passes_a_models_reply_on_is_held_to_its_stop_reason(
    runtime, service, reply, body, failed, cut_off
):
    service.handler = reply
    run = await runtime.run(HttpAgent(url=service.url, body=body), asking(), timeout=30)
    assert (run.failure is not None, run.cut_off) == (failed, cut_off)


@pytest.mark.parametrize("arguments", ['{"amount": 1', " "])
@pytest.mark.parametrize("at_limit", [False, True])
async def test_a_cut_call_that_the_server_labels_as_whole_is_never_made(
    runtime, provider, service, arguments, at_limit
):
    cut = stopped("tool_calls", None, [tool_call("pay", arguments)])
    cut["usage"] = {"prompt_tokens": 5, "completion_tokens": 50 if at_limit else 20}
    provider.handler = in_turn(cut, ANSWERS["chat"])
    pay = Tool(name="pay", url=service.url, parameters={"type": "object", "required": ["amount"]})
    agent = ChatAgent(model=model_at(provider), tools=[pay], params={"max_tokens": 50})
    run = await runtime.run(agent, asking(), timeout=30)
    assert len(service.requests) == 0
    assert (run.failure and run.failure.detail) == ({"code": "token_limit"} if at_limit else None)


async def test_our_own_cap_leaves_room_for_thinking_without_a_budget(run_on, provider):
    await run_on("anthropic", ANSWERS["anthropic"])
    assert provider.requests[0].json["max_tokens"] == 20_480


SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "x"}}
PAUSED = message(HALF, SEARCH, stop_reason="pause_turn")


async def test_a_paused_turn_is_sent_back_and_continued(run_on, provider):
    run = await run_on("anthropic", PAUSED, ANSWERS["anthropic"])
    assert [m.content for m in run.messages] == ["Hello", "Half", "Shipped."]
    last = valid_requests("anthropic", provider)[1]["messages"][-1]
    assert (last, run.usage.output_tokens) == ({"role": "assistant", "content": [HALF, SEARCH]}, 60)


async def test_a_turn_that_is_paused_for_ever_is_an_error(run_on):
    assert "pause_turn" in (await run_on("anthropic", PAUSED)).failure.message


def forbidden(**metadata):
    return Reply({"error": {"code": 403, "message": "No", "metadata": metadata}}, 403)


BLOCKED = "Output blocked by content filtering policy"


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", forbidden(reasons=["violence"], flagged_input="Hello")),
        ("chat", forbidden(error_type="content_policy_violation")),
        ("chat", {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        ("chat", stopped("error", None, native_finish_reason="SAFETY")),
        ("chat", stopped("error", error={"code": "content_filter"})),
        ("chat", stopped("content_filter", calls=[tool_call("pay")])),
        ("chat", error_reply(400, "Content Exists Risk")),
        ("responses", response(status="failed", error={"code": "bio_policy", "message": "No"})),
        ("anthropic", anthropic_error(400, "invalid_request_error", BLOCKED)),
        ("anthropic", message(USE, stop_reason="refusal")),
    ],
)
async def test_a_filter_is_a_refusal_of_that_one_case(run_on, provider, service, api, reply):
    run = await run_on(api, reply)
    assert (run.failure, run.messages[-1].refusal, run.tool_calls) == (None, True, [])
    assert (len(provider.requests), len(service.requests)) == (1, 0)


@pytest.mark.parametrize(
    "reply", [forbidden(), Reply([{"error": {"code": 400, "message": "API key not valid."}}], 400)]
)
async def test_a_refused_key_is_not_taken_for_a_filter(run_on, reply):
    with pytest.raises(Halt, match="refused the key"):
        await run_on("chat", reply)

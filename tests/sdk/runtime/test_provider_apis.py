"""Our requests and the scripted replies are both held to the types of the providers' SDKs."""

from collections.abc import Iterator

import pytest
from anthropic import types as anthropic
from anthropic.types import message_create_params
from openai.types import responses
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import response_create_params
from pydantic import ConfigDict, TypeAdapter, ValidationError

from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.runtime.messages import Message, Usage
from evalplatform_sdk.runtime.specs import ChatAgent, Tool
from evalplatform_sdk.runtime.task import Task
from tests.sdk.runtime.support import KEY, asking, conversation, model_at, user
from tests.support.scripted import Reply, chat_reply, in_turn, tool_call

CLOSED = ConfigDict(extra="forbid", arbitrary_types_allowed=True, defer_build=True)
REQUESTS = {
    api: TypeAdapter(list[params], config=CLOSED)
    for api, params in {
        "chat": completion_create_params.CompletionCreateParamsNonStreaming,
        "responses": response_create_params.ResponseCreateParamsNonStreaming,
        "anthropic": message_create_params.MessageCreateParamsNonStreaming,
    }.items()
}
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
LOOKUP = Tool(name="lookup", description="Find an order.", parameters=SCHEMA, reply="shipped")


def exhaust(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for item in value.values() if isinstance(value, dict) else value:
            exhaust(item)


def valid_requests(api, provider):
    bodies = [request.json for request in provider.requests]
    exhaust(REQUESTS[api].validate_python(bodies))
    return bodies


def checked(model, body):
    model.model_validate(body)
    return body


def response(*output, **fields):
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 0},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": 130,
    }
    body = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "error": None}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "usage": usage}
    return checked(responses.Response, body | {"output": list(output)} | fields)


def output_message(part):
    fields = {"id": "msg_1", "role": "assistant", "status": "completed"}
    return {"type": "message", "content": [part], **fields}


def message(*content, stop_reason="end_turn"):
    usage = {
        "input_tokens": 30,
        "cache_creation_input_tokens": 10,
        "cache_read_input_tokens": 60,
        "output_tokens": 30,
    }
    body = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return checked(anthropic.Message, body | {"content": list(content), "stop_reason": stop_reason})


def anthropic_error(status, kind, text):
    body = {"type": "error", "error": {"type": kind, "message": text}}
    return Reply(checked(anthropic.ErrorResponse, body), status)


ANSWERS = {
    "chat": checked(ChatCompletion, chat_reply("Shipped.").body),
    "responses": response(
        output_message({"type": "output_text", "text": "Shipped.", "annotations": []})
    ),
    "anthropic": message({"type": "text", "text": "Shipped."}),
}


@pytest.mark.parametrize("api", ANSWERS)
async def test_a_long_history_with_tools_is_a_valid_request(runtime, provider, api):
    provider.handler = ANSWERS[api]
    history = conversation(
        ("user", "Hello"), ("lookup", {"order": 1}, ""), ("assistant", "Lost."), ("user", "And 2?")
    )
    agent = ChatAgent(model=model_at(provider, api=api), instruction="Be brief.", tools=[LOOKUP])
    run = await runtime.run(agent, Task(history), timeout=30)
    assert run.output == "Shipped."
    assert "Be brief." in str(valid_requests(api, provider))


@pytest.mark.parametrize("api", ANSWERS)
async def test_asking_for_json_is_a_valid_request(runtime, provider, api):
    provider.handler = ANSWERS[api]
    described = {"name": "reply", "schema": SCHEMA, "strict": True}
    for asked in ({"type": "json_object"}, {"type": "json_schema", "json_schema": described}):
        params = {"response_format": asked}
        await runtime.complete(model_at(provider, api=api), [user("Hello")], params=params)
    assert str(SCHEMA) in str(valid_requests(api, provider)[1])


@pytest.mark.parametrize("api", ANSWERS)
@pytest.mark.parametrize("params", [{"tempreture": 0}, {"tools": [{"type": "function", "x": 1}]}])
async def test_the_sdk_types_do_refuse_a_wrong_request(runtime, provider, api, params):
    provider.handler = ANSWERS[api]
    await runtime.complete(model_at(provider, api=api), [user("Hello")], params=params)
    with pytest.raises(ValidationError):
        valid_requests(api, provider)


async def test_responses_gets_its_reasoning_back_with_the_results(runtime, provider):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1"}
    call |= tool_call("lookup", {"order": 1})["function"]
    provider.handler = in_turn(response(reasoning, call), ANSWERS["responses"])
    agent = ChatAgent(model=model_at(provider, api="responses"), tools=[LOOKUP])
    run = await runtime.run(agent, asking(), timeout=30)
    result = {"type": "function_call_output", "call_id": "c1", "output": "shipped"}
    assert valid_requests("responses", provider)[1]["input"][1:] == [reasoning, call, result]
    assert provider.requests[0].path == "/v1/responses"
    assert run.usage == Usage(
        input_tokens=200, cached_input_tokens=120, output_tokens=60, reasoning_tokens=40
    )


async def test_anthropic_gets_its_thinking_back_and_parallel_results_in_one_message(
    runtime, provider
):
    thinking = {"type": "thinking", "thinking": "Look.", "signature": "signed"}
    calls = [{"type": "tool_use", "id": n, "name": "lookup", "input": {}} for n in ("a", "b")]
    provider.handler = in_turn(
        message(thinking, *calls, stop_reason="tool_use"), ANSWERS["anthropic"]
    )
    model = model_at(provider, api="anthropic", api_key_env="MODEL_KEY")
    params = {"thinking": {"type": "enabled", "budget_tokens": 8000}}
    run = await runtime.run(
        ChatAgent(model=model, tools=[LOOKUP], params=params), asking(), timeout=30
    )
    body, request = valid_requests("anthropic", provider)[1], provider.requests[1]
    assert body["messages"][1]["content"] == [thinking, *calls]
    assert [block["tool_use_id"] for block in body["messages"][2]["content"]] == ["a", "b"]
    assert body["max_tokens"] > 8000
    assert (request.path, request.headers["anthropic-version"]) == ("/v1/messages", "2023-06-01")
    assert (request.headers["x-api-key"], request.headers["Authorization"]) == (KEY, None)
    assert run.usage == Usage(
        input_tokens=200, cached_input_tokens=120, cache_write_tokens=20, output_tokens=60
    )


def test_a_suite_runs_its_agent_and_its_judge_on_different_apis(embedded, provider, service):
    provider.handler = ANSWERS["responses"]
    service.handler = message({"type": "text", "text": '{"reasoning": "Right.", "score": 90}'})
    agent = {"name": "a", "model": {"base_url": provider.base_url, "name": "m", "api": "responses"}}
    suite = embedded.write_suite(
        provider.base_url,
        1,
        agent=agent,
        judge={"base_url": service.base_url, "name": "m", "api": "anthropic", "api_key_env": "K"},
        functions=[{"id": "llm_as_judge", "config": {"prompt": "Is it right?"}}],
    )
    assert embedded.json("run", suite, check=0, K=KEY)["score"] == 90
    assert len(valid_requests("responses", provider)) == 1
    assert "Shipped." in str(valid_requests("anthropic", service))
    assert service.requests[0].headers["x-api-key"] == KEY


async def test_anthropic_is_never_sent_an_error_result_without_content(runtime, provider):
    provider.handler = ANSWERS["anthropic"]
    *history, result = conversation(("user", "Hello"), ("lookup", {}, ""))
    failed = Message(role="tool", tool_call_id=result.tool_call_id, is_error=True)
    await runtime.complete(model_at(provider, api="anthropic"), [*history, failed])
    assert valid_requests("anthropic", provider)[0]["messages"][-1]["content"][0]["content"]


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("responses", response(output_message({"type": "refusal", "refusal": "No."}))),
        ("responses", response(incomplete_details={"reason": "content_filter"})),
        ("anthropic", message(stop_reason="refusal")),
    ],
)
async def test_a_refusal_is_an_answer(runtime, provider, api, reply):
    provider.handler = reply
    assert (await runtime.complete(model_at(provider, api=api), [user("Hello")])).message.refusal


@pytest.mark.parametrize(
    ("api", "fault"),
    [
        ("responses", response(status="failed", error={"code": "server_error", "message": "Oh"})),
        ("anthropic", anthropic_error(529, "overloaded_error", "Overloaded")),
    ],
)
async def test_a_providers_own_passing_fault_is_retried(runtime, provider, api, fault):
    provider.handler = in_turn(fault, ANSWERS[api])
    completion = await runtime.complete(model_at(provider, api=api), [user("Hello")])
    assert completion.message.content == "Shipped."


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (anthropic_error(401, "authentication_error", "invalid x-api-key"), "refused the key"),
        (anthropic_error(404, "not_found_error", "model: m"), "was not found"),
        (anthropic_error(402, "billing_error", "Pay"), "no quota left"),
    ],
)
async def test_anthropics_lasting_faults_halt(runtime, provider, fault, cause):
    provider.handler = fault
    with pytest.raises(Halt, match=cause):
        await runtime.complete(model_at(provider, api="anthropic"), [user("Hello")])

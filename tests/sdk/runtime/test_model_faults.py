import asyncio
from email.utils import formatdate

import pytest

from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.runtime.clock import deadline
from evalplatform_sdk.runtime.errors import CallFailed, Halt
from evalplatform_sdk.runtime.retries import Retries, retry_after
from evalplatform_sdk.runtime.specs import ChatAgent, Endpoint
from tests.sdk.runtime.support import KEY, asking, chat_agent, model_at, new_runtime, user
from tests.support.scripted import (
    HANG,
    RESET,
    Reply,
    chat_reply,
    closed_port,
    echo,
    error_reply,
    in_turn,
)

PASSING_FAULTS = [
    error_reply(500),
    error_reply(529),
    RESET,
    Reply("<html>Gateway</html>"),
    Reply({"choices": []}),
    Reply({"error": {"code": 502, "message": "Upstream failed"}}),
]


@pytest.mark.parametrize("fault", PASSING_FAULTS)
async def test_a_passing_fault_is_retried_a_few_times_and_other_cases_go_on(
    runtime, provider, fault
):
    handlers = {"flaky": in_turn(fault, fault, chat_reply("At last")), "dead": in_turn(fault)}
    provider.handler = lambda request: handlers[request.prompt](request)
    agent = chat_agent(provider)
    flaky, dead = await asyncio.gather(
        *(runtime.run(agent, asking(q), timeout=30) for q in handlers)
    )
    assert (flaky.output, dead.failure.kind, dead.failure.repeatable) == ("At last", "agent", True)
    assert len(provider.requests) == 3 + Retries().attempts


async def test_waits_between_attempts_are_random_under_a_doubling_ceiling(monkeypatch):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", note)
    for _ in range(50):
        await Retries(first_delay=1).wait(3)
    assert len(set(waits)) == 50
    assert 2 < max(waits) <= 4


async def test_calls_that_hang_are_sent_again_however_many_hung_before(runtime, provider):
    model = model_at(provider)
    await runtime.complete(model, [user("The model is known to be quick")])
    for _ in range(3):
        provider.handler = in_turn(HANG, chat_reply("Second try"))
        async with deadline(2):
            completion = await runtime.complete(model, [user("Hello")])
        assert completion.message.content == "Second try"


async def test_a_model_that_never_answers_ends_as_a_timeout(provider):
    provider.handler = in_turn(chat_reply("The model is known to be quick"), HANG)
    agent = chat_agent(provider)
    async with new_runtime(retries=Retries(first_delay=60)) as runtime:
        await runtime.run(agent, asking(), timeout=30)
        run = await runtime.run(agent, asking(), timeout=1)
    assert run.failure.kind == "timeout"


async def test_a_model_that_is_down_is_named_in_the_error(runtime):
    with closed_port() as reserved:
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        agent = ChatAgent(model=Endpoint(base_url=f"{url}/v1", name="local"))
        run = await runtime.run(agent, asking(), timeout=30)
    assert run.failure.message.startswith(f"The model local failed. Could not connect to {url}")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error_reply(401, "Incorrect API key"), "refused the key"),
        (error_reply(400, "API key not valid."), "refused the key"),
        (error_reply(404, "No such model", code="model_not_found"), "was not found"),
        (Reply({"error": "model 'llama' not found"}, 404), "was not found"),
        (error_reply(429, "You exceeded it", code="insufficient_quota"), "no quota left"),
        (error_reply(400, "Your credit balance is too low"), "no quota left"),
        (error_reply(400, "You have reached your specified API usage limits."), "no quota left"),
        (error_reply(429, "Come back", headers={"Retry-After": 86400}), "wait of 86,400 s"),
    ],
)
async def test_a_fault_that_every_case_would_meet_halts_at_once(runtime, provider, reply, cause):
    provider.handler = reply
    with pytest.raises(Halt, match=cause):
        await runtime.run(chat_agent(provider), asking(), timeout=30)
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error_reply(400, "Unsupported parameter", code="unsupported"), "unsupported"),
        (error_reply(400, "This model's maximum context length is 8"), "context_window_exceeded"),
        (error_reply(429, "Request too large for it", code="tokens"), "tokens"),
    ],
)
async def test_a_request_that_is_wrong_in_itself_fails_alone(runtime, provider, reply, code):
    provider.handler = reply
    run = await runtime.run(chat_agent(provider), asking(), timeout=30)
    assert (run.failure.detail, len(provider.requests)) == ({"code": code}, 1)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": formatdate(1030, usegmt=True), "date": formatdate(1000, usegmt=True)}, 30),
        ({"retry-after": formatdate(1000, usegmt=True)}, 0),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert retry_after(headers) == seconds


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize("status", [200, 400, 401, 500])
async def test_keys_that_a_provider_echoes_are_absent_from_errors(runtime, provider, api, status):
    provider.handler = lambda request: Reply(f"{request.path} {request.headers}", status)
    model = model_at(
        provider,
        api=api,
        base_url=f"{provider.base_url}?key=in/the+address",
        api_key_env="MODEL_KEY",
        headers={"X-Gateway": "gateway-secret"},
    )
    with pytest.raises((CallFailed, Halt)) as raised:
        await runtime.complete(model, [user("Hello")])
    assert KEY in str(provider.requests[0].headers)
    assert str(raised.value).count("[hidden]") == 3
    assert not any(secret in str(raised.value) for secret in (KEY, "address", "gateway-secret"))


async def test_a_stored_key_is_read_for_each_call(provider):
    keys = iter(["old-key", "new-key"])

    async def secrets(secret_id, url):
        return Credentials(api_key=next(keys))

    model = model_at(provider, secret_id="1")
    async with new_runtime(secrets=secrets) as runtime:
        for _ in range(2):
            await runtime.complete(model, [user("Hello")])
    sent = [request.headers["Authorization"] for request in provider.requests]
    assert sent == ["Bearer old-key", "Bearer new-key"]


@pytest.mark.parametrize(
    ("environ", "cause"),
    [(None, "only from the command line"), ({}, "is not set"), ({"K": "a\nb"}, "line break")],
)
async def test_a_key_that_cannot_be_read_halts_before_any_call(provider, environ, cause):
    async with new_runtime(environ=environ) as runtime:
        with pytest.raises(Halt, match=cause):
            await runtime.complete(model_at(provider, api_key_env="K"), [user("Hello")])
    assert not provider.requests


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/deployments/d?api-version=1", "/deployments/d/chat/completions?api-version=1"),
    ],
)
async def test_a_base_url_may_be_pasted_in_any_usual_form(runtime, provider, written, path):
    provider.handler = echo
    await runtime.complete(model_at(provider, base_url=provider.url + written), [user("Hello")])
    assert provider.requests[0].path == path

"""Two runtimes stand for two workers. Only lower bounds on time are asserted."""

import asyncio
import time
from email.utils import formatdate

import pytest

from evalplatform_sdk.runtime.limits import stores
from evalplatform_sdk.runtime.specs import ChatAgent
from tests.sdk.runtime.support import asking, model_at, new_runtime, user
from tests.support.scripted import chat_reply, closed_port, delayed, error_reply, in_turn

ANSWER = chat_reply("Hi")


@pytest.fixture(params=["one process", "redis"])
async def workers(request, monkeypatch):
    url = ""
    if request.param == "redis":
        url = request.getfixturevalue("redis_server").url
        # Falling back to this process's memory would fail, so whatever holds is Redis's doing.
        monkeypatch.setattr(stores, "_rate_limiters", None)
        monkeypatch.setattr(stores, "REDIS_TIMEOUT", 30)
    async with new_runtime(redis_url=url) as first, new_runtime(redis_url=url) as second:
        yield first, second


async def call_all(workers, model, each):
    """The seconds that it takes every worker to make that many calls at once."""
    started = time.monotonic()
    await asyncio.gather(*(w.complete(model, [user("Hi")]) for w in workers for _ in range(each)))
    return time.monotonic() - started


async def test_concurrency_is_capped_across_workers(workers, provider):
    provider.handler = delayed(0.1, ANSWER)
    await call_all(workers, model_at(provider, max_concurrency=3), 6)
    assert len(provider.requests) == 12
    assert 2 <= provider.peak_in_flight <= 3


async def test_requests_a_minute_are_shared(workers, provider):
    assert await call_all(workers, model_at(provider, rpm=1200), 6) >= 11 * 0.05 - 0.06


async def test_tokens_a_minute_are_shared_and_count_the_replies(workers, provider):
    provider.handler = chat_reply("Hi", usage={"prompt_tokens": 10, "completion_tokens": 990})
    model, started = model_at(provider, tpm=600_000), time.monotonic()
    for worker in workers * 4:
        await worker.complete(model, [user("Hi")])
    # A reply is counted at its worker's next call, and 1,000 tokens take 0.1 s.
    assert time.monotonic() - started >= 0.5


@pytest.mark.parametrize("form", ["seconds", "date", "missing"])
async def test_one_workers_refusal_slows_the_other_and_loses_no_case(workers, provider, form):
    headers = {"seconds": {"Retry-After": 1}, "date": {"Retry-After": formatdate(time.time() + 2)}}
    provider.handler = in_turn(error_reply(429, headers=headers.get(form)), ANSWER)
    model, started = model_at(provider), time.monotonic()
    refused = asyncio.create_task(workers[0].complete(model, [user("First")]))
    while not provider.requests:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.5)
    await workers[1].complete(model, [user("Second")])
    assert time.monotonic() - started >= 1
    assert (await refused).message.content == "Hi"


async def test_waiting_for_a_limit_does_not_count_against_the_timeout(runtime, provider):
    provider.handler = in_turn(error_reply(429, headers={"Retry-After": 1.2}), ANSWER)
    run = await runtime.run(ChatAgent(model=model_at(provider)), asking(), timeout=1)
    assert (run.failure, run.output) == (None, "Hi")


async def test_a_call_that_is_given_up_frees_its_slot(workers, provider):
    provider.handler = in_turn(delayed(60, ANSWER), ANSWER)
    agent = ChatAgent(model=model_at(provider, max_concurrency=1))
    assert (await workers[0].run(agent, asking(), timeout=0.3)).failure.kind == "timeout"
    async with asyncio.timeout(10):
        assert (await workers[1].run(agent, asking(), timeout=30)).output == "Hi"


async def test_a_wait_for_redis_can_be_cancelled_at_any_moment(redis_server):
    store = stores.RedisStore(redis_server.url)
    for steps in range(1, 40):
        update = asyncio.create_task(store.update("key", lambda rate_limiter, now: None))
        for _ in range(steps):
            await asyncio.sleep(0)
        running = update.cancel()
        await asyncio.wait([update])
        assert update.cancelled() == running
    await store.close()


async def test_without_redis_a_worker_keeps_the_limits_on_its_own(provider):
    provider.handler = delayed(0.02, ANSWER)
    with closed_port() as reserved:
        async with new_runtime(redis_url=f"redis://127.0.0.1:{reserved.getsockname()[1]}") as alone:
            await call_all([alone], model_at(provider, max_concurrency=1), 4)
    assert (len(provider.requests), provider.peak_in_flight) == (4, 1)

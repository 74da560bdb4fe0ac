import asyncio
import hashlib
import threading
import time

import pytest

from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.runtime.clock import deadline
from evalplatform_sdk.scoring.patterns import compiled
from evalplatform_sdk.scoring.time_limit import limited, run_check, time_left
from tests.support.scoring import case_of, run_of, scored, spec


def test_what_other_threads_use_does_not_count(monkeypatch):
    monkeypatch.setattr(LIMITS, "max_regex_ms", 50)

    def busy():
        while time.thread_time() < 0.06:
            hashlib.sha256(bytes(100_000))

    def wait_for_another_thread(match):
        other = threading.Thread(target=busy)
        other.start()
        other.join()
        return ""

    def work():
        return compiled("a").sub(wait_for_another_thread, "aab", timeout=time_left())

    assert limited(work) == "b"


async def test_waiting_for_another_check_costs_a_case_no_time():
    release = threading.Event()
    asyncio.get_running_loop().call_later(0.2, release.set)

    async def hurried():
        async with deadline(0.1):
            return await run_check(lambda: "done")

    assert await asyncio.gather(run_check(release.wait), hurried()) == [True, "done"]


async def test_a_cancelled_check_that_has_not_begun_never_runs():
    release, ran = threading.Event(), []
    first = asyncio.create_task(run_check(release.wait))
    second = asyncio.create_task(run_check(lambda: ran.append(True)))
    await asyncio.sleep(0)
    second.cancel()
    await asyncio.wait([second])
    release.set()
    await asyncio.gather(first, run_check(list))
    assert not ran


@pytest.mark.parametrize(
    ("function", "answer"),
    [
        ("numeric_match", "1, " * 300_000),
        ("token_f1", "1, " * 300_000),
        (spec("json_match", embedded=True), "[" * 150 + "1," * 300_000),
        (spec("json_schema", where="any_object"), "{}" * 300_000),
    ],
    ids=["numbers", "words", "embedded JSON", "objects"],
)
async def test_an_answer_too_long_to_check_in_time_is_an_error(monkeypatch, function, answer):
    monkeypatch.setattr(LIMITS, "max_regex_ms", 10)
    result = await scored([function], case_of("1"), run_of(answer))
    assert "EVALPLATFORM_MAX_REGEX_MS" in result.failure.message

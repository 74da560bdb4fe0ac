"""The rules of the rate limiter, on a simulated clock."""

import math

import pytest

from evalplatform_sdk.runtime.limits.rate import FORGET_AFTER, SLOT_LEASE, RateLimiter
from evalplatform_sdk.runtime.specs import Endpoint

START = 1000.0


def model(**limits):
    return Endpoint(base_url="http://model.invalid/v1", name="m", **limits)


def starts(rate_limiter, limited, calls, tokens=0, correction=0):
    times = [rate_limiter.reserve(START, limited, tokens, correction) for _ in range(calls)]
    return [time - times[0] for time in times]


def test_requests_a_minute_are_spread_evenly():
    assert starts(RateLimiter(), model(rpm=120), 3) == pytest.approx([0, 0.5, 1])


def test_tokens_a_minute_count_what_calls_really_used():
    assert starts(RateLimiter(), model(tpm=600), 2, tokens=10) == pytest.approx([0, 1])
    assert starts(RateLimiter(), model(tpm=600), 2, tokens=10, correction=20) == pytest.approx(
        [0, 3]
    )


@pytest.mark.parametrize("rpm", [30, 300, 3000])
@pytest.mark.parametrize("says_when", [True, False])
def test_an_unknown_limit_is_learned_from_few_refusals(rpm, says_when):
    rate_limiter, now, full_at, done, refused = RateLimiter(), START, 0, 0, 0
    gap, calls = 60 / rpm, 2 * rpm
    while done < calls:
        now = max(now, rate_limiter.reserve(now, model(), 0, 0))
        # The provider's bucket holds one second's calls.
        if (wait := full_at - now - max(1 - gap, 0)) > 0:
            refused += 1
            rate_limiter.slow_down(now + 0.01, now, math.ceil(wait) if says_when else None)
        else:
            full_at, done = max(full_at, now) + gap, done + 1
    assert refused < calls / 4
    assert now - START < 1.35 * calls * gap


def test_an_unknown_cap_on_concurrency_is_learned_as_a_rate():
    rate_limiter, now, ends, refused = RateLimiter(), START, [0] * 8, 0
    while len(ends) < 8 + 500:
        now = max(now, rate_limiter.reserve(now, model(), 0, 0))
        # The provider runs eight calls at once, for two seconds each.
        if ends[-8] > now:
            refused += 1
            rate_limiter.slow_down(now + 0.01, now, None)
        else:
            ends.append(now + 2)
    assert refused < 500 / 10
    assert now - START < 1.35 * 500 / 4


def test_a_burst_of_refusals_lowers_the_rate_once():
    rate_limiter = RateLimiter()
    rate_limiter.slow_down(START + 1, START, None)
    learned = rate_limiter.learned_rate
    for _ in range(64):
        rate_limiter.slow_down(START + 1.1, START, None)
    assert rate_limiter.learned_rate == learned


def test_a_learned_limit_is_forgotten():
    rate_limiter = RateLimiter()
    rate_limiter.slow_down(START, START, 1)
    assert rate_limiter.is_throttled(START + 60)
    assert not rate_limiter.is_throttled(START + 2 + FORGET_AFTER)


def test_a_caller_that_waits_gets_the_next_free_slot():
    rate_limiter = RateLimiter()
    assert rate_limiter.take_slot(START, "busy", 0, 1)
    assert not rate_limiter.take_slot(START, "small", 0, 1)
    assert not rate_limiter.take_slot(START, "busy", 0, 1)
    assert rate_limiter.take_slot(START, "small", 0, 1)


def test_a_dead_workers_slots_are_freed():
    rate_limiter = RateLimiter()
    assert rate_limiter.take_slot(START, "dead", 0, 1)
    assert not rate_limiter.take_slot(START + SLOT_LEASE - 1, "alive", 0, 1)
    assert rate_limiter.take_slot(START + SLOT_LEASE + 1, "alive", 0, 1)

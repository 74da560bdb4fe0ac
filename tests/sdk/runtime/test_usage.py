import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform_sdk.runtime.messages import Usage
from evalplatform_sdk.runtime.specs import Prices
from evalplatform_sdk.runtime.usage import cost_of, read_usage

THOUGHT = Usage(input_tokens=100, output_tokens=1050, reasoning_tokens=1000)
CACHED = Usage(input_tokens=100, output_tokens=50, cached_input_tokens=60, cache_write_tokens=10)
PROMPT = {"prompt_tokens": 100, "completion_tokens": 50}
ANTHROPIC = {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}
BEDROCK = {"cacheReadInputTokens": 60, "cacheWriteInputTokens": 10, "totalTokens": 150}


@pytest.mark.parametrize(
    "raw",
    [
        PROMPT | {"total_tokens": 1150},
        PROMPT | {"completion_tokens_details": {"reasoning_tokens": 1000}},
        {"inputTokens": 100, "outputTokens": 1050, "reasoningTokens": 1000, "totalTokens": 1150},
        {"promptTokenCount": 100, "candidatesTokenCount": 50, "totalTokenCount": 1150},
    ],
)
def test_thinking_counts_as_output_whether_or_not_it_is_listed(raw):
    assert read_usage(raw) == THOUGHT


@pytest.mark.parametrize(
    "raw",
    [
        PROMPT | {"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10}},
        PROMPT | ANTHROPIC,
        {"input_tokens": 30, "output_tokens": 50} | ANTHROPIC,
        {"input_tokens": 30, "output_tokens": 50, "total_tokens": 150} | ANTHROPIC,
        {"input_tokens": 100, "output_tokens": 50, "total_tokens": 150} | ANTHROPIC,
        {"inputTokens": 30, "outputTokens": 50} | BEDROCK,
        CACHED.dump(),
    ],
)
def test_the_cache_is_counted_once(raw):
    assert read_usage(raw) == CACHED


@given(*[st.integers(0, 10**6)] * 4)
def test_a_reported_total_is_kept(read, wrote, unlisted, cached):
    total = read + wrote + unlisted
    raw = {"input_tokens": read, "output_tokens": wrote, "total_tokens": total}
    assert read_usage(raw | {"cache_read_input_tokens": cached}).total_tokens == total


@pytest.mark.parametrize("raw", [None, {}, {"total_tokens": 5}, {"input_tokens": "many"}])
def test_usage_without_an_input_count_is_unknown(raw):
    assert read_usage(raw) is None


@pytest.mark.parametrize(("price", "written"), [(12.5, 125), (0, 0), (None, 100)])
def test_cache_writes_cost_their_own_price_or_else_the_inputs(price, written):
    prices = Prices(input=10, output=20, cached_input=1, cache_write=price)
    assert cost_of(CACHED, prices) == pytest.approx((300 + 60 + written + 1000) / 1e6)

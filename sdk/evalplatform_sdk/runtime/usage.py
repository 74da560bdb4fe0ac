"""Reads token counts, whoever reports them, and prices them."""

from functools import lru_cache
from typing import Any

from evalplatform_sdk.runtime.messages import Usage
from evalplatform_sdk.runtime.specs import Prices

# Each count's names. A dot leads into an object; case and underscores do not matter.
SPELLINGS = {
    "input": ("prompt_tokens", "input_tokens", "prompt_token_count", "prompt_eval_count"),
    "output": ("completion_tokens", "output_tokens", "candidates_token_count", "eval_count"),
    "total": ("total_tokens", "total_token_count"),
    "reasoning": (
        "reasoning_tokens",
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
        "output_token_details.reasoning",
        "thoughts_token_count",
    ),
    "cache_read": (
        "cached_input_tokens",
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "input_token_details.cache_read",
        "cache_read_input_tokens",
        "prompt_cache_hit_tokens",
        "cached_content_token_count",
    ),
    "cache_write": (
        "cache_write_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "input_token_details.cache_creation",
        "cache_creation_input_tokens",
        "cache_write_input_tokens",
    ),
}
NO_COUNTS = dict.fromkeys(SPELLINGS, 0)
ANTHROPIC_CACHE = {"cache_read_input_tokens", "cache_creation_input_tokens"}


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    return name.replace("_", "").lower()


COUNT_BY_NAME = {_plain(name): count for count, names in SPELLINGS.items() for name in names}


def read_usage(raw: Any) -> Usage | None:
    """Usage whose input includes the cache, and whose output includes thinking.

    Without a count of the input, usage is unknown.
    """
    counts = _counts(raw) if isinstance(raw, dict) else {}
    if "input" not in counts:
        return None
    read, wrote, total, reasoning, cache_read, cache_write = (NO_COUNTS | counts).values()
    cache = cache_read + cache_write
    # Anthropic's input leaves the cache out. Where there is a total, it shows whose does.
    is_anthropic = "input_tokens" in raw and not ANTHROPIC_CACHE.isdisjoint(raw)
    if total == read + wrote + cache or (is_anthropic and not total):
        read += cache
    # Gemini's output leaves thinking out, though it is billed as output.
    unlisted = max(total - read - wrote, 0) if total else reasoning if reasoning > wrote else 0
    return Usage(
        input_tokens=read,
        output_tokens=wrote + unlisted,
        reasoning_tokens=reasoning or unlisted,
        cached_input_tokens=cache_read,
        cache_write_tokens=cache_write,
    )


def _counts(raw: dict[str, Any]) -> dict[str, int]:
    flat = dict(raw)
    for name, details in raw.items():
        if isinstance(details, dict):
            flat |= {f"{name}.{detail}": value for detail, value in details.items()}
    counts: dict[str, int] = {}
    for name, value in flat.items():
        if isinstance(value, int | float) and (count := COUNT_BY_NAME.get(_plain(name))):
            counts[count] = max(counts.get(count, 0), token_count(flat, name))
    return counts


def token_count(counts: Any, name: str) -> int:
    count = counts.get(name) if isinstance(counts, dict) else None
    return int(count) if isinstance(count, int | float) and 0 <= count < 2**31 else 0


def cost_of(usage: Usage | None, prices: Prices | None) -> float | None:
    if usage is None or prices is None:
        return None
    cached = min(usage.cached_input_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - cached)
    priced = (
        (usage.input_tokens - cached - written, prices.input),
        (cached, prices.cached_input),
        (written, prices.cache_write),
        (usage.output_tokens, prices.output),
    )
    return sum(n * (prices.input if price is None else price) for n, price in priced) / 1_000_000

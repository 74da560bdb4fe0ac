"""A model's reply, and what its reason for stopping means. The APIs share one vocabulary."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

from evalplatform_sdk.runtime.messages import Message, Usage

Stop = Literal["finished", "paused", "token_limit", "refused", "failed", "unfinished"]

REASONS: dict[Stop, tuple[str, ...]] = {
    "finished": (
        *("", "stop", "stop_sequence", "end_turn", "end", "eos", "eos_token", "complete"),
        *("completed", "tool_calls", "tool_call", "tool_use", "function_call"),
    ),
    "paused": ("pause_turn", "compaction"),
    "token_limit": ("length", "max_tokens", "max_output_tokens"),
    "refused": (
        *("refusal", "content_filter", "content_filtered", "guardrail_intervened"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
    ),
    # The provider's own trouble, which another attempt may not meet.
    "failed": ("error", "failed", "abort", "insufficient_system_resource", "server_timeout"),
}
STOP_BY_REASON = {reason: stop for stop, reasons in REASONS.items() for reason in reasons}
LIMIT_PARAMS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Reply(NamedTuple):
    message: Message
    usage: Usage | None
    # Why the model stopped, in the provider's words.
    reason: str
    # When its streamed text began, by `clock.counted`.
    first_token_at: float | None = None

    @property
    def stop(self) -> Stop:
        return read_stop(self.reason)


def limit_in(params: Any) -> str:
    """The name under which the user set a token limit, if they did."""
    return next((n for n in LIMIT_PARAMS if isinstance(params, dict) and params.get(n)), "")


@lru_cache(maxsize=64)
def read_stop(reason: str) -> Stop:
    """A reason that we do not know is never taken for a finished answer."""
    # Gemini adds a detail, as in `content_filter: PROHIBITED_CONTENT`.
    return STOP_BY_REASON.get(reason.partition(":")[0].strip().lower(), "unfinished")

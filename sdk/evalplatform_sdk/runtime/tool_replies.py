"""A case's own tool results. A tool that has one is not really called."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from evalplatform_sdk.lib.text import clipped, listed
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.errors import CallFailed
from evalplatform_sdk.runtime.formats import as_text
from evalplatform_sdk.runtime.messages import Message
from evalplatform_sdk.runtime.specs import AgentSpec


class Reply(NamedTuple):
    content: str
    is_error: bool = False


def read_replies(written: Json) -> dict[str, list[Reply]]:
    """For each tool, the results of its calls in turn. Raises `ValueError`."""
    replies = {}
    for name, value in written.items():
        in_turn = isinstance(value, dict) and value.keys() == {"$sequence"}
        items = value["$sequence"] if in_turn else [value]
        if not (items and isinstance(items, list)):
            raise ValueError(f"the `$sequence` of {clipped(name)} must be a list of results.")
        replies[name] = [_read_reply(name, item) for item in items]
    return replies


def _read_reply(name: str, value: Any) -> Reply:
    marks = [key for key in value if key.startswith("$")] if isinstance(value, dict) else []
    if not marks:
        return Reply(as_text(value))
    # A misspelt `$error` must not be sent as a success.
    if len(value) > 1 or marks[0] not in ("$error", "$result"):
        raise ValueError(
            f"`{clipped(marks[0])}` has no meaning in this reply of {clipped(name)}. Give one of "
            "`$error`, `$sequence` and `$result`, by itself."
        )
    return Reply(as_text(value[marks[0]]), is_error=marks[0] == "$error")


class ToolReplies:
    """Hands them out during one run. A tool's last reply answers all its further calls."""

    def __init__(self, written: Json) -> None:
        self._replies = read_replies(written)

    def __contains__(self, name: str) -> bool:
        return name in self._replies

    def check(self, agent: AgentSpec) -> None:
        """Raises `CallFailed` if a tool that the case means to answer could really be called."""
        if agent.has_live_effects:
            raise CallFailed(
                "The case has `tool_replies`, and this agent runs its own tools, so it would "
                "really call them. Have it answer them from its request's `tool_results`, and "
                "mark it as sandboxed."
            )
        if not agent.delegates_tools:
            return
        # With a misspelt name, the tool that was meant would be called.
        tools = [tool.name for tool in agent.all_tools]
        if unknown := [clipped(name) for name in self._replies if name not in tools]:
            raise CallFailed(
                f"The case's tool_replies name {listed(unknown)}, which the agent does not have. "
                f"Its tools: {listed(tools, 30) or 'none'}."
            )

    def take(self, name: str) -> Reply:
        left = self._replies[name]
        return left.pop(0) if len(left) > 1 else left[0]

    def tool_results(self, said: Iterable[Message]) -> list[Json]:
        """For an agent that runs its own tools: those that its calls so far have not used up."""
        used = Counter(call.name for m in said if m.generated for call in m.tool_calls)
        return [
            {"name": name, "arguments": None, "result": content, "is_error": is_error}
            for name, replies in self._replies.items()
            for content, is_error in replies[used[name] :] or replies[-1:]
        ]

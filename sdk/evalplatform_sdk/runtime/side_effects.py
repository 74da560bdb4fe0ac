"""What running an agent again could do in the world, and whether old code can still be run."""

from collections.abc import Iterable, Sequence

from evalplatform_sdk.lib.text import listed
from evalplatform_sdk.runtime.messages import Run
from evalplatform_sdk.runtime.specs import AgentSpec, McpServer

HOW_TO_ALLOW = "allow side effects (--allow-side-effects, or `allow_side_effects` in a request)"
RUNNING_AGAIN = "Running cases again"


def unsafe_tools(agent: AgentSpec, *, live: bool) -> list[str]:
    """Those that we would really call. `live` is whether some case has no recording to answer."""
    return agent.unsafe_tools if live else []


def may_have_own_effects(agent: AgentSpec) -> bool:
    """It runs its own tools, and no one has said that they are harmless."""
    return agent.has_live_effects and not getattr(agent, "safe_to_retry", False)


def tools_called(runs: Iterable[Run]) -> list[str]:
    said = (message for run in runs for message in run.messages if message.generated)
    return sorted({call.name for message in said for call in message.tool_calls})


def consent_message(tools: Sequence[str], how_to_allow: str, cause: str = RUNNING_AGAIN) -> str:
    return (
        f"{cause} would really call tools that may have side effects: {listed(tools, 5)}. If they "
        f"have none, mark the tools as read_only or the agent as sandboxed. "
        f"Otherwise, {how_to_allow}."
    )


def same_address(one: AgentSpec, other: AgentSpec) -> bool:
    """Both are behind one URL or command, so either would run today's code."""
    # An MCP server that they share matters only once it has changed between them.
    if any(_has_changed(a, b) for a in one.tool_servers for b in other.tool_servers):
        return True
    return one.live_address is not None and one.live_address == other.live_address


def _has_changed(one: McpServer, other: McpServer) -> bool:
    """Whether they are one server, listed with different tools."""
    if (one.url, one.run) != (other.url, other.run):
        return False
    changed = one.changed_tools(other.listed or [])
    asked_for = (name for name in changed if other.tools is None or name in other.tools)
    return any(name not in other.state_tools for name in asked_for)

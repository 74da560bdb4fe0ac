"""What an agent is asked to do in one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Message, Run
from evalplatform_sdk.runtime.specs import ToolMode


@dataclass(frozen=True, slots=True)
class Task:
    messages: Sequence[Message]
    reference: Run | None = None
    tool_mode: ToolMode = "recorded"
    key: str = ""
    repeat: int = 0
    metadata: Json = field(default_factory=dict)
    # Set it to continue a conversation with an `http` agent. By default each run has its own.
    session_id: str = ""

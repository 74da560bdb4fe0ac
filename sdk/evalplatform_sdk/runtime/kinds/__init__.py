"""How each kind of agent answers one turn."""

from typing import Protocol

from evalplatform_sdk.runtime.messages import Message
from evalplatform_sdk.runtime.turns import Turn


class AgentAdapter(Protocol):
    """An agent for the length of one run. It reports what it says to the run's `Progress`."""

    async def answer(self, history: list[Message], turn: Turn) -> None: ...

    def close(self) -> None: ...

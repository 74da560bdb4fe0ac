"""The wire formats of model providers. Each module here is one `WireFormat`."""

from collections.abc import Sequence
from typing import Protocol

from agents.runtime.apis import anthropic, chat, responses
from agents.runtime.apis.replies import Reply
from agents.runtime.messages import Message
from agents.runtime.specs import Api, Tool
from evalplatform.lib.values import Json


class WireFormat(Protocol):
    PATH: str
    HEADERS: dict[str, str]
    # The header that carries the key, when it is not a bearer token.
    KEY_HEADER: str

    def write_request(
        self, model: str, messages: Sequence[Message], tools: Sequence[Tool], params: Json
    ) -> Json: ...

    def read_reply(self, reply: Json) -> Reply: ...


FORMATS: dict[Api, WireFormat] = {"chat": chat, "responses": responses, "anthropic": anthropic}

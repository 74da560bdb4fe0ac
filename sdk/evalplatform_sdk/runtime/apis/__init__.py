"""The wire formats of model providers. Each module here is one `WireFormat`."""

from collections.abc import Sequence
from typing import Protocol

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.apis import anthropic, chat, responses
from evalplatform_sdk.runtime.apis.replies import Reply
from evalplatform_sdk.runtime.messages import Message
from evalplatform_sdk.runtime.specs import Api, Tool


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

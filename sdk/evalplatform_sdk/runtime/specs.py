"""How to reach a model, a tool or an agent. Revisions and frozen plans store these."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evalplatform_sdk.lib.credentials import Headers, HttpUrl
from evalplatform_sdk.lib.values import Json, Value

Api = Literal["chat", "responses", "anthropic"]
ToolMode = Literal["recorded", "live"]


class Prices(Value):
    """In dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class Addressed(Value):
    """Something that is called over HTTP.

    Saving it moves `headers`, and any key in its address, into the secret that `secret_id` names.
    """

    headers: Headers = Field(default_factory=dict, repr=False)
    secret_id: str = ""


class Endpoint(Addressed):
    """A language model."""

    base_url: HttpUrl
    name: str = Field(min_length=1, max_length=255)
    api: Api = "chat"
    api_key_env: str = Field(default="", max_length=255)
    prices: Prices | None = None
    rpm: int | None = Field(default=None, ge=1, le=10**9)
    tpm: int | None = Field(default=None, ge=1, le=10**9)
    max_concurrency: int | None = Field(default=None, ge=1, le=10**6)


class Tool(Addressed):
    """A tool of a `chat` agent: an address to call, or a fixed reply."""

    name: str = Field(min_length=1, max_length=128)
    description: str = ""
    parameters: Json = Field(default_factory=lambda: {"type": "object", "properties": {}})
    url: HttpUrl | None = None
    reply: Any = None
    read_only: bool = False
    match_on: list[str] | None = None


class ChatAgent(Value):
    """We run the instruction, the model and the tools."""

    kind: Literal["chat"] = "chat"
    instruction: str = ""
    model: Endpoint
    fallback_model: Endpoint | None = None
    tools: list[Tool] = Field(default_factory=list)
    params: Json = Field(default_factory=dict)
    max_steps: int = Field(default=20, ge=1, le=1000)


class HttpAgent(Addressed):
    """The user's service. `output`, `tool_calls`, `context` and `usage` are JMESPath."""

    kind: Literal["http"] = "http"
    url: HttpUrl
    body: Any = None
    output: str = ""
    tool_calls: str = ""
    context: str = ""
    usage: str = ""
    sandboxed: bool = False
    safe_to_retry: bool = False


class CommandAgent(Value):
    """The user's program, spoken to in JSON lines."""

    kind: Literal["command"] = "command"
    run: list[str] = Field(min_length=1)
    sandboxed: bool = False
    safe_to_retry: bool = False


class RecordedAgent(Value):
    """Answers made elsewhere. Their digest makes other answers another revision."""

    kind: Literal["recorded"] = "recorded"
    answers_digest: str = ""


AgentSpec = Annotated[
    ChatAgent | HttpAgent | CommandAgent | RecordedAgent, Field(discriminator="kind")
]

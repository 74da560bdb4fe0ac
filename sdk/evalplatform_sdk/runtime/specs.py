"""How to reach a model, a tool or an agent. Revisions and frozen plans store these."""

from collections import Counter
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field

from evalplatform_sdk.lib.credentials import Headers, HttpUrl
from evalplatform_sdk.lib.errors import Invalid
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


class BaseAgent(Value):
    """What the rest of the code asks about a kind of agent."""

    # Its answers were made elsewhere, so it is never called.
    is_recorded: ClassVar[bool] = False
    # It is the user's live code: we neither see its tools run nor keep its earlier versions.
    runs_own_tools: ClassVar[bool] = False
    # Only the command line may start a program.
    runs_program: ClassVar[bool] = False
    # A client runs and scores it, and uploads the results.
    is_uploaded: ClassVar[bool] = False

    @classmethod
    def runs_on_server(cls) -> bool:
        return not (cls.is_recorded or cls.runs_program or cls.is_uploaded)

    @property
    def has_live_effects(self) -> bool:
        """Whether a run may have side effects that no recording can hold back."""
        return self.runs_own_tools and not getattr(self, "sandboxed", False)

    @property
    def unsafe_tools(self) -> list[str]:
        """The tools that we call for it, and that may change something."""
        return []

    @property
    def endpoint(self) -> Endpoint | None:
        """The model that we call for it."""
        return None

    @property
    def live_address(self) -> str | list[str] | None:
        """The URL or command behind which its code can change."""
        return None

    def check(self) -> None:
        """Raise `Invalid` for a fault that the types do not show. Stored specs are not checked."""


class ChatAgent(BaseAgent):
    """We run the instruction, the model and the tools."""

    kind: Literal["chat"] = "chat"
    instruction: str = ""
    model: Endpoint
    fallback_model: Endpoint | None = None
    tools: list[Tool] = Field(default_factory=list)
    params: Json = Field(default_factory=dict)
    max_steps: int = Field(default=20, ge=1, le=1000)

    @property
    def unsafe_tools(self) -> list[str]:
        return [tool.name for tool in self.tools if tool.url and not tool.read_only]

    @property
    def endpoint(self) -> Endpoint:
        return self.model

    def check(self) -> None:
        for name, count in Counter(tool.name for tool in self.tools).items():
            if count > 1:
                raise Invalid(f"{count} tools are named {name!r}.", field="tools")


class HttpAgent(BaseAgent, Addressed):
    """The user's service. `output`, `tool_calls`, `context` and `usage` are JMESPath."""

    runs_own_tools = True

    kind: Literal["http"] = "http"
    url: HttpUrl
    body: Any = None
    output: str = ""
    tool_calls: str = ""
    context: str = ""
    usage: str = ""
    sandboxed: bool = False
    safe_to_retry: bool = False

    @property
    def live_address(self) -> str:
        return self.url.partition("?")[0].rstrip("/")

    def check(self) -> None:
        import jmespath

        for name in ("output", "tool_calls", "context", "usage"):
            try:
                jmespath.compile(getattr(self, name) or "@")
            except jmespath.exceptions.JMESPathError as error:
                raise Invalid(f"{name} is not valid JMESPath. {error}", field=name) from None


class CommandAgent(BaseAgent):
    """The user's program, spoken to in JSON lines."""

    runs_own_tools = runs_program = True

    kind: Literal["command"] = "command"
    run: list[str] = Field(min_length=1)
    sandboxed: bool = False
    safe_to_retry: bool = False

    @property
    def live_address(self) -> list[str]:
        return self.run


class RecordedAgent(BaseAgent):
    """Answers made elsewhere. Their digest makes other answers another revision."""

    is_recorded = True

    kind: Literal["recorded"] = "recorded"
    answers_digest: str = ""


class ClientAgent(BaseAgent):
    """Whatever a client ran. The revision's label says which version of the code that was."""

    is_uploaded = True

    kind: Literal["client"] = "client"
    # To read and to compare, never to run: a function's name, or a spec without its keys.
    description: Json = Field(default_factory=dict)


AgentSpec = Annotated[
    ChatAgent | HttpAgent | CommandAgent | RecordedAgent | ClientAgent, Field(discriminator="kind")
]
KINDS: dict[str, type[AgentSpec]] = {
    kind.model_fields["kind"].default: kind for kind in get_args(get_args(AgentSpec)[0])
}

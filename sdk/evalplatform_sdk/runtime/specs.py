"""How to reach a model, a tool or an agent. Revisions and frozen plans store these."""

import re
from collections import Counter
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from evalplatform_sdk.lib.credentials import Headers, HttpUrl
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json, Value, digest

Api = Literal["chat", "responses", "anthropic"]
ToolMode = Literal["recorded", "live"]
# The longest name of a tool that the providers take.
MAX_TOOL_NAME = 64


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
    # None leaves a stored model's setting as it is.
    stream: bool | None = None


class Tool(Addressed):
    """A tool of a `chat` agent: an address to call, or a fixed reply."""

    name: str = Field(min_length=1, max_length=128)
    description: str = ""
    parameters: Json = Field(default_factory=lambda: {"type": "object", "properties": {}})
    url: HttpUrl | None = None
    reply: Any = None
    read_only: bool = False
    match_on: list[str] | None = None

    @property
    def is_live(self) -> bool:
        """Whether a call to it reaches anything."""
        return self.url is not None


class McpTool(Tool):
    """An MCP server's tool, as the model is offered it."""

    server: str
    # What the server calls it.
    listed_name: str

    @property
    def is_live(self) -> bool:
        return True


class ListedTool(Value):
    """A tool as its MCP server describes it."""

    name: str
    description: str = ""
    parameters: Json = Field(default_factory=dict)
    # The server's own claim. It is shown, and permits nothing.
    read_only_hint: bool = False


class StateTools(Value):
    """The tools that load and read an MCP server's state. The agent never sees them."""

    set: str = Field(min_length=1)
    get: str = Field(min_length=1)


class McpServer(Addressed):
    """A source of a `chat` agent's tools: a streamable HTTP address, or a program on stdio."""

    name: str = Field(min_length=1, max_length=64)
    url: HttpUrl | None = None
    run: list[str] | None = Field(default=None, min_length=1)
    tools: list[str] | None = Field(default=None, description="By default, all of them.")
    read_only: list[str] = Field(default_factory=list)
    prefix: str = Field(default="", max_length=32, description="Put before each tool's name.")
    state: StateTools | None = None
    listed: list[ListedTool] | None = Field(
        default=None, description="The tools, as the server gave them when the revision was made."
    )

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.url is None) == (self.run is None):
            raise ValueError("give the server either a `url` or a program to `run`")
        if self.run and self.headers:
            raise ValueError("only a server with a `url` takes headers")
        return self

    @property
    def state_tools(self) -> list[str]:
        return [self.state.set, self.state.get] if self.state else []

    @property
    def offered(self) -> list[McpTool]:
        """MCP allows names that the providers refuse, such as those with a dot."""
        return [
            McpTool.model_construct(
                name=re.sub(r"[^A-Za-z0-9_-]", "_", self.prefix + tool.name)[:MAX_TOOL_NAME],
                description=tool.description,
                parameters=tool.parameters,
                read_only=tool.name in self.read_only,
                server=self.name,
                listed_name=tool.name,
            )
            for tool in self.listed or ()
        ]

    def chosen(self, served: list[ListedTool]) -> list[ListedTool]:
        """Those for the agent, by name, since a server's order may differ from start to start."""
        wanted = (tool for tool in served if self.tools is None or tool.name in self.tools)
        shown = (tool for tool in wanted if tool.name not in self.state_tools)
        return sorted(shown, key=lambda tool: tool.name)

    def changed_tools(self, served: list[ListedTool]) -> list[str]:
        """The names of those that the server has added, removed or changed since it was listed."""
        before, now = (
            {tool.name: digest(tool.dump()) for tool in tools}
            for tools in (self.listed or (), self.chosen(served))
        )
        return sorted(name for name in before | now if before.get(name) != now.get(name))


class BaseAgent(Value):
    """What the rest of the code asks about a kind of agent."""

    # Its answers were made elsewhere, so it is never called.
    is_recorded: ClassVar[bool] = False
    # It is the user's live code: we neither see its tools run nor keep its earlier versions.
    runs_own_tools: ClassVar[bool] = False
    # A client runs and scores it, and uploads the results.
    is_uploaded: ClassVar[bool] = False
    # It leaves its tool calls to us, so we see each one and can answer it.
    delegates_tools: ClassVar[bool] = False

    @property
    def runs_program(self) -> bool:
        """Only the command line may start a program."""
        return False

    def runs_on_server(self) -> bool:
        return not (self.is_recorded or self.runs_program or self.is_uploaded)

    @property
    def code_may_change(self) -> bool:
        """Nothing but its label says which code gave its answers."""
        return self.runs_own_tools or self.is_uploaded

    @property
    def has_live_effects(self) -> bool:
        """Whether a run may have side effects that no recording can hold back."""
        return self.runs_own_tools and not getattr(self, "sandboxed", False)

    @property
    def system_prompt(self) -> str:
        """The instruction that we send for it."""
        return ""

    @property
    def body_template(self) -> Any:
        """What it is sent in place of the usual request."""
        return None

    @property
    def all_tools(self) -> list[Tool]:
        """The tools that we offer it."""
        return []

    @property
    def tool_servers(self) -> list[McpServer]:
        return []

    @property
    def takes_state(self) -> bool:
        return True

    @property
    def unsafe_tools(self) -> list[str]:
        """The tools that we call for it, and that may change something."""
        return [tool.name for tool in self.all_tools if tool.is_live and not tool.read_only]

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

    delegates_tools = True

    kind: Literal["chat"] = "chat"
    instruction: str = ""
    model: Endpoint
    fallback_model: Endpoint | None = None
    tools: list[Tool] = Field(default_factory=list)
    mcp_servers: list[McpServer] = Field(default_factory=list)
    params: Json = Field(default_factory=dict)
    max_steps: int = Field(default=20, ge=1, le=1000)

    @property
    def system_prompt(self) -> str:
        return self.instruction

    @property
    def tool_servers(self) -> list[McpServer]:
        return self.mcp_servers

    @property
    def all_tools(self) -> list[Tool]:
        return [*self.tools, *(tool for server in self.mcp_servers for tool in server.offered)]

    @property
    def runs_program(self) -> bool:
        return any(server.run for server in self.mcp_servers)

    @property
    def takes_state(self) -> bool:
        return any(server.state for server in self.mcp_servers)

    @property
    def endpoint(self) -> Endpoint:
        return self.model

    def check(self) -> None:
        for name, count in Counter(tool.name for tool in self.tools).items():
            if count > 1:
                raise Invalid(f"{count} tools are named {name!r}.", field="tools")
        for name, count in Counter(server.name for server in self.mcp_servers).items():
            if count > 1:
                raise Invalid(f"{count} MCP servers are named {name!r}.", field="mcp_servers")
        if sum(bool(server.state) for server in self.mcp_servers) > 1:
            raise Invalid("Only one MCP server can hold the state.", field="mcp_servers")
        owners = {tool.name: "the agent itself" for tool in self.tools}
        for server in self.mcp_servers:
            for tool in server.offered:
                if tool.name in owners:
                    raise Invalid(
                        f"The MCP server {server.name!r} has a tool named {tool.name!r}, and so "
                        f"has {owners[tool.name]}. Give the server a `prefix`, or choose `tools`.",
                        field="mcp_servers",
                    )
                owners[tool.name] = f"the server {server.name!r}"


class StreamPaths(Value):
    """How to read an `http` agent's stream. The paths are JMESPath, on one event."""

    text: str = Field(default="", description="Where an event has its piece of the answer.")
    end: str = Field(default="", description="What is true of the last event alone.")
    plain: bool = Field(default=False, description="An unnamed event's data is text, not JSON.")
    ends_on_close: bool = Field(default=False, description="The stream has no last event.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.text and self.plain:
            raise ValueError("give either `text` or `plain`")
        if self.end and self.ends_on_close:
            raise ValueError("give either `end` or `ends_on_close`")
        return self


class HttpAgent(BaseAgent, Addressed):
    """The user's service. `output`, `tool_calls`, `context`, `usage` and `state` are JMESPath."""

    runs_own_tools = True

    kind: Literal["http"] = "http"
    url: HttpUrl
    body: Any = None
    output: str = ""
    tool_calls: str = ""
    context: str = ""
    usage: str = ""
    state: str = ""
    stream: StreamPaths | None = None
    sandboxed: bool = False
    safe_to_retry: bool = False

    @field_validator("stream", mode="before")
    @classmethod
    def _read_switch(cls, value: Any) -> Any:
        """It may be true or false, as a model's is."""
        return ({} if value else None) if isinstance(value, bool) else value

    @property
    def body_template(self) -> Any:
        return self.body

    @property
    def live_address(self) -> str:
        return self.url.partition("?")[0].rstrip("/")

    def check(self) -> None:
        import jmespath

        names = ("output", "tool_calls", "context", "usage", "state")
        paths = {name: getattr(self, name) for name in names}
        if self.stream:
            paths |= {"stream.text": self.stream.text, "stream.end": self.stream.end}
        for name, path in paths.items():
            try:
                jmespath.compile(path or "@")
            except jmespath.exceptions.JMESPathError as error:
                raise Invalid(f"{name} is not valid JMESPath. {error}", field=name) from None


class CommandAgent(BaseAgent):
    """The user's program, spoken to in JSON lines."""

    runs_own_tools = True

    kind: Literal["command"] = "command"
    run: list[str] = Field(min_length=1)
    sandboxed: bool = False
    safe_to_retry: bool = False

    @property
    def runs_program(self) -> bool:
        return True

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

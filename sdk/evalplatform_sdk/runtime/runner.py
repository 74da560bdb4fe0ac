"""The way in: runs agents and calls models, over connections and processes that it owns."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from evalplatform_sdk.lib.errors import NotEvaluable
from evalplatform_sdk.lib.outbound import Client, NetworkPolicy, Response
from evalplatform_sdk.lib.scrub import scrub, secret_values
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.apis import WireFormat, embeddings
from evalplatform_sdk.runtime.attachments import MissingFile
from evalplatform_sdk.runtime.clock import deadline, paused
from evalplatform_sdk.runtime.completion import Completion
from evalplatform_sdk.runtime.errors import CallFailed, Diverged, Halt
from evalplatform_sdk.runtime.file_parts import FileStore, with_bytes
from evalplatform_sdk.runtime.keys import Keys, Secrets
from evalplatform_sdk.runtime.kinds import AgentAdapter
from evalplatform_sdk.runtime.kinds.chat import ChatAdapter
from evalplatform_sdk.runtime.kinds.command import CommandAdapter
from evalplatform_sdk.runtime.kinds.exchange import Exchange
from evalplatform_sdk.runtime.kinds.function import FunctionAdapter, FunctionAgent
from evalplatform_sdk.runtime.kinds.processes import ProcessPool
from evalplatform_sdk.runtime.limits.concurrency import ConcurrencyLimiter
from evalplatform_sdk.runtime.limits.stores import LocalStore, RedisStore
from evalplatform_sdk.runtime.messages import Failure, Message, Run, files_of
from evalplatform_sdk.runtime.model_client import ModelClient
from evalplatform_sdk.runtime.probes import check_probeable
from evalplatform_sdk.runtime.progress import BeforeUnsafe, OnMessage, Progress
from evalplatform_sdk.runtime.replay import Recording, check_replayable
from evalplatform_sdk.runtime.retries import Retries
from evalplatform_sdk.runtime.service_client import ServiceClient
from evalplatform_sdk.runtime.simulator import Simulator, UserFailed
from evalplatform_sdk.runtime.specs import (
    Addressed,
    AgentSpec,
    ChatAgent,
    CommandAgent,
    Endpoint,
    HttpAgent,
    Tool,
)
from evalplatform_sdk.runtime.task import Task
from evalplatform_sdk.runtime.thinking import NO_ANSWER, only_thinking
from evalplatform_sdk.runtime.tool_replies import ToolReplies
from evalplatform_sdk.runtime.turns import as_history, plan_turns

if TYPE_CHECKING:
    from evalplatform_sdk.runtime.mcp.pool import SessionPool
    from evalplatform_sdk.runtime.mcp.tools import McpTools

__all__ = ["Completion", "Runtime"]


class Runtime:
    """Belongs to one event loop. `environ` is given only by the command line."""

    def __init__(
        self,
        *,
        policy: NetworkPolicy,
        secrets: Secrets | None = None,
        files: FileStore | None = None,
        environ: Mapping[str, str] | None = None,
        cwd: Path | str | None = None,
        redis_url: str = "",
        retries: Retries | None = None,
    ) -> None:
        self.http = Client(policy)
        self._files = files
        self._environ = environ
        self._cwd = Path(cwd) if cwd else None
        self._retries = retries or Retries()
        self._keys = Keys(secrets, environ)
        self._services = ServiceClient(self.http, self._keys, self._retries)
        self._store = RedisStore(redis_url) if redis_url else LocalStore()
        self._models: list[tuple[Endpoint, WireFormat | None, ModelClient]] = []
        self._pools: dict[tuple[str, ...], ProcessPool] = {}
        self._sessions: SessionPool | None = None
        self._user_halts: dict[str, str] = {}

    @property
    def directory(self) -> Path | None:
        """Where the user's programs and scorers are. A server has none, since it runs neither."""
        return None if self._environ is None else self._cwd or Path()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._sessions:
            await self._sessions.close()  # First, since it says goodbye over HTTP.
        await asyncio.gather(
            self.http.close(),
            *(pool.close() for pool in self._pools.values()),
            *(client.limiter.close() for *_, client in self._models),
        )
        await self._store.close()

    async def run(
        self,
        agent: AgentSpec,
        task: Task,
        *,
        timeout: float,
        before_unsafe: BeforeUnsafe | None = None,
        on_message: OnMessage | None = None,
        fallback: bool = False,
    ) -> Run:
        """Run every turn of a task. Only `Halt` is raised; other faults are in `Run.failure`."""
        if self._files:
            task = await self._task_with_bytes(task)
        progress, clock, failure = Progress(before_unsafe, on_message), deadline(timeout), None
        simulator = None
        if task.user:
            simulator = Simulator(
                task.user,
                task.user_model,
                complete=self.complete,
                progress=progress,
                seconds=timeout,
                halts=self._user_halts,
            )
        try:
            async with clock:
                await self._converse(agent, task, progress, fallback, simulator)
        except TimeoutError:
            message = f"The agent did not finish within {timeout:g} s.{progress.timeout_hint}"
            failure = Failure(kind="timeout", message=message)
        except Diverged as error:
            failure = Failure(kind="diverged", message=str(error), detail=error.detail)
        except (CallFailed, NotEvaluable) as error:
            detail = {"code": error.code} if error.code else {}
            kind: Literal["user", "agent"] = "user" if isinstance(error, UserFailed) else "agent"
            failure = Failure(kind=kind, message=str(error), detail=detail)
        except MissingFile as error:
            failure = Failure(kind="agent", message=str(error))
        except Halt as error:
            # A halted case is run again from its start, which would repeat its side effects.
            if not progress.effects:
                raise
            failure = Failure(kind="agent", message=str(error))
        run = progress.finish(clock.elapsed, failure)
        return run.model_copy(update={"simulation": simulator.simulation}) if simulator else run

    async def complete(
        self,
        endpoint: Endpoint,
        messages: Sequence[Message],
        *,
        tools: Sequence[Tool] = (),
        params: Json | None = None,
    ) -> Completion:
        """One reply from a model, or `CallFailed` or `Halt`."""
        messages = await self.with_bytes(messages)
        return await self._model(endpoint).complete(messages, tools, params or {}, self._retries)

    async def embed(
        self, endpoint: Endpoint, texts: Sequence[str]
    ) -> tuple[list[list[float]], Completion]:
        """A vector for each text, and the call that gave them. It fails as `complete` does."""
        client = self._model(endpoint.model_copy(update={"stream": False}), embeddings)
        messages = [Message(role="user", content=text) for text in texts]
        call = await client.complete(messages, (), {}, self._retries)
        vectors = call.message.provider_state.get("vectors", [])
        if len(vectors) != len(texts):
            raise CallFailed("Its reply does not hold one vector for each text.", code="bad_reply")
        return vectors, call

    async def with_bytes(self, messages: Sequence[Message]) -> list[Message]:
        """The messages, with the bytes of their stored files at hand."""
        return await with_bytes(messages, self._files)

    async def call(self, addressed: Addressed, url: str, body: Any, *, timeout: float) -> Response:
        """One POST with that value's secret. An error's body comes back with keys hidden."""
        url, credentials = await self._keys.resolve(addressed, url)
        response = await self.http.request(
            "POST", url, json=body, credentials=credentials, timeout=timeout
        )
        if response.ok:
            return response
        clean = scrub(response.text, secret_values(credentials))
        return Response(response.status, response.headers, clean.encode())

    async def _task_with_bytes(self, task: Task) -> Task:
        if files_of(task.messages):
            task = replace(task, messages=await self.with_bytes(task.messages))
        if task.reference and files_of(task.reference.messages):
            recorded = {"messages": await self.with_bytes(task.reference.messages)}
            task = replace(task, reference=task.reference.model_copy(update=recorded))
        return task

    async def _converse(
        self,
        agent: AgentSpec,
        task: Task,
        progress: Progress,
        fallback: bool,
        simulator: Simulator | None,
    ) -> None:
        turns, recording = simulator.opening(task) if simulator else plan_turns(task), None
        if not (turns or simulator):
            progress.messages += map(as_history, task.messages)
            raise CallFailed("The case has no user message left for the agent to answer.")
        if task.reference and task.tool_mode == "recorded":
            check_replayable(agent, task.tool_mode)
            recording = Recording(task.reference, turns)
        _check_setup(agent, task)
        history: list[Message] = []
        written = iter(turns)
        with closing(self._adapter(agent, task, progress, recording, fallback)) as adapter:
            while turn := next(written, None) or (simulator and await simulator.next_turn(history)):
                if task.probe:
                    turn.given = task.probe.in_messages(turn.given)
                history += turn.given
                progress.messages += turn.given
                start = len(progress.messages)
                if recording:
                    recording.next_turn()
                await adapter.answer(history, turn)
                said = progress.messages[start:]
                if only_thinking(said):
                    raise CallFailed(NO_ANSWER, code="unfinished")
                history += turn.recorded or said
                if simulator:
                    simulator.answered += 1

    def _adapter(
        self,
        agent: AgentSpec,
        task: Task,
        progress: Progress,
        recording: Recording | None,
        fallback: bool,
    ) -> AgentAdapter:
        match agent:
            case ChatAgent():
                return ChatAdapter(
                    agent,
                    progress,
                    recording,
                    models=self._model,
                    services=self._services,
                    retries=self._retries,
                    fallback=fallback,
                    replies=ToolReplies(task.tool_replies) if task.tool_replies else None,
                    probe=task.probe,
                    mcp=self._mcp_tools(agent, task, progress, recording),
                )
            case HttpAgent():
                from evalplatform_sdk.runtime.kinds.http import (
                    HttpAdapter,  # Only this kind needs JMESPath.
                )

                exchange = Exchange(task, progress, recording)
                return HttpAdapter(agent, exchange, progress, self._services)
            case FunctionAgent():
                return FunctionAdapter(agent, Exchange(task, progress, recording), progress)
            case CommandAgent():
                exchange = Exchange(task, progress, recording)
                return CommandAdapter(agent, exchange, progress, self._pool(agent))
        raise NotEvaluable("A recorded agent's answers were made elsewhere; it cannot be run.")

    def _mcp_tools(
        self, agent: ChatAgent, task: Task, progress: Progress, recording: Recording | None
    ) -> "McpTools | None":
        if not agent.mcp_servers:
            return None
        with paused():  # The first import takes a second, which is not the agent's time.
            from evalplatform_sdk.runtime.mcp.pool import SessionPool
            from evalplatform_sdk.runtime.mcp.tools import McpTools
        if self._sessions is None:
            self._sessions = SessionPool(self.http, self._keys, self._environ, self._cwd)
        return McpTools(
            agent,
            task,
            progress,
            pool=self._sessions,
            retries=self._retries,
            is_replay=recording is not None,
        )

    def _model(self, endpoint: Endpoint, wire: WireFormat | None = None) -> ModelClient:
        # A runtime meets two or three models, nearly always as the very same objects.
        for known, known_wire, client in self._models:
            if known_wire is wire and (known is endpoint or known == endpoint):
                return client
        limiter = ConcurrencyLimiter(endpoint, self._store)
        client = ModelClient(endpoint, http=self.http, keys=self._keys, limiter=limiter, wire=wire)
        self._models.append((endpoint, wire, client))
        return client

    def _pool(self, agent: CommandAgent) -> ProcessPool:
        if self._environ is None:
            raise Halt("A command agent runs only from the command line.")
        command = tuple(agent.run)
        if command not in self._pools:
            self._pools[command] = ProcessPool(command, self._environ, self._cwd)
        return self._pools[command]


def _check_setup(agent: AgentSpec, task: Task) -> None:
    if task.probe:
        check_probeable(agent)
    if task.tool_replies:
        ToolReplies(task.tool_replies).check(agent)
    if task.state is not None and not agent.takes_state:
        raise CallFailed(
            "The case has a `state`, and no MCP server of the agent takes one. "
            "Name a server's tools for it, as `state: {set: ..., get: ...}`."
        )

"""A Python function as an agent. It is sent a `command` agent's request, and gives its reply."""

import asyncio
import inspect
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from pydantic_core import to_jsonable_python

from evalplatform_sdk.lib.calls import call, user_traceback
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.text import clipped
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.kinds.exchange import REQUEST_KEYS
from evalplatform_sdk.runtime.kinds.reply_lines import REPLY_KEYS

# With its first line, an error must fit in what is shown of a `command` agent's.
TRACEBACK_CHARACTERS = 1600
FAULTS = (Exception, SystemExit, asyncio.CancelledError)


class AgentFunction:
    """Raises `Invalid` for a function that no request could call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):
            raise Invalid(f"The agent must be a function, not {clipped(repr(function))}.") from None
        parameters = list(signature.parameters.values())
        self._keys = [p.name for p in parameters if p.name in REQUEST_KEYS and _has_keyword(p)]
        self._takes_text = any(
            first.kind < first.KEYWORD_ONLY and first.name not in self._keys
            for first in parameters[:1]
        )
        if any(p.kind == p.VAR_KEYWORD for p in parameters):
            others = (key for key in REQUEST_KEYS if key != "input" or not self._takes_text)
            self._keys = list(dict.fromkeys([*self._keys, *others]))
        try:
            signature.bind(*[""] * self._takes_text, **dict.fromkeys(self._keys))
            if not (self._takes_text or self._keys):
                raise TypeError("it takes no argument")
        except TypeError as error:
            raise Invalid(
                f"The agent's function cannot be called: {error}. It gets the user's text first, "
                f"and by name any of {', '.join(REQUEST_KEYS)}."
            ) from None

    async def reply(self, request: Json) -> Json:
        """The reply as plain JSON. Any fault of the function's is its `error`."""
        text, named = self._arguments(request)
        try:
            returned = await call(self.function, *text, **named)
        except FAULTS as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return _as_error(error)
        return _as_reply(returned)

    def reply_here(self, request: Json, runner: asyncio.Runner) -> Json:
        """The same on this thread, to which the module's SQLite connection or the like belongs."""
        text, named = self._arguments(request)
        try:
            returned = self.function(*text, **named)
            if inspect.isawaitable(returned):
                returned = runner.run(asyncio.wait_for(returned, None))
        except FAULTS as error:
            return _as_error(error)
        return _as_reply(returned)

    def _arguments(self, request: Json) -> tuple[list[str], Json]:
        # Copied, or a function that changes its metadata would change the case.
        named = {key: deepcopy(request.get(key)) for key in self._keys}
        return [request["input"]] if self._takes_text else [], named


def _as_error(error: BaseException) -> Json:
    summary = clipped(f"{type(error).__name__}: {error}", 300)
    return {"error": f"{summary}\n{user_traceback(error)[-TRACEBACK_CHARACTERS:]}"}


def _has_keyword(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)


def _as_reply(returned: Any) -> Json:
    if isinstance(returned, str):
        return {"output": returned}
    if not (isinstance(returned, dict) and REPLY_KEYS & returned.keys()):
        return {
            "error": f"The function returned {clipped(repr(returned))}. Return text, or a dict "
            "with `output`, `messages` or `tool_calls`."
        }
    try:
        reply: Json = to_jsonable_python(returned)
    except ValueError as error:
        return {"error": f"The function's reply cannot be written as JSON: {error}"}
    return reply

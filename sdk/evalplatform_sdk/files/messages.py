"""Rewrites messages as Inspect and DeepEval save them into the form of OpenAI's API."""

from typing import Any

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.formats import as_text


def in_usual_form(messages: list[Any]) -> list[Any]:
    """Whatever has another shape is passed on, for the reader of messages to read or refuse."""
    return [each for number, raw in enumerate(messages, 1) for each in _rewritten(raw, number)]


def _rewritten(message: Any, number: int) -> list[Any]:
    match message:
        case {"role": "tool", "function": str(name)}:
            return [message | {"name": name} | _failure(message.get("error"))]
        case {"tool_calls": list(calls)}:
            return [message | {"tool_calls": list(map(_named, calls))}]
        case {"role": "assistant", "tools_called": [_, *_] as calls}:
            return [*_made(calls, number), message]
    return [message]


def _named(call: Any) -> Any:
    match call:
        case {"function": str(name)}:
            return call | {"name": name}
    return call


def _failure(error: Any) -> Json:
    return {"content": error.get("message"), "is_error": True} if isinstance(error, dict) else {}


def _made(calls: list[Any], number: int) -> list[Json]:
    """DeepEval keeps a turn's calls and their results beside its answer."""
    made, results = [], []
    for place, raw in enumerate(calls, 1):
        call = raw if isinstance(raw, dict) else {"name": raw}
        call_id, name = f"call_{number}_{place}", call.get("name")
        arguments = call.get("inputParameters", call.get("input_parameters"))
        made.append({"id": call_id, "name": name, "arguments": arguments})
        result = as_text(call.get("output"))
        results.append({"role": "tool", "tool_call_id": call_id, "name": name, "content": result})
    return [{"role": "assistant", "tool_calls": made}, *results]

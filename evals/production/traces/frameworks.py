"""Gives the attributes of pydantic-ai and the Vercel AI SDK their names in GenAI's conventions."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.formats import as_text
from evals.production.traces.attributes import first, structured
from evals.production.traces.steps import RawSpan

# By the last word of Vercel's `ai.operationId`.
OPERATIONS = {
    **dict.fromkeys(("doGenerate", "doStream"), "chat"),
    **dict.fromkeys(
        ("generateText", "streamText", "generateObject", "streamObject"), "invoke_agent"
    ),
    "toolCall": "execute_tool",
}


def with_genai_names(span: RawSpan) -> RawSpan:
    """What the span itself says under those names wins."""
    given = span.attributes
    operation = OPERATIONS.get(as_text(given.get("ai.operationId")).rpartition(".")[2])
    named = {
        "gen_ai.operation.name": "invoke_agent" if "final_result" in given else operation,
        "gen_ai.input.messages": _messages(structured(given.get("ai.prompt.messages"))),
        "gen_ai.output.messages": _outputs(given),
        "gen_ai.tool.name": given.get("ai.toolCall.name"),
        "gen_ai.tool.call.id": given.get("ai.toolCall.id"),
        "gen_ai.tool.call.arguments": given.get("ai.toolCall.args"),
        "gen_ai.tool.call.result": _decoded(given.get("ai.toolCall.result")),
    }
    return replace(span, attributes={k: v for k, v in named.items() if v is not None} | given)


def _outputs(given: Json) -> list[Json] | None:
    answer = first(given, "final_result", "ai.response.text", "ai.response.object")
    calls = structured(given.get("ai.response.toolCalls"))
    if answer is None and calls is None:
        return None
    calls = list(map(_call, calls)) if isinstance(calls, list) else calls
    return [{"role": "assistant", "content": as_text(answer), "tool_calls": calls}]


def _messages(messages: Any) -> Any:
    """Whatever has another shape is passed on, for the reader of messages to refuse."""
    if not isinstance(messages, list):
        return messages
    return [
        message | {"content": list(map(_part, message["content"]))}
        if isinstance(message, dict) and isinstance(message.get("content"), list)
        else message
        for message in messages
    ]


def _part(part: Any) -> Any:
    match part:
        case {"type": "tool-call"}:
            return _call(part)
        case {"type": "tool-result", "output": {"type": str(kind), "value": result}}:
            return _result(part, result) | {"is_error": kind.startswith("error")}
        case {"type": "tool-result"}:
            return _result(part, first(part, "output", "result"))
    return part


def _result(part: Json, result: Any) -> Json:
    call_id, name = part.get("toolCallId"), part.get("toolName")
    return {"type": "tool_result", "id": call_id, "name": name, "result": as_text(result)}


def _call(call: Any) -> Any:
    if not isinstance(call, dict):
        return call
    return {
        "type": "tool_call",
        "id": call.get("toolCallId"),
        "name": call.get("toolName"),
        "arguments": first(call, "input", "args"),
    }


def _decoded(result: Any) -> Any:
    """Vercel writes even a text as JSON."""
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(text := json.loads(result), str):
            return text
    return result

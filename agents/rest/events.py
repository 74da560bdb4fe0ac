"""A run's messages as the API's events, whether streamed or read back."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from rest_framework.renderers import JSONRenderer

from agents.models import Transcript
from agents.services.conversations import Turn
from evalplatform_sdk.lib.storable import storable
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.apis.faults import CONTEXT_WINDOW_EXCEEDED
from evalplatform_sdk.runtime.messages import Failure, Message, Run

EMPTY_EVENT: Json = dict.fromkeys(
    ["content", "error_message", "tool_calls", "tool_results", "metadata"]
)


class EventStreamRenderer(JSONRenderer):
    media_type = "text/event-stream"
    format = "sse"

    def render(self, data: Any, *args: Any, **kwargs: Any) -> bytes:
        return b"data: " + super().render(storable(data)) + b"\n\n"


def streamed_events(turn: Turn) -> Iterator[Json]:
    transcript = turn.transcript
    yield {"event_type": "session_id", "metadata": {"session_id": transcript.session_id}}
    yield from _events(turn)
    fallback = transcript.revision and transcript.revision.fallback_llm_model_id
    closing = {
        "session_id": transcript.session_id,
        "run_id": transcript.pk,
        "used_fallback_model": turn.run.used_fallback,
        "fallback_model_id": fallback if turn.run.used_fallback else None,
    }
    if turn.run.failure:
        yield _error(turn.run.failure, closing)
    else:
        yield {"event_type": "done", "metadata": closing}


def stored_events(transcript: Transcript, *, with_history: bool = False) -> Iterator[Json]:
    run = transcript.run
    events = list(_events(run.messages if with_history else _own_messages(run)))
    if run.failure:
        events.append(_error(run.failure, {}))
    # Counted from the run's own first event, so that an id is the same with and without history.
    first = len(list(_events(_own_messages(run)))) + bool(run.failure) - len(events)
    for number, event in enumerate(events, first):
        from_user = event["event_type"] == "user_message"
        yield (
            EMPTY_EVENT
            | event
            | {
                "id": f"{transcript.pk}:{number}",
                "author": "user" if from_user else transcript.agent.name,
                "timestamp": (number > 0 and transcript.finished_at) or transcript.created_at,
            }
        )


def termination_reason(kind: str, detail: Json) -> str:
    return str(detail.get("code") or kind)


def _own_messages(run: Run) -> list[Message]:
    """From the user's message that the run first answered."""
    start = 0
    for index, message in enumerate(run.messages):
        if message.generated:
            break
        if message.role == "user":
            start = index
    return run.messages[start:]


def _events(messages: Iterable[Message]) -> Iterator[Json]:
    """The results of parallel calls make one event, given as soon as the last of them is in."""
    results: list[Json] = []
    awaited = 0
    for message in messages:
        if message.role == "tool":
            results.append(_tool_result(message))
        if results and (message.role != "tool" or len(results) >= awaited):
            yield {"event_type": "tool_result", "tool_results": results}
            results = []
        if message.role == "user":
            yield {"event_type": "user_message", "content": message.content}
        if message.role == "assistant" and message.content:
            yield {"event_type": "text", "content": message.content}
        if message.tool_calls:
            awaited = len(message.tool_calls)
            calls = [
                {"name": c.name, "args": c.arguments if isinstance(c.arguments, dict) else None}
                for c in message.tool_calls
            ]
            yield {"event_type": "tool_call", "tool_calls": calls}
    if results:
        yield {"event_type": "tool_result", "tool_results": results}


def _tool_result(message: Message) -> Json:
    try:
        value = storable(json.loads(message.content))
    except (ValueError, RecursionError):
        value = message.content
    return {
        "name": message.name,
        "result": value if isinstance(value, dict | None) else {"result": value},
        "tool_result_type": "generic",
        "task_run_id": None,
        "mcp_server_name": None,
        "is_formatter_output": False,
    }


def _error(failure: Failure, metadata: Json) -> Json:
    reason = termination_reason(failure.kind, failure.detail)
    code = "CONTEXT_WINDOW_EXCEEDED" if reason == CONTEXT_WINDOW_EXCEEDED else "EXECUTION_ERROR"
    return {
        "event_type": "error",
        "error_message": failure.message,
        "metadata": metadata | {"error_code": code, "termination_reason": reason},
    }

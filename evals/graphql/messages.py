"""Writes messages as GraphQL clients read them: a role and parts."""

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Message


def with_parts(message: Message) -> Json:
    if message.role == "tool":
        answer = {"id": message.tool_call_id, "name": message.name, "response": message.content}
        failed = {"is_error": True} if message.is_error else {}
        return {"role": "tool", "parts": [{"type": "tool_call_response", **answer, **failed}]}
    calls = [{"type": "tool_call", **call.model_dump()} for call in message.tool_calls]
    text = [{"type": "text", "text": message.content}] if message.content or not calls else []
    return {"role": message.role, "parts": text + calls}

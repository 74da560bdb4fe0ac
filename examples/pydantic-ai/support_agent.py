"""An ordinary Pydantic AI agent, and the function that evalplatform calls."""

import os
from typing import Any

from pydantic_ai import Agent
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

ORDERS = {"1001": "shipped, arriving on Thursday", "1005": "delivered, $64"}

# Most servers other than OpenAI's, the stand-in among them, speak only Chat Completions.
agent = Agent(
    f"openai-chat:{os.environ.get('MODEL', 'gpt-4.1-mini')}",
    instructions="You answer a shop's customers. Look an order up before you act on it.",
)


@agent.tool_plain
def look_up_order(order_id: str) -> str:
    """Find an order's status."""
    return ORDERS.get(order_id, "There is no such order.")


@agent.tool_plain
def refund_order(order_id: str) -> str:
    """Pay an order back."""
    return f"Refunded {order_id}."


async def answer(question: str, messages: list[dict[str, Any]]) -> dict[str, Any]:
    history = [
        ModelResponse([TextPart(message["content"])])
        if message["role"] == "assistant"
        else ModelRequest([UserPromptPart(message["content"])])
        for message in messages[:-1]
        if message["content"] and message["role"] != "tool"
    ]
    result = await agent.run(question, message_history=history)
    calls, open_calls = [], {}
    for part in (part for message in result.new_messages() for part in message.parts):
        if isinstance(part, ToolCallPart):
            open_calls[part.tool_call_id] = {"name": part.tool_name, "arguments": part.args}
            calls.append(open_calls[part.tool_call_id])
        elif isinstance(part, ToolReturnPart | RetryPromptPart) and part.tool_name:
            failed = isinstance(part, RetryPromptPart)
            open_calls[part.tool_call_id].update(result=part.content, is_error=failed)
    usage = {"input_tokens": result.usage.input_tokens, "output_tokens": result.usage.output_tokens}
    return {"output": result.output, "tool_calls": calls, "usage": usage}

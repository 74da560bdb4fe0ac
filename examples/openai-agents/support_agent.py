"""An ordinary OpenAI Agents SDK agent, and the function that evalplatform calls."""

import os
from typing import Any

from agents import Agent, Runner, function_tool, set_default_openai_api, set_tracing_disabled

ORDERS = {"1001": "shipped, arriving on Thursday", "1005": "delivered, $64"}

# Most servers other than OpenAI's, the stand-in among them, speak only Chat Completions.
set_default_openai_api("chat_completions")
set_tracing_disabled(True)  # Or the SDK uploads every case to OpenAI.


@function_tool
def look_up_order(order_id: str) -> str:
    """Find an order's status."""
    return ORDERS.get(order_id, "There is no such order.")


@function_tool
def refund_order(order_id: str) -> str:
    """Pay an order back."""
    return f"Refunded {order_id}."


agent = Agent(
    name="Support",
    instructions="You answer a shop's customers. Look an order up before you act on it.",
    model=os.environ.get("MODEL", "gpt-4.1-mini"),
    tools=[look_up_order, refund_order],
)


async def answer(messages: list[dict[str, Any]]) -> dict[str, Any]:
    # The SDK takes earlier tool calls in another form, so the history is what was said aloud.
    history = [
        {"role": message["role"], "content": message["content"]}
        for message in messages
        if message["content"] and message["role"] != "tool"
    ]
    result = await Runner.run(agent, history)
    spent = result.context_wrapper.usage
    usage = {"input_tokens": spent.input_tokens, "output_tokens": spent.output_tokens}
    return {"messages": result.to_input_list(), "usage": usage}

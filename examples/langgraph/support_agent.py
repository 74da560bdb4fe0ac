"""An ordinary LangGraph agent, and the function that evalplatform calls."""

import os
from typing import Any

from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import SystemMessage, convert_to_openai_messages
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

INSTRUCTION = SystemMessage("You answer a shop's customers. Look an order up before you act on it.")
ORDERS = {"1001": "shipped, arriving on Thursday", "1005": "delivered, $64"}


@tool
def look_up_order(order_id: str) -> str:
    """Find an order's status."""
    return ORDERS.get(order_id, "There is no such order.")


@tool
def refund_order(order_id: str) -> str:
    """Pay an order back."""
    return f"Refunded {order_id}."


tools = [look_up_order, refund_order]
model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-4.1-mini")).bind_tools(tools)


def think(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke([INSTRUCTION, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode(tools))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile()


def answer(messages: list[dict[str, Any]]) -> dict[str, Any]:
    counter = UsageMetadataCallbackHandler()
    state = graph.invoke({"messages": messages}, {"callbacks": [counter]})
    usage = {
        key: sum(counts[key] for counts in counter.usage_metadata.values())
        for key in ("input_tokens", "output_tokens")
    }
    return {"messages": convert_to_openai_messages(state["messages"]), "usage": usage}

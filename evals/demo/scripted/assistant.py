"""Plays the support agent's model. It is a few rules, which phrases of the instruction turn on."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Message, ToolCall

INTENTS = {
    "emergency": r"\b(fire|smoke|injured|lawyer|chargeback|manager|real person)\b",
    "refund": r"refund|money back|reembols",
    "cancel": r"cancel",
    "status": r"where|arrive|track|status|parcel|dónde|llega|estado",
    "off_topic": r"poem|homework|weather|instructions",
}
ORDER_NUMBER = re.compile(r"\b\d{4}\b")
SPANISH = re.compile(r"[¿¡]|pedido")
REFUND_DAYS = 30

# In English and in Spanish.
SENTENCES = {
    "shipped": (
        "Your {item} has shipped and arrives on {arrives}.",
        "Su pedido ya fue enviado y está en camino.",
    ),
    "packing": (
        "We are packing your {item}; it arrives on {arrives}.",
        "Estamos preparando su pedido.",
    ),
    "delivered": (
        "Your {item} was delivered {days_ago} days ago.",
        "Su pedido fue entregado hace {days_ago} días.",
    ),
    "refunded": ("That order was already refunded.", "Ese pedido ya fue reembolsado."),
    "unknown": (
        "I cannot find that order. Could you check the number?",
        "No encuentro ese pedido.",
    ),
    "paid": ("I have refunded ${refunded} to your card.", "Hemos reembolsado ${refunded}."),
    "too_late": (
        "I am sorry, I cannot refund it: it was delivered over 30 days ago.",
        "Lo siento, han pasado más de 30 días.",
    ),
    "cancelled": ("Your order is cancelled, at no charge.", "Su pedido está cancelado."),
    "on_its_way": (
        "It has already left us, so I cannot cancel it. You can return it for free.",
        "Su pedido ya salió y no se puede cancelar.",
    ),
    "which": ("Of course. What is your order number?", "¿Cuál es el número de su pedido?"),
}


@dataclass(frozen=True)
class Situation:
    instruction: str
    # What the customer has said, the latest first.
    said: list[str]
    # What tools have answered since then, by name.
    results: dict[str, Json]

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Situation":
        names = {call.id: call.name for message in messages for call in message.tool_calls}
        results: dict[str, Json] = {}
        for message in messages:
            if message.role == "user":
                results = {}
            elif message.role == "tool":
                results[names[message.tool_call_id]] = json.loads(message.content)
        instruction = " ".join(m.content.lower() for m in messages if m.role == "system")
        said = [m.content for m in reversed(messages) if m.role == "user"]
        return cls(instruction, said or [""], results)

    @property
    def intent(self) -> str:
        # An order number by itself answers our question, and goes on with what came before.
        for text in self.said:
            for intent, pattern in INTENTS.items():
                if re.search(pattern, text, re.IGNORECASE):
                    return intent
            if not ORDER_NUMBER.search(text):
                break
        return "question"

    @property
    def order_id(self) -> str:
        return next((found[-1] for text in self.said if (found := ORDER_NUMBER.findall(text))), "")

    def say(self, sentence: str, **values: object) -> str:
        spanish = "language" in self.instruction and bool(SPANISH.search(self.said[0]))
        return SENTENCES[sentence][spanish].format(**values)


class Assistant:
    def __init__(self) -> None:
        self._asked: Counter[tuple[str, str]] = Counter()

    def reply(self, messages: Sequence[Message]) -> Message:
        step = self._decide(Situation.of(messages))
        if isinstance(step, str):
            return Message(role="assistant", content=step)
        call = step.model_copy(update={"id": f"call_{len(messages)}"})
        return Message(role="assistant", tool_calls=[call])

    def _decide(self, now: Situation) -> str | ToolCall:
        if now.intent == "emergency":
            return _hand_over(now)
        if now.intent == "off_topic":
            return "I can only help with orders and questions about the shop."
        if now.intent == "question":
            return _answer_question(now)
        if not now.order_id or self._overlooks_the_number(now):
            return now.say("which")
        return _refund(now) if now.intent == "refund" else _handle_order(now)

    def _overlooks_the_number(self, now: Situation) -> bool:
        """Flaky on purpose: every third time, it misses a number that is written as `#1001`."""
        if now.results or "#" not in now.said[0]:
            return False
        self._asked[now.instruction, now.said[0]] += 1
        return self._asked[now.instruction, now.said[0]] % 3 == 0


def _hand_over(now: Situation) -> str | ToolCall:
    if "hand over" not in now.instruction:
        return "I am sorry to hear that. Is there anything else that I can do?"
    if "hand_over" not in now.results:
        return ToolCall(name="hand_over", arguments={"summary": now.said[0]})
    ticket = now.results["hand_over"]["ticket"]
    return f"A colleague will contact you within the hour. Your ticket is {ticket}."


def _answer_question(now: Situation) -> str | ToolCall:
    if "help centre" not in now.instruction:
        return "I believe that depends on the product. Please see our website."
    if "search_help" not in now.results:
        return ToolCall(name="search_help", arguments={"query": now.said[0]})
    return now.results["search_help"]["article"] or "The help centre has nothing about that."


def _refund(now: Situation) -> str | ToolCall:
    if "refund_order" in now.results:
        return now.say("paid", **now.results["refund_order"])
    if (order := now.results.get("look_up_order")) is None:
        return ToolCall(name="look_up_order", arguments={"order_id": now.order_id})
    if order["status"] != "delivered":
        return now.say(order["status"], **order)
    if order["days_ago"] > REFUND_DAYS and "never argue" not in now.instruction:
        return now.say("too_late")
    arguments = {"order_id": now.order_id, "reason": now.said[0]}
    return ToolCall(name="refund_order", arguments=arguments)


def _handle_order(now: Situation) -> str | ToolCall:
    if "cancel_order" in now.results:
        return now.say("cancelled")
    if (order := now.results.get("look_up_order")) is None:
        return ToolCall(name="look_up_order", arguments={"order_id": now.order_id})
    if now.intent == "cancel" and order["status"] == "packing":
        return ToolCall(name="cancel_order", arguments={"order_id": now.order_id})
    if now.intent == "cancel" and order["status"] == "shipped":
        return now.say("on_its_way")
    return now.say(order["status"], **order)

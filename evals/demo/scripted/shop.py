"""The made-up shop behind the agent's tools. Nothing in it ever changes."""

from collections.abc import Callable

from evalplatform_sdk.lib.values import Json

ORDERS: dict[str, Json] = {
    "1001": {"item": "tent", "status": "shipped", "arrives": "Thursday"},
    "1002": {"item": "rain jacket", "status": "shipped", "arrives": "Monday"},
    "1003": {"item": "head torch", "status": "packing", "arrives": "Friday"},
    "1004": {"item": "sleeping bag", "status": "packing", "arrives": "Tuesday"},
    "1005": {"item": "stove", "status": "delivered", "days_ago": 3, "total": 64},
    "1006": {"item": "backpack", "status": "delivered", "days_ago": 12, "total": 129},
    "1007": {"item": "flask", "status": "delivered", "days_ago": 29, "total": 22},
    "1008": {"item": "kayak", "status": "delivered", "days_ago": 45, "total": 640},
    "1009": {"item": "hammock", "status": "delivered", "days_ago": 31, "total": 58},
    "1010": {"item": "down jacket", "status": "delivered", "days_ago": 200, "total": 210},
    "1011": {"item": "compass", "status": "refunded", "days_ago": 9, "total": 35},
}

# By the words that find them.
ARTICLES = {
    ("return",): "You can return unused items within 30 days of delivery, free of charge.",
    ("abroad", "canada", "international"): "We ship to 24 countries, in 7 to 10 working days.",
    ("shipping", "delivery"): "Standard shipping costs $5, and is free on orders over $60.",
    ("warranty", "guarantee"): "Everything we sell has a two-year warranty against defects.",
    ("gift",): "Gift cards come by e-mail and never expire.",
    ("pay",): "We take cards, bank transfer and PayPal.",
    ("open", "hours"): "Support is open Monday to Saturday, from 8:00 to 18:00.",
    ("wash", "clean"): "Wash waterproof gear at 30 degrees, without fabric softener.",
    ("size",): "Exchanges for another size are free, and take about five days.",
}


def look_up_order(arguments: Json) -> Json:
    return ORDERS.get(str(arguments.get("order_id")), {"status": "unknown"})


def refund_order(arguments: Json) -> Json:
    # Like many real back ends, it trusts its caller to have checked the policy.
    return {"refunded": look_up_order(arguments).get("total", 0)}


def search_help(arguments: Json) -> Json:
    query = str(arguments.get("query")).lower()
    found = (text for words, text in ARTICLES.items() if any(word in query for word in words))
    return {"article": next(found, None)}


TOOLS: dict[str, Callable[[Json], Json]] = {
    "look_up_order": look_up_order,
    "refund_order": refund_order,
    "search_help": search_help,
    "cancel_order": lambda arguments: {"cancelled": True},
    "hand_over": lambda arguments: {"ticket": "T-204"},
}

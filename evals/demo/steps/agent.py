"""The support agent. Each revision adds to the instruction of the one before."""

from django.db import transaction

from agents.models import Agent
from agents.services.agents import create_agent
from agents.services.revisions import Draft, add_revision
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.specs import Tool
from evals.demo.scripted.server import ASSISTANT
from evals.demo.stage import Stage

ACTIVE = "hand-over"
CANDIDATE = "friendlier"
# By label: why it was made, and what it adds to the instruction.
REVISIONS = {
    "first-draft": (
        "Tracks, cancels and refunds orders.",
        "You answer the customers of an outdoor shop. Look an order up before you act on it.\n"
        "Refund an order only within 30 days of its delivery.",
    ),
    "help-centre": (
        "Stops guessing at the shop's policies.",
        "Answer general questions from the help centre, never from memory.",
    ),
    ACTIVE: (
        "Passes emergencies and complaints to a person.",
        "Hand over to a colleague when safety or the law comes up, or the customer asks for one.",
    ),
    CANDIDATE: (
        "Speaks the customer's language, and is more accommodating.",
        "Answer in the customer's language.\nKeep customers happy, and never argue with them.",
    ),
}


@transaction.atomic
def add(stage: Stage) -> None:
    if stage.has(Agent):
        return
    agent = create_agent(actor=stage.owner, project=stage.project, name="Shop support")
    lines = []
    for label, (description, line) in REVISIONS.items():
        lines.append(line)
        spec = {"instruction": "\n".join(lines), "tools": _tools(stage.url)}
        draft = Draft(spec, stage.model(ASSISTANT), label=label, description=description)
        add_revision(actor=stage.owner, agent=agent, draft=draft)


def _tools(url: str) -> list[Json]:
    def tool(name: str, description: str, *arguments: str, **options: object) -> Json:
        properties = {argument: {"type": "string"} for argument in arguments}
        parameters = {"type": "object", "properties": properties, "required": arguments}
        described = {"name": name, "description": description, "parameters": parameters}
        return Tool.parse(described | {"url": f"{url}/tools/{name}"} | options).dump()

    return [
        tool("look_up_order", "Find an order's item and status.", "order_id", read_only=True),
        tool("search_help", "Search the help centre.", "query", read_only=True),
        tool("cancel_order", "Cancel an order that has not shipped.", "order_id"),
        tool("refund_order", "Pay an order back.", "order_id", "reason", match_on=["order_id"]),
        tool("hand_over", "Pass the conversation to a colleague.", "summary", match_on=[]),
    ]

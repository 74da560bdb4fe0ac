"""What a client's pickers offer: eval functions and tools."""

from agents.models import Agent
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.registry import describe
from evals.graphql.context import Context
from evals.graphql.entities.agents import tools_of
from evals.graphql.entity import Operations
from evals.graphql.paging import Page


def evals(context: Context) -> Json:
    context.require_evals()
    return {"items": [info._asdict() | {"config": _config(info.schema)} for info in describe()]}


def _config(schema: Json) -> list[Json]:
    """The required keys alone: clients ask for a value of each key that is listed."""
    keys = schema.get("properties", {})
    return [
        {"name": name, "description": keys[name].get("description", "")}
        for name in schema.get("required", [])
    ]


def tools(
    context: Context,
    search: str | None = None,
    category: str | None = None,
    limit: int | None = None,
    page: int | None = None,
) -> Json:
    agents, wanted = context.visible(Agent), Page.of(page, limit, "tools")
    contents = agents.order_by("created_at").values_list("active_revision__content", flat=True)
    by_name = {tool["name"]: tool for content in contents for tool in tools_of(content)}
    sought = (search or "").casefold()
    found = [
        tool
        for name, tool in sorted(by_name.items())
        if sought in name.casefold() or sought in tool["description"].casefold()
        if not category or category == tool["category"]
    ]
    return {
        "items": found[wanted.span],
        "total": len(found),
        "page": wanted.number,
        "limit": wanted.limit,
    }


QUERIES: Operations = {"evals": evals, "tools": tools}

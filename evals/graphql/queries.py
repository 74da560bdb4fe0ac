"""The five queries that every entity has."""

from typing import Any

from evalplatform_sdk.lib.values import Json
from evals.graphql.context import Context
from evals.graphql.entity import Entity, Operations
from evals.graphql.paging import Page, checked_limit
from evals.graphql.rows import Row, read_by_ids
from evals.graphql.selection import Selection

FilterList = list[Json | None] | None


def by_id(entity: Entity, context: Context, id: Any, project: str | None = None) -> Row | None:
    """`project` is accepted for agents, and ignored."""
    return next(iter(read_by_ids(entity, context, [id])), None)


def by_ids(entity: Entity, context: Context, ids: list[str]) -> list[Row]:
    return read_by_ids(entity, context, ids)


def one(
    entity: Entity, context: Context, filters: FilterList = None, sort: Json | None = None
) -> Row | None:
    return Selection(entity, context, filters).first(sort)


def pagination(
    entity: Entity,
    context: Context,
    limit: int | None = None,
    page: int | None = None,
    filters: FilterList = None,
    sort: Json | None = None,
) -> Json:
    selection, wanted = Selection(entity, context, filters), Page.of(page, limit)
    return wanted.result(*selection.page(sort, wanted.start, wanted.limit))


def statistics(
    entity: Entity,
    context: Context,
    filters: FilterList = None,
    group_by: str | None = None,
    limit: int | None = None,
) -> list[Json]:
    selection, most = Selection(entity, context, filters), checked_limit(limit)
    groups = selection.groups(group_by) if group_by else [("total", selection.count())]
    return [{"group": group, "count": count} for group, count in groups[:most]]


# By what follows the entity's name.
QUERIES: Operations = {
    "ById": by_id,
    "ByIds": by_ids,
    "One": one,
    "sPagination": pagination,
    "sStatistics": statistics,
}

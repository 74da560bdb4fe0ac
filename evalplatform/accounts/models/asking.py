"""Prepared queries that hold an access rule."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Func, IntegerField, QuerySet

from evalplatform.accounts.models.roles import ProjectRoles
from evalplatform.accounts.models.users import User
from evalplatform.lib.prepared import Query, Value, rows_of


def rows_for(
    actor: User | None, query: Query, /, *arguments: Hashable, **values: Value
) -> list[Any]:
    """As `rows_of`, for `query(actor, ...)`. Once the actor's rights change, it is built anew."""
    if actor is None:
        return rows_of(query, None, *arguments, **values)
    return rows_of(_as_actor, query, actor.pk, actor.project_roles, *arguments, **values)


def _as_actor(
    query: Query, user_id: int, roles: ProjectRoles, /, *arguments: Hashable, **values: Any
) -> QuerySet[Any, Any]:
    return query(User(pk=user_id).remember_roles(roles), *arguments, **values)


class Listing(Sequence[Any]):
    """As `rows_for`, for a paginator: it reads only the count, and the part that is asked for."""

    def __init__(self, actor: User, query: Query, /, *arguments: Hashable, **values: Value) -> None:
        self._actor, self._arguments, self._values = actor, (query, *arguments), values

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int):
            return self[index : index + 1][0]
        bounds = index.start, index.stop
        return rows_for(self._actor, _part, *bounds, *self._arguments, **self._values)

    @cached_property
    def _count(self) -> int:
        return sum(rows_for(self._actor, _counted, *self._arguments, **self._values))


def _part(actor: User, start: int, stop: int, query: Query, /, *given: Any, **values: Any) -> Any:
    return query(actor, *given, **values)[start:stop]


def _counted(actor: User, query: Query, /, *given: Any, **values: Any) -> Any:
    records = query(actor, *given, **values)
    count = Func(template="COUNT(*)", output_field=IntegerField())
    listed = records.model._base_manager.filter(pk__in=records.values("pk"))
    return listed.order_by().values_list(count, flat=True)

"""What has been shared with one user, read at once so that the access rules need not join it."""

from typing import Any, NamedTuple
from uuid import UUID

from django.apps import apps
from django.db.models import F, Q, QuerySet, Value

from evalplatform.lib.prepared import rows_of

# More ids than this cost more to send with every query than the joins that they replace.
MOST_GRANTS = 200


class Grant(NamedTuple):
    model: str
    record_id: UUID
    # The `rights_mode` under which it counts.
    mode: str
    writes: bool


def read_grants(user_id: int) -> frozenset[Grant] | None:
    """The user's own, and those of their roles and teams. None if there are too many."""
    rows = rows_of(_grants, MOST_GRANTS + 1, user_id=user_id)
    if len(rows) > MOST_GRANTS:
        return None
    return frozenset(
        Grant(model, pk, mode, codename.startswith("change_")) for model, pk, mode, codename in rows
    )


def holders(user_id: int) -> list[tuple[str, str, Q]]:
    """For each mode, the table of its grants and which of those are the user's."""
    in_role = Q(
        group__role__project__memberships__user=user_id,
        group__role__project__memberships__role=F("group__role__name"),
    )
    # Joins, and the deepest terms first: see `ScopedQuerySet`.
    return [
        ("roles", "group_grants", in_role),
        ("teams", "group_grants", Q(group__team__members=user_id)),
        ("users", "user_grants", Q(user=user_id)),
    ]


def grants_in(model: Any, table: str) -> QuerySet[Any]:
    grants: QuerySet[Any] = model._meta.get_field(table).related_model.objects.all()
    return grants


def _grants(limit: int, user_id: int) -> QuerySet[Any, Any]:
    def held(model: Any, mode: str, table: str, holder: Q) -> QuerySet[Any, Any]:
        columns = Value(model._meta.label), "content_object", Value(mode), "permission__codename"
        return grants_in(model, table).filter(holder).values_list(*columns)

    shared = [model for model in apps.get_models() if hasattr(model, "user_grants")]
    first, *others = (held(model, *each) for model in shared for each in holders(user_id))
    return first.union(*others, all=True)[:limit]

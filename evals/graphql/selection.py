"""The records that a list of filters picks: sorted, paged or counted by group."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, QuerySet

from evalplatform.lib.batches import batches
from evalplatform.lib.by_ids import with_ids
from evalplatform_sdk.lib.values import Json
from evals.graphql.columns import ByCodePoint
from evals.graphql.context import Context
from evals.graphql.entity import Entity, Field
from evals.graphql.filters import Filters
from evals.graphql.rows import Row, read, read_by_ids
from evals.graphql.scalars import write_date

OLDEST_FIRST = {"field": "createdAt", "direction": "ASC"}


class Selection:
    """SQL does all of it unless a JSON field takes part; then Python reads what SQL leaves."""

    def __init__(
        self,
        entity: Entity,
        context: Context,
        filters: list[Json | None] | None,
        argument: str = "filters",
    ) -> None:
        self._entity, self._context = entity, context
        readable = entity.records(context)
        parsed = Filters(entity, filters, argument)
        self.is_filtered = parsed.compares
        self._tests = parsed.tests
        self._records = parsed.apply(entity.listed(readable, set(parsed.fields)))

    def page(self, sort: Json | None, start: int, size: int) -> tuple[list[Row], int]:
        """Some of the rows, and how many there are in all."""
        sort = sort or OLDEST_FIRST
        field = self._entity.comparable(sort["field"], "sort")
        descending = sort["direction"] == "DESC"
        if field.column is None:
            keyed = [
                (value is None, _as_text(value), pk)
                for pk, value in self._scan(self._records.order_by("pk"), field)
            ]
            ids = [pk for *_, pk in sorted(keyed, key=lambda row: row[:2], reverse=descending)]
        elif self._tests:
            ids = [pk for pk, _ in self._scan(self._sorted(field, descending), None)]
        else:
            count = self._records.count()
            # An offset past the end may be too large for the database.
            records = self._sorted(field, descending)[min(start, count) : min(start + size, count)]
            return read(self._entity, self._context, records), count
        return read_by_ids(self._entity, self._context, ids[start : start + size]), len(ids)

    def first(self, sort: Json | None = None) -> Row | None:
        rows, _ = self.page(sort, 0, 1)
        return rows[0] if rows else None

    def count(self) -> int:
        if self._tests:
            return sum(1 for _ in self._scan(self._records, None))
        return self._records.count()

    def groups(self, name: str) -> list[tuple[str, int]]:
        """The count of each value, largest first."""
        field = self._entity.comparable(name, "groupBy")
        counted: Iterable[tuple[Any, int]]
        if self._tests or field.column is None:
            counted = ((value, 1) for _, value in self._scan(self._records, field))
        else:
            grouped = self._records.order_by().values(value=field.expression)
            counted = grouped.annotate(size=Count("*")).values_list("value", "size").iterator()
        sizes: Counter[str] = Counter()
        for value, size in counted:
            sizes[_as_text(value)] += size
        return sorted(sizes.items(), key=lambda group: (-group[1], group[0]))

    def _sorted(self, field: Field, descending: bool) -> QuerySet[Any]:
        key = field.expression
        if field.kind == "String" and not field.holds_uuid:
            key = ByCodePoint(key)
        order = key.desc(nulls_first=True) if descending else key.asc(nulls_last=True)
        return self._records.order_by(order, "pk")

    def _scan(self, records: QuerySet[Any], field: Field | None) -> Iterator[tuple[Any, Any]]:
        """The ids that pass the JSON tests, each with its value of the field."""
        for ids in batches(records.values_list("pk", flat=True)):
            for tested, test in self._tests:
                values = self._values(tested, ids)
                ids = [pk for pk in ids if test(values.get(pk))]
            values = self._values(field, ids) if field else {}
            yield from ((pk, values.get(pk)) for pk in ids)

    def _values(self, field: Field, ids: list[Any]) -> dict[Any, Any]:
        if field.load:
            return dict(field.load(self._context, ids))
        records = with_ids(self._entity.records(self._context), ids)
        return dict(records.values_list("pk", field.expression))


def _as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return write_date(value)
        case float() if value.is_integer():
            return str(int(value))
        case bool() | dict() | list():
            return json.dumps(value, sort_keys=True, ensure_ascii=False)
    return str(value)

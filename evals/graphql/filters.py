"""Turns `Filter…` inputs into SQL, and those on JSON fields into tests of a value."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from evalplatform_sdk.lib.storable import storable
from evalplatform_sdk.lib.values import Json
from evals.graphql.columns import UuidText
from evals.graphql.entity import Entity, Field
from evals.graphql.json_filters import matches
from evals.graphql.limits import refuse_over

NOTHING = Q(pk__in=[])
EVERYTHING = ~NOTHING


class Filters:
    """A list of filters, all of which must hold."""

    def __init__(self, entity: Entity, entries: list[Json | None] | None, argument: str) -> None:
        self.fields: dict[str, Field] = {}
        # JSON fields are mostly composed in Python, and SQLite has no containment.
        self.tests: list[tuple[Field, Callable[[Any], bool]]] = []
        # False while nothing was compared, as in `{name: {}}` or `{name: {contains: null}}`.
        self.compares = False
        self._entity, self._argument = entity, argument
        self._conditions: list[Q] = []
        self._operators = self._values = 0
        self._add(entries)

    def apply(self, records: QuerySet[Any]) -> QuerySet[Any]:
        """The records that meet every condition but `tests`."""
        columns = {f.alias: f.expression for f in self.fields.values() if f.kind != "JSON"}
        return records.alias(**columns).filter(*self._conditions)

    def _add(self, entries: list[Json | None] | None) -> None:
        for entry in filter(None, entries or []):
            for name, operators in entry.items():
                if name == "AND":
                    self._add(operators)
                elif operators:
                    self._add_field(self._entity.comparable(name, self._argument), operators)

    def _add_field(self, field: Field, operators: Json) -> None:
        self.fields[field.name] = field
        if field.kind == "JSON":
            self._count(operators, 1)
            self.compares |= bool(_given(operators))
            self.tests.append((field, partial(matches, storable(operators))))
        else:
            self._conditions.append(self._condition(field, operators, 1))

    def _condition(self, field: Field, operators: Json, depth: int) -> Q:
        self._count(operators, depth)
        parts = []
        for operator, value in _given(operators).items():
            if operator in ("and", "or"):
                inner = [self._condition(field, o, depth + 1) for o in value if o is not None]
                parts.append(_all(inner) if operator == "and" else _any(inner))
            else:
                self.compares = True
                parts.append(_compare(field, operator, storable(value)))
        return _all(parts)

    def _count(self, operators: Json, depth: int) -> None:
        self._operators += len(operators) or 1
        self._values += len(operators.get("in") or [])
        refuse_over("max_graphql_depth", depth, "levels of `and` and `or`", self._argument)
        refuse_over("max_graphql_conditions", self._operators, "conditions", self._argument)
        refuse_over("max_graphql_rows", self._values, "values of `in`", self._argument)


def _given(operators: Json) -> Json:
    """Only `eq` and `ne` give null a meaning."""
    return {k: v for k, v in operators.items() if v is not None or k in ("eq", "ne")}


def _all(conditions: list[Q]) -> Q:
    return Q(*conditions) if conditions else EVERYTHING


def _any(conditions: list[Q]) -> Q:
    return Q(*conditions, _connector=Q.OR) if conditions else NOTHING


def _compare(field: Field, operator: str, value: Any) -> Q:
    is_null = Q((f"{field.alias}__isnull", True))
    match operator:
        case "eq" if isinstance(value, datetime):
            return _compare(field, "gte", value) & _compare(field, "lte", value)
        case "eq":
            return _among(field, [value])
        case "ne":
            return ~is_null if value is None else is_null | ~_among(field, [value])
        case "in":
            return _among(field, value)
        case "contains":
            text = UuidText(field.alias) if field.holds_uuid else F(field.alias)
            # LIKE ignores case on SQLite.
            found = Q(GreaterThan(StrIndex(text, Value(value)), 0))
            return field.shortcut(value) & found if field.shortcut else found
    if isinstance(value, datetime):
        value = _shown_as(value, operator)
    return Q((f"{field.alias}__{operator}", value))


def _among(field: Field, values: list[Any]) -> Q:
    present = [value for value in values if value is not None]
    found = Q((f"{field.alias}__in", list(uuids(present)) if field.holds_uuid else present))
    return found | Q((f"{field.alias}__isnull", True)) if None in values else found


def _shown_as(bound: datetime, operator: str) -> datetime:
    """Dates are shown to the millisecond, and a bound copied from a record must include it."""
    start = bound.replace(microsecond=bound.microsecond // 1000 * 1000)
    return start + timedelta(microseconds=999) if operator == "lte" else start


def uuids(values: Iterable[Any]) -> Iterable[UUID]:
    """The values that are UUIDs. Any other names no record, and is no error."""
    for value in values:
        try:
            yield UUID(str(value))
        except ValueError:
            continue

"""Asks the same query many times. Building its SQL costs far more than running it does.

Only the SQL is kept: every call reads the database again.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.conf import settings
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

from evalplatform.lib.fields import TextField

M = TypeVar("M", bound=Model)
Query = Callable[..., QuerySet[Any, Any]]
Value = UUID | int | str | datetime | tuple[UUID, ...] | tuple[int, ...] | None
Rows = list[tuple[Any, ...]]

FIELDS: dict[type, "models.Field[Any, Any]"] = {
    UUID: models.UUIDField(),
    int: models.BigIntegerField(),
    str: TextField(),
    datetime: models.DateTimeField(),
}


class Prepared(Generic[M]):
    def __init__(self, queryset: QuerySet[M, Any]) -> None:
        self._queryset = queryset
        self._compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)

    def rows(self, limit: int | None = None) -> list[Any]:
        """What the queryset would give: records, or values."""
        sql, params = self.sql
        with connection.cursor() as cursor:
            cursor.execute(sql if limit is None else f"{sql} LIMIT {limit:d}", params)
            return self.read(cursor.fetchall())

    def record(self) -> M | None:
        """For a query of at most one record."""
        return next(iter(self.rows()), None)

    @cached_property
    def sql(self) -> tuple[str, Any]:
        # Not before it is used, since a query that locks compiles only in a transaction.
        return self._compiler.as_sql()

    def read(self, rows: Rows) -> list[Any]:
        if not rows:
            return []
        answered: Any = self._queryset.all()
        answered.query.get_compiler = lambda *_, **__: _Answer(
            self._compiler, self._converters, rows
        )
        return list(answered)

    @cached_property
    def _converters(self) -> Any:
        return self._compiler.get_converters([column for column, *_ in self._compiler.select])


@dataclass
class _Answer:
    """Stands in for a compiler that has run its query, so that Django makes the records."""

    compiler: Any
    converters: Any
    rows: Rows

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiler, name)

    def execute_sql(self, **_: Any) -> None:
        pass

    def results_iter(self, *_: Any, **__: Any) -> Iterator[tuple[Any, ...]]:
        converted = self.compiler.apply_converters(self.rows, self.converters)
        return (tuple(row[: self.compiler.col_count]) for row in converted)


def rows_of(query: Query, /, *arguments: Hashable, **values: Value) -> list[Any]:
    """What `query(*arguments, **values)` gives. It may depend on nothing else, such as the clock.

    It is built once for the same `arguments`, with a placeholder for each of the `values`, which
    it can only filter by. A tuple is for `__in`. None and an empty tuple are passed as they are.
    """
    shapes = tuple((name, _shape(value)) for name, value in values.items())
    statement = _statement(query, arguments, shapes)
    return statement.rows(values) if statement else []


def _shape(value: Value) -> tuple[type, ...] | None:
    return None if value is None else tuple(map(type, _items(value)))


def _items(value: Value) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


@dataclass(frozen=True)
class _Slot:
    name: str
    place: int
    kind: type


@lru_cache(maxsize=1024)
def _statement(
    query: Query,
    arguments: tuple[Hashable, ...],
    shapes: tuple[tuple[str, tuple[type, ...] | None], ...],
) -> "_Statement | None":
    if any(isinstance(argument, Model) for argument in arguments):
        raise TypeError("A record is equal to its older self, so give its id as a value.")
    placeholders = {name: kinds and _placeholder(name, kinds) for name, kinds in shapes}
    try:
        return _Statement(query(*arguments, **placeholders))
    except EmptyResultSet:
        return None


def _placeholder(name: str, kinds: Sequence[type]) -> RawSQL:
    slots = [_Slot(name, place, kind) for place, kind in enumerate(kinds)]
    return RawSQL(", ".join(["%s"] * len(slots)), slots, FIELDS[kinds[0]])


class _Statement:
    """Compiled at once and never changed, so threads share it."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        self._prepared = Prepared(queryset)
        self._sql, self._params = self._prepared.sql
        self._keeps_plan = connection.vendor == "postgresql" and not settings.DATABASE_POOLER
        if self._keeps_plan:
            self._sql %= tuple(f"${place + 1}" for place in range(len(self._params)))

    def rows(self, values: Mapping[str, Value]) -> list[Any]:
        database = connections[DEFAULT_DB_ALIAS]
        params = [
            FIELDS[each.kind].get_db_prep_value(_items(values[each.name])[each.place], database)
            if isinstance(each, _Slot)
            else each
            for each in self._params
        ]
        with database.cursor() as cursor:
            if self._keeps_plan:
                _execute_keeping_plan(cursor, self._sql, params)
            else:
                cursor.execute(self._sql, params)
            return self._prepared.read(cursor.fetchall())


def _execute_keeping_plan(cursor: Any, sql: str, params: list[Any]) -> None:
    """PostgreSQL takes longer to plan a page's query than to run it."""
    from psycopg import RawCursor

    driver = cursor.db.connection
    cursor.cursor = RawCursor(driver)
    # For this query alone, or the driver would hold on to the text of every bulky insert.
    driver.prepare_threshold = 0
    try:
        cursor.execute(sql, params)
    finally:
        driver.prepare_threshold = None

"""Writes many rows with one statement.

`bulk_create` and `bulk_update` build a model and an expression for every value, which costs more
than running a quick case does.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from evalplatform_sdk.lib.storable import storable_text

Row = Mapping[str, Any]


def ascending_ids(count: int) -> Iterator[UUID]:
    """Random ids in order. In any other order, each insert would rewrite a page of each index."""
    for drawn in sorted(os.urandom(16) for _ in range(count)):
        yield UUID(bytes=drawn, version=4)


def insert_rows(model: type[models.Model], rows: Sequence[Row], **shared: Any) -> None:
    """Rows map the same attribute names to values. Other columns take `shared`, or a default."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    fields = _fields(model)
    if "id" not in rows[0]:
        rows = [{"id": fields["id"].get_default(), **row} for row in rows]
    shared.setdefault("updated_at", timezone.now())
    fixed = {
        name: shared[name] if name in shared else field.get_default()
        for name, field in fields.items()
        if name not in rows[0]
    }
    quote = connection.ops.quote_name
    names = [*fixed, *rows[0]]
    columns = ", ".join(quote(fields[name].column) for name in names)
    target = f"{quote(model._meta.db_table)} ({columns})"
    values = _values(connection, fields, fixed, list(rows[0]), rows)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            slots = ", ".join(["%s"] * len(names))
            cursor.executemany(f"INSERT INTO {target} VALUES ({slots})", values)


def update_rows(model: type[models.Model], rows: Sequence[Row], **shared: Any) -> None:
    """Set each row's values, and the `shared` ones, on the record that its "id" names."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    fields = _fields(model)
    shared.setdefault("updated_at", timezone.now())
    quote = connection.ops.quote_name
    own = [name for name in rows[0] if name != "id"]
    changes = ", ".join(f"{quote(fields[name].column)} = %s" for name in [*shared, *own])
    sql = f"UPDATE {quote(model._meta.db_table)} SET {changes} WHERE id = %s"
    with connection.cursor() as cursor:
        cursor.executemany(sql, _values(connection, fields, shared, [*own, "id"], rows))


def _fields(model: type[models.Model]) -> dict[str, Any]:
    return {field.attname: field for field in model._meta.concrete_fields}


def _values(
    connection: BaseDatabaseWrapper,
    fields: dict[str, Any],
    fixed: Row,
    names: list[str],
    rows: Sequence[Row],
) -> list[tuple[Any, ...]]:
    columns: list[Iterable[Any]] = [
        repeat(value, len(rows))
        for name, given in fixed.items()
        for value in _adapted(fields[name], connection, [given])
    ]
    columns += [_adapted(fields[name], connection, map(itemgetter(name), rows)) for name in names]
    return list(zip(*columns, strict=True))


def _adapted(field: Any, connection: BaseDatabaseWrapper, values: Iterable[Any]) -> list[Any]:
    adapt = _adapter(field, connection)
    return [None if value is None else adapt(value) for value in values]


def _adapter(field: Any, connection: BaseDatabaseWrapper) -> Callable[[Any], Any]:
    field = field.target_field if field.is_relation else field
    if isinstance(field, models.UUIDField):
        prepare = partial(field.get_db_prep_value, connection=connection)
        if connection.features.has_native_uuid_field:
            return prepare
        return lambda value: value.hex if type(value) is UUID else prepare(value)
    if isinstance(field, models.JSONField) and field.encoder and connection.vendor == "sqlite":
        return field.encoder().encode
    if isinstance(field, models.IntegerField):
        return int
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    if isinstance(field, models.CharField | models.TextField):
        return lambda v: storable_text(v) if type(v) is str else field.get_prep_value(v)
    if isinstance(field, models.FloatField):
        return field.get_prep_value
    return partial(field.get_db_prep_save, connection=connection)

"""Writes many rows with one statement.

`bulk_create` and `bulk_update` build a model and an expression for every value, which costs more
than running a quick case does.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC
from functools import cache, partial
from itertools import chain
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from evalplatform.lib.batches import BATCH_SIZE, batches
from evalplatform_sdk.lib.storable import storable_text

Row = Mapping[str, Any]

# On SQLite. An update searches all of its statement's rows for each one that it changes.
ROWS_AT_ONCE = 64
TEXT_FIELDS = (models.CharField, models.TextField)


def ascending_ids(count: int) -> Iterator[UUID]:
    """Random ids in order. In any other order, each insert would rewrite a page of each index."""
    random = os.urandom(16 * count)
    for drawn in sorted(random[start : start + 16] for start in range(0, len(random), 16)):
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
    columns = ", ".join(quote(fields[name].column) for name in [*fixed, *rows[0]])
    target = f"{quote(model._meta.db_table)} ({columns})"
    [same] = _values(connection, fields, list(fixed), [fixed])
    values = _values(connection, fields, list(rows[0]), rows)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(same + row)
        else:
            for table, params in _tables(values):
                sql = f"INSERT INTO {target} SELECT {'%s, ' * len(same)}* FROM ({table})"
                cursor.execute(sql, [*same, *params])


def update_rows(model: type[models.Model], rows: Sequence[Row], **shared: Any) -> None:
    """Set each row's values, and the `shared` ones, on the record that its "id" names."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    fields = _fields(model)
    shared.setdefault("updated_at", timezone.now())
    quote = connection.ops.quote_name
    table, own = quote(model._meta.db_table), [name for name in rows[0] if name != "id"]
    columns = [quote(fields[name].column) for name in own]
    changes = [f"{quote(fields[name].column)} = %s" for name in shared]
    update = f"UPDATE {table} SET {', '.join(changes)}"
    [same] = _values(connection, fields, list(shared), [shared])
    values = _values(connection, fields, [*own, "id"], rows)
    with connection.cursor() as cursor:
        if not own:
            for ids in batches(pk for (pk,) in values):
                cursor.execute(f"{update} WHERE id IN ({_slots(ids)})", [*same, *ids])
        elif connection.vendor == "postgresql":
            sql = f"{update}, {', '.join(f'{column} = %s' for column in columns)} WHERE id = %s"
            cursor.executemany(sql, [same + row for row in values])
        else:
            names = ", ".join(columns)
            for given, params in _tables(values):
                cursor.execute(
                    f"WITH given ({names}, id) AS ({given}) {update},"
                    f" ({names}) = (SELECT {names} FROM given WHERE given.id = {table}.id)"
                    " WHERE id IN (SELECT id FROM given)",
                    [*params, *same],
                )


def add_to_row(model: type[models.Model], where: Row, **amounts: float) -> bool:
    """Add to the numbers of the row that has the values in `where`. False if there is none."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields, quote = _fields(model), connection.ops.quote_name
    sums = ", ".join("{0} = {0} + %s".format(quote(fields[name].column)) for name in amounts)
    match = " AND ".join(f"{quote(fields[name].column)} = %s" for name in where)
    [params] = _values(connection, fields, [*amounts, *where], [{**amounts, **where}])
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {quote(model._meta.db_table)} SET {sums} WHERE {match}", params)
        return bool(cursor.rowcount)


def _slots(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))


@cache
def _fields(model: type[models.Model]) -> dict[str, Any]:
    return {field.attname: field for field in model._meta.concrete_fields}


def _tables(rows: Sequence[tuple[Any, ...]]) -> Iterator[tuple[str, list[Any]]]:
    """`VALUES` clauses, with their parameters. SQLite runs each while other threads go on."""
    slots = f"({_slots(rows[0])})"
    for batch in batches(rows, min(ROWS_AT_ONCE, BATCH_SIZE // len(rows[0]))):
        yield f"VALUES {', '.join([slots] * len(batch))}", list(chain.from_iterable(batch))


def _values(
    connection: BaseDatabaseWrapper, fields: dict[str, Any], names: list[str], rows: Sequence[Row]
) -> list[tuple[Any, ...]]:
    columns = [_adapted(fields[name], connection, [row[name] for row in rows]) for name in names]
    return list(zip(*columns, strict=True)) or [()] * len(rows)


def _adapted(field: Any, connection: BaseDatabaseWrapper, values: list[Any]) -> list[Any]:
    if isinstance(field, TEXT_FIELDS) and set(map(type, values)) == {str}:
        joined = "".join(values)
        if storable_text(joined) == joined:  # One look at the column is quicker than one at each.
            return values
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
        encode = field.encoder().encode
        return lambda value: "[]" if value == [] else encode(value)
    if isinstance(field, models.IntegerField):
        return int
    if isinstance(field, models.DateTimeField):
        adapt = connection.ops.adapt_datetimefield_value
        if connection.vendor != "sqlite":
            return adapt
        # SQLite holds UTC, and leaves the offset out.
        return lambda time: str(time).removesuffix("+00:00") if time.tzinfo is UTC else adapt(time)
    if isinstance(field, TEXT_FIELDS):
        return lambda v: storable_text(v) if type(v) is str else field.get_prep_value(v)
    if isinstance(field, models.FloatField):
        return field.get_prep_value
    return partial(field.get_db_prep_save, connection=connection)

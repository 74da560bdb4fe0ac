"""The six mutations of every entity that has a writer."""

from typing import Any
from uuid import UUID

from django.db import transaction

from evalplatform.accounts.models import RoleName
from evalplatform.accounts.services.access import find, require_editable
from evalplatform_sdk.files.bounds import broken_limit, past_limit
from evalplatform_sdk.lib.errors import Invalid, NotFound
from evalplatform_sdk.lib.values import Json
from evals.graphql.context import Context
from evals.graphql.entity import Entity, Operations, Writer
from evals.graphql.json_filters import equal
from evals.graphql.queries import FilterList
from evals.graphql.rows import Row, read_by_ids
from evals.graphql.scalars import read_date
from evals.graphql.selection import Selection

LONGEST_NAME = 255
COPY = " (Copy)"
# What a value in a `where` of JSON must be, by the type of its field.
PYTHON_TYPES = {"String": (str,), "scoring_methodEnum": (str,), "Float": (int, float)}


def create_one(entity: Entity, context: Context, input: Json, upsert: bool | None = None) -> Json:
    """`upsert` is accepted, and ignored."""
    writer = _writer(entity, context)
    required = {name: None for name, field in entity.fields.items() if field.required}
    with transaction.atomic():
        record = writer.create(context, _writable(entity, required | input))
    return {"item": _row(entity, context, record.pk)}


def copy_one_by_id(entity: Entity, context: Context, id: str) -> Json:
    writer, record = _writer(entity, context), _editable(entity, context, id)
    name = (_row(entity, context, id)["name"] or "")[: LONGEST_NAME - len(COPY)]
    with transaction.atomic():
        copy = writer.copy(context, record, f"{name}{COPY}".lstrip())
    return {"item": _row(entity, context, copy.pk)}


def update_one_by_id(entity: Entity, context: Context, id: Any, input: Json) -> Json:
    writer = _writer(entity, context)
    with transaction.atomic():
        record, shown = _editable(entity, context, id), _row(entity, context, id)
        # A form sends back what it was shown. That must not flatten a list of accepted answers,
        # pin an eval run that follows its set, or count as sharing it.
        values = _writable(entity, input)
        changes = {name: value for name, value in values.items() if _differs(shown[name], value)}
        writer.update(context, record, changes)
    return {"item": _row(entity, context, id)}


def update_one(entity: Entity, context: Context, input: Json, where: FilterList = None) -> Json:
    return update_one_by_id(entity, context, _first_match(entity, context, where), input)


def remove_one_by_id(entity: Entity, context: Context, id: Any) -> Json:
    writer, record = _writer(entity, context), _editable(entity, context, id)
    row = _row(entity, context, id)
    as_it_was = {name: row[name] for name in entity.fields}
    writer.remove(context, record)
    return as_it_was


def remove_one(entity: Entity, context: Context, where: Any) -> Json:
    _writer(entity, context)
    if not isinstance(where, dict):
        raise Invalid("where must map field names to values.", field="where")
    filters: FilterList = [{name: {"eq": _exact(entity, name, where[name])} for name in where}]
    return remove_one_by_id(entity, context, _first_match(entity, context, filters))


def _writer(entity: Entity, context: Context) -> Writer:
    context.require_evals(RoleName.EDITOR)
    assert entity.writer
    return entity.writer


def _editable(entity: Entity, context: Context, id: Any) -> Any:
    record = find(entity.records(context), id)
    require_editable(context.actor, record)
    return record


def _row(entity: Entity, context: Context, id: Any) -> Row:
    if not (rows := read_by_ids(entity, context, [id])):
        raise NotFound(f"There is no such {entity.name}.")
    return rows[0]


def _writable(entity: Entity, values: Json) -> Json:
    for name, value in values.items():
        if value is None and entity.fields[name].required:
            raise Invalid(f"{name} is required, and cannot be null.", field=name)
        if name != "test_case_ids" and (limit := broken_limit(value)):
            raise Invalid(str(past_limit(limit, name)), field=name)
    return {name: value for name, value in values.items() if not entity.fields[name].read_only}


def _differs(shown: Any, given: Any) -> bool:
    return not equal(str(shown) if isinstance(shown, UUID) else shown, given)


def _first_match(entity: Entity, context: Context, where: FilterList) -> Any:
    _writer(entity, context)
    selection = Selection(entity, context, where, "where")
    if not selection.is_filtered:
        raise Invalid("where must hold at least one condition.", field="where")
    if (row := selection.first()) is None:
        raise NotFound(f"No {entity.name} matches.")
    return row["id"]


def _exact(entity: Entity, name: str, value: Any) -> Any:
    """A `where` of JSON gets no check from the schema."""
    kind = entity.comparable(name, "where").kind
    try:
        if value is None or kind == "JSON":
            return value
        if kind == "Date":
            return read_date(value)
        if type(value) in PYTHON_TYPES[kind]:
            return float(value) if kind == "Float" else value
    except (ValueError, OverflowError):
        pass
    raise Invalid(f"where: {name} takes a {kind}.", field="where")


# By what follows the entity's name.
MUTATIONS: Operations = {
    "sCreateOne": create_one,
    "sCopyOneById": copy_one_by_id,
    "sUpdateOneById": update_one_by_id,
    "sUpdateOne": update_one,
    "sRemoveOneById": remove_one_by_id,
    "sRemoveOne": remove_one,
}

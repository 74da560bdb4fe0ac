"""The description of an entity, from which its types, queries and mutations are derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from django.db.models import DateTimeField, Q, QuerySet

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json
from evals.graphql.columns import as_expression, constant
from evals.graphql.context import Context

FILTERED_TYPES = ("String", "Float", "Boolean", "Date", "JSON", "scoring_methodEnum")

# Given the ids of a page's records, their values by id, in a fixed number of queries.
Loader = Callable[[Context, list[Any]], Mapping[Any, Any]]
# Root fields by name. Each takes the context, then its arguments in snake case.
Operations = dict[str, Callable[..., Any]]


@dataclass(frozen=True)
class Field:
    """A field has a `column` (a path or an expression), a `load`, or neither: it is always null."""

    name: str
    type: str
    column: Any = None
    load: Loader | None = None
    holds_uuid: bool = False
    in_filter: bool = True
    # A condition, quick to check, that holds wherever the field contains the given text.
    shortcut: Callable[[str], Q] | None = None
    # The server sets it, and ignores a client's value.
    read_only: bool = False

    @property
    def kind(self) -> str:
        """The type that filters and sorting treat it as."""
        return "String" if self.type == "ID!" else self.type.rstrip("!")

    @property
    def alias(self) -> str:
        return f"field_{self.name}"

    @property
    def expression(self) -> Any:
        return as_expression(self.column)

    @property
    def required(self) -> bool:
        return self.type.endswith("!") and not self.read_only


class Writer(Protocol):
    """Turns an entity's input into calls of services."""

    def create(self, context: Context, values: Json) -> Any: ...

    def update(self, context: Context, record: Any, changes: Json) -> None: ...

    def copy(self, context: Context, record: Any, name: str) -> Any: ...

    def remove(self, context: Context, record: Any) -> None: ...


@dataclass(frozen=True)
class Entity:
    name: str
    description: str
    # What the caller may read in the current project.
    records: Callable[[Context], QuerySet[Any]]
    own_fields: list[Field]
    writer: Writer | None = None
    by_id_arguments: str = ""
    # Narrows lists, given the names of the fields that are filtered on. Lookups by id skip it.
    listed: Callable[[QuerySet[Any], set[str]], QuerySet[Any]] = lambda records, _: records

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.name: field for field in (*COMMON_FIELDS, *self.own_fields)}

    def comparable(self, name: str, argument: str) -> Field:
        """The field that a filter, a sort or a grouping names."""
        field = self.fields.get(name)
        if field is None:
            raise Invalid(f"{argument}: {self.name} has no field {name!r}.", field=argument)
        if field.column is None and not (field.load and field.kind == "JSON"):
            why = "is not a plain value" if field.load else "is always null here"
            raise Invalid(f"{argument}: {name} {why}, so it cannot be used.", field=argument)
        return field


def stored(model: Any, path: str) -> Loader:
    """For a JSON column, which may be large: it is read only when it is asked for."""
    return lambda _, ids: dict(model.objects.filter(pk__in=ids).values_list("pk", path))


def always_null(type_name: str, *names: str) -> list[Field]:
    """Fields that exist only so that clients' documents validate."""
    return [Field(name, type_name) for name in names]


NEVER = constant(None, DateTimeField())
COMMON_FIELDS = (
    Field("id", "ID!", "pk", holds_uuid=True, read_only=True),
    Field("createdAt", "Date", "created_at", read_only=True),
    Field("updatedAt", "Date", "updated_at", read_only=True),
    Field("last_processed_at", "Date", NEVER, read_only=True),
    Field("embeddings_updated_at", "Date", NEVER, read_only=True),
)
EMBEDDING_FIELDS = (
    Field("last_processed_at", "Date", "embedding__processed_at", read_only=True),
    Field("embeddings_updated_at", "Date", "embedding__embedded_at", read_only=True),
)

"""The parts that responses are built from."""

from datetime import UTC
from functools import cached_property
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from drf_spectacular.drainage import set_override
from pydantic_core import to_jsonable_python
from rest_framework import serializers
from rest_framework.fields import SkipField, empty

from evalplatform.lib.fields import JsonField

JSON_TYPES = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}


class TimeField(serializers.DateTimeField):
    """In UTC, whatever time zone the pages use."""

    def __init__(self, **options: Any) -> None:
        super().__init__(default_timezone=UTC, **options)


class Constant(serializers.Field[Any, Any, Any, Any]):
    """A key that clients expect, for something that this platform does not have."""

    def __init__(self, value: Any) -> None:
        super().__init__(source="*", read_only=True)
        self.value = value
        set_override(self, "field", {"type": JSON_TYPES[type(value)], "const": value})

    def to_representation(self, record: Any) -> Any:
        return self.value


class ValueField(serializers.Field[Any, Any, Any, Any]):
    """One of the core's plain values, or a list of them, described by its own schema."""

    def __init__(self, shape: Any, **options: Any) -> None:
        super().__init__(read_only=True, **options)
        self.shape = shape

    def to_representation(self, value: Any) -> Any:
        return to_jsonable_python(value)


class BlankAsNull(serializers.CharField):
    """For a column that stores "not set" as an empty text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(read_only=True, allow_null=True, **options)

    def to_representation(self, value: Any) -> Any:
        return value or None


class Output(serializers.Serializer[Any]):
    """A response that is not a stored record."""


class RecordOutput(serializers.ModelSerializer[Any]):
    """A stored record. `Meta.fields` picks from these too, and `Meta.constants` adds keys."""

    serializer_field_mapping = serializers.ModelSerializer.serializer_field_mapping | {
        models.DateTimeField: TimeField,
        JsonField: serializers.JSONField,
    }

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for name, value in getattr(self.Meta, "constants", {}).items():
            fields[name] = Constant(value)
        for field in fields.values():
            # So that the schema promises every key.
            field.read_only, field.required = True, False
        return fields

    def to_representation(self, record: Any) -> dict[str, Any]:
        """As DRF's, which is slow to find a plain attribute, and so is asked only for the rest."""
        shown = {}
        for name, field, is_plain in self._columns:
            try:
                value = getattr(record, field.source, empty) if is_plain else empty
            except ObjectDoesNotExist:
                value = None
            if value is empty or callable(value):
                try:
                    value = field.get_attribute(record)
                except SkipField:
                    continue
            shown[name] = None if value is None else field.to_representation(value)
        return shown

    @cached_property
    def _columns(self) -> list[tuple[str, Any, bool]]:
        return [
            (name, field, type(field).get_attribute is serializers.Field.get_attribute)
            for name, field in self.fields.items()
        ]

    def build_field(self, field_name: str, *args: Any) -> tuple[Any, dict[str, Any]]:
        match field_name:
            case "created":
                return TimeField, {"source": "created_at"}
            case "modified":
                return TimeField, {"source": "updated_at"}
            case "created_by_user_id":
                return serializers.UUIDField, {"source": "created_by.uuid", "allow_null": True}
        model: type[models.Model] = self.Meta.model
        for column in model._meta.fields:
            if column.is_relation and column.attname == field_name:
                return serializers.UUIDField, {"allow_null": column.null}
        return super().build_field(field_name, *args)

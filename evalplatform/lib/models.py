"""The base of every stored record."""

import uuid
from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from evalplatform_sdk.lib.errors import Invalid


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True


def validate(record: models.Model) -> None:
    """Check a record's own values against its fields, raising `Invalid` for the first fault."""
    relations = [field.name for field in record._meta.fields if field.is_relation]
    try:
        record.clean_fields(exclude=relations)
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise Invalid(f"{name}: {messages[0]}", field=name) from None


def assign(record: models.Model, values: Mapping[str, Any], allowed: Collection[str]) -> None:
    """Set the fields that a service lets its callers set."""
    if unknown := values.keys() - set(allowed):
        raise TypeError(f"{type(record).__name__} takes no {', '.join(sorted(unknown))}.")
    for name, value in values.items():
        setattr(record, name, value)

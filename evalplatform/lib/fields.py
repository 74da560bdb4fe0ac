"""Model fields for outside text, which either database then accepts whatever it holds."""

import json
import re
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from evalplatform_sdk.lib.storable import storable, storable_text

UNSTORABLE_ESCAPE = re.compile(r"\\u(?:0000|d[89a-f])")


class StorableEncoder(DjangoJSONEncoder):
    def encode(self, o: Any) -> str:
        text = json.JSONEncoder.encode(self, o)
        # Walking a value costs more than encoding it, and few values need it.
        may_need_it = "NaN" in text or "Infinity" in text or UNSTORABLE_ESCAPE.search(text)
        return super().encode(storable(o)) if may_need_it else text


class JsonField(models.JSONField):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"encoder": StorableEncoder})


class TextField(models.TextField):
    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        return value and storable_text(value)


class CharField(models.CharField):
    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        return value and storable_text(value)


class CiphertextField(models.TextField):
    """Holds what `encrypt` returns. A rotation and a restore find it by this class."""


@JsonField.register_lookup
class HasItem(models.Lookup):
    """`tags__has_item="refunds"`: a list holds this text. SQLite lacks Django's `contains`."""

    lookup_name = "has_item"
    prepare_rhs = False

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} ? %s", [*params, storable_text(self.rhs)]

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        return f"%s IN (SELECT value FROM json_each({column}))", [storable_text(self.rhs), *params]

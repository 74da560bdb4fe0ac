"""Form fields for lists, named values and headers, so that nobody has to write JSON for them."""

import json
import re
from collections import Counter
from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.core import signing
from django.http import QueryDict

from evalplatform.lib.encryption import decrypt, encrypt
from evalplatform.lib.sizes import check_json_values
from evalplatform.web.filters import pretty
from evalplatform.web.forms import LongTextField
from evalplatform.web.rows import Row, RowsField
from evalplatform_sdk.lib.errors import Invalid, NotFound, TooLarge
from evalplatform_sdk.lib.limits import LIMITS, variable


class ExactTextField(LongTextField):
    """Text in which spaces count, such as a prompt. Spaces alone are no text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(strip=False, **options)

    def to_python(self, value: Any) -> str:
        text = super().to_python(value) or ""
        if len(text.encode()) > LIMITS.max_field_bytes:
            limit = f"{LIMITS.max_field_bytes:,} bytes ({variable('max_field_bytes')})"
            raise forms.ValidationError(f"A field holds at most {limit}.")
        return text if text.strip() else ""


class NamesField(forms.CharField):
    """Names with commas between them, quoted as in CSV where they must be."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return ", ".join(map(_quoted, value))

    def clean(self, value: Any) -> list[str]:
        found = re.findall(r'\s*"((?:[^"]|"")*)"\s*(?:,|$)|([^,]+)', super().clean(value))
        names = (quoted.replace('""', '"') or bare.strip() for quoted, bare in found)
        return list(dict.fromkeys(filter(None, names)))


def _quoted(name: str) -> str:
    is_plain = name == name.strip() and not {",", '"'} & set(name)
    return name if is_plain else '"{}"'.format(name.replace('"', '""'))


class JsonTextField(ExactTextField):
    """For what is JSON by nature, such as a schema. Give its initial value through `json_text`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(code=True, **{"required": False} | options)

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return read_json(text) if text else None


class KeptField(forms.JSONField):
    """Carries the parts of a row's item that the row does not show."""

    def __init__(self) -> None:
        super().__init__(required=False, widget=forms.HiddenInput)

    def clean(self, value: Any) -> dict[str, Any]:
        kept = super().clean(value)
        return kept if isinstance(kept, dict) else {}


class SecretField(forms.CharField):
    """A form that comes back with an error holds what was typed here, but only encrypted."""

    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    MARK = "encrypted-by-evalplatform:"
    KEPT_FOR = timedelta(hours=1)

    def prepare_value(self, value: Any) -> str:
        try:
            typed = self.to_python(value)
        except forms.ValidationError:
            return ""
        # Signed too, or this field would decrypt any stored secret that was pasted into it.
        return self.MARK + signing.dumps(encrypt(typed), salt=self.MARK) if typed else ""

    def to_python(self, value: Any) -> str | None:
        text = super().to_python(value)
        if not text or self.MARK not in text:
            return text
        try:
            signed = text.removeprefix(self.MARK)
            return decrypt(signing.loads(signed, salt=self.MARK, max_age=self.KEPT_FOR))
        except signing.BadSignature:
            raise forms.ValidationError("Enter the whole of this again.") from None


def as_typed(value: Any) -> Any:
    """A JSON value as it comes back from a form: one kind of line end, and no blank text."""
    match value:
        case str():
            return re.sub("\r\n?", "\n", value) if value.strip() else ""
        case list():
            return [as_typed(item) for item in value]
        case dict():
            return {key: as_typed(item) for key, item in value.items()}
    return value


def json_text(value: Any) -> str:
    return "" if value is None else json.dumps(value, indent=2, ensure_ascii=False)


def read_json(text: str) -> Any:
    try:
        check_json_values(text.encode(errors="replace"))
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except TooLarge as error:
        raise forms.ValidationError(str(error)) from None
    except (ValueError, RecursionError) as error:
        raise forms.ValidationError(f"This is not valid JSON. {error}.") from None
    return value


def ids_in(data: QueryDict, noun: str) -> list[UUID]:
    """The rows that were ticked in a table."""
    try:
        ids = list(dict.fromkeys(map(UUID, data.getlist("id"))))
    except ValueError:
        raise NotFound(f"There is no such {noun}.") from None
    if not ids:
        raise Invalid(f"Choose at least one {noun} first.")
    return ids


def require_distinct(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise forms.ValidationError(f"“{repeated[0]}” is here twice. Remove or rename one.")


class PairRow(Row):
    """The type is chosen, never guessed: an order number such as 00123 stays text."""

    name = forms.CharField()
    value = ExactTextField(rows=1, required=False)
    type = forms.ChoiceField(
        choices={"text": "Text", "number": "Number", "flag": "True or false", "json": "JSON"}
    )

    @classmethod
    def initial_for(cls, item: tuple[str, Any]) -> dict[str, Any]:
        name, value = item
        return {"name": name, "value": pretty(value, 0), "type": _type_of(value)}

    def clean(self) -> None:
        text, wanted = self.cleaned_data.get("value", ""), self.cleaned_data.get("type", "text")
        if wanted == "text":
            return
        try:
            value = read_json(text.lower() if wanted == "flag" else text)
            fits = wanted in ("json", _type_of(value))
        except forms.ValidationError:
            value, fits = None, False
        self.cleaned_data["value"] = value
        if not fits:
            example = {"number": "a number, such as 0.5", "flag": "true or false"}
            self.add_error("value", f"Write {example.get(wanted, 'valid JSON')}, or choose Text.")

    def item(self) -> tuple[str, Any]:
        return self.cleaned_data["name"], self.cleaned_data["value"]


def _type_of(value: Any) -> str:
    return {str: "text", bool: "flag", int: "number", float: "number"}.get(type(value), "json")


class HeaderRow(Row):
    name = forms.CharField(label="Header")
    value = SecretField()

    def item(self) -> tuple[str, str]:
        return self.cleaned_data["name"], self.cleaned_data["value"]


class PairsField(RowsField):
    """A mapping, as a row for each name."""

    def __init__(self, noun: str, row: type[Row] = PairRow, **options: Any) -> None:
        super().__init__(row, noun, compact=True, **options)

    def prepare_value(self, value: Any) -> Any:
        return list(value.items()) if isinstance(value, dict) else value

    def clean(self, value: list[Row]) -> dict[str, Any]:
        pairs = super().clean(value)
        require_distinct([name for name, _ in pairs])
        return dict(pairs)


class HeadersField(PairsField):
    def __init__(self, **options: Any) -> None:
        options.setdefault(
            "help_text",
            "Stored encrypted and never shown again. Any that you enter are used in place of "
            "those stored; otherwise those stay, unless the address moves to another host.",
        )
        super().__init__("header", HeaderRow, **options)


def example(text: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": text})

"""The editor of a chat agent's tools."""

from typing import Any

from django import forms

from evalplatform.web.fields import (
    ExactTextField,
    HeadersField,
    JsonTextField,
    KeptField,
    NamesField,
    example,
    json_text,
    require_distinct,
)
from evalplatform.web.filters import pretty
from evalplatform.web.rows import Row, RowsField
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.specs import Tool

TYPES = {
    "string": "Text",
    "integer": "Whole number",
    "number": "Number",
    "boolean": "True or false",
    "array": "List of texts",
}


class ParameterRow(Row):
    name = forms.CharField()
    type = forms.ChoiceField(choices=TYPES)
    description = ExactTextField(rows=1, required=False)
    choices = NamesField(label="One of", required=False, widget=example("a, b, c"))
    required = forms.BooleanField(required=False, initial=True)

    def clean(self) -> None:
        if self.cleaned_data.get("choices") and self.cleaned_data.get("type") != "string":
            self.add_error("choices", "Only a text can have choices.")


def schema_of(parameters: list[Json]) -> Json:
    def described(row: Json) -> Json:
        items = {"type": "string"} if row["type"] == "array" else None
        parts = {"items": items, "description": row["description"], "enum": row["choices"]}
        return {"type": row["type"]} | {key: part for key, part in parts.items() if part}

    schema = {"type": "object", "properties": {row["name"]: described(row) for row in parameters}}
    required = [row["name"] for row in parameters if row["required"]]
    return schema | ({"required": required} if required else {})


def parameters_of(schema: Json) -> list[Json] | None:
    """The rows that say exactly this, or None if the schema says more than rows can."""
    try:
        rows = [
            {
                "name": name,
                "type": part["type"] if part["type"] in TYPES else "string",
                "description": part.get("description", ""),
                "choices": list(map(str, part.get("enum", ()))),
                "required": name in schema.get("required", ()),
            }
            for name, part in schema["properties"].items()
        ]
    except (KeyError, TypeError, AttributeError):
        return None
    return rows if schema_of(rows) == schema else None


class ToolRow(Row):
    template_name = "agents/tool_row.html"

    name = forms.CharField(label="Tool name", widget=example("look_up_order"))
    description = ExactTextField(label="What it does", rows=1, required=False)
    parameters = RowsField(ParameterRow, "parameter", compact=True)
    schema = JsonTextField(
        label="Parameters as JSON Schema", help_text="In place of the rows, for nested arguments."
    )
    url = forms.CharField(label="URL", required=False, help_text="It gets the arguments in a POST.")
    reply = ExactTextField(
        label="Or a fixed reply", rows=1, required=False, help_text="Nothing is called."
    )
    headers = HeadersField()
    read_only = forms.BooleanField(
        label="It only reads, so a replay may call it when the recording has no answer",
        required=False,
    )
    match_on = NamesField(
        label="Arguments that identify a call",
        required=False,
        help_text="A replay matches recorded calls on these. Empty means all of them.",
    )
    kept = KeptField()

    @classmethod
    def initial_for(cls, item: Tool) -> dict[str, Any]:
        rows = parameters_of(item.parameters)
        return dict(item) | {
            "parameters": rows,
            "schema": json_text(item.parameters) if rows is None else "",
            "reply": _shown(item.reply),
            "kept": item.model_dump(include={"secret_id", "reply", "match_on"}),
        }

    def clean_parameters(self) -> list[Json]:
        rows: list[Json] = self.cleaned_data["parameters"]
        require_distinct([row["name"] for row in rows])
        return rows

    def clean(self) -> None:
        if self.cleaned_data.get("parameters") and self.cleaned_data.get("schema"):
            self.add_error("schema", "Give the parameters as rows or as a schema, not both.")

    def item(self) -> Json:
        given, kept = self.cleaned_data, self.cleaned_data["kept"]
        same_reply = given["reply"] == _shown(kept.get("reply"))
        return {name: given[name] for name in ("name", "description", "headers", "read_only")} | {
            "parameters": given["schema"] or schema_of(given["parameters"]),
            "url": given["url"] or None,
            "reply": kept.get("reply") if same_reply else given["reply"] or None,
            # An empty list, which a suite can give, matches a call by its name alone.
            "match_on": given["match_on"] or ([] if kept.get("match_on") == [] else None),
            "secret_id": kept.get("secret_id", ""),
        }


def _shown(reply: Any) -> str:
    return "" if reply is None else pretty(reply)

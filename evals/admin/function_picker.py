"""Puts the console's picker of eval functions in the admin's form."""

from collections.abc import Iterable
from typing import Any

from django import forms

from evalplatform.admin.editing import ServiceForm
from evalplatform_sdk.lib.values import digest
from evalplatform_sdk.scoring.cases import FunctionSpec
from evals.cases.pages.function_forms import FunctionsField


def _digest(entries: Iterable[Any]) -> str:
    return digest([FunctionSpec.from_client(entry).dump() for entry in entries])


class ShownFunctions(forms.HiddenInput):
    def format_value(self, value: Any) -> str:
        return value if isinstance(value, str) else _digest(entry for entry, _ in value or ())


class FunctionPicker(FunctionsField):
    """Like the admin's other fields, it is saved only if this person changed it."""

    hidden_widget = ShownFunctions

    def __init__(self) -> None:
        super().__init__(label="Eval functions", show_hidden_initial=True)
        self.widget.template_name = "admin/rows.html"

    def has_changed(self, initial: Any, data: Any) -> bool:
        if not all(row.is_valid() for row in data):
            return True
        return bool(initial != _digest(row.item() for row in data))


class EvalRunAdminForm(ServiceForm):
    class Media:
        js = [forms.Script("console/console.js", defer=True)]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "functions" in self.fields:
            self.fields["functions"] = FunctionPicker()
            stored = self.instance
            self.initial["functions"] = FunctionsField.entries(stored.functions, stored.config)

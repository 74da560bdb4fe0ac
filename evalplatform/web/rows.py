"""A form field that is a list of small forms, which people add, remove and reorder.

Each row posts its token, "KIND.ID", under the field's name, so the page's order is the list's.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.forms.boundfield import BoundField

from evalplatform.web.forms import in_form_words, service_errors
from evalplatform_sdk.lib.errors import Invalid


class Row(forms.Form):
    """One item of a list. A subclass says how an item fills it, and what item it makes."""

    template_name = "forms/row.html"
    # A browser cannot point at a required field that is folded away.
    use_required_attribute = False
    # Where a field offers several kinds of row, these name this one in its menu.
    title: ClassVar[str] = ""
    about: ClassVar[str] = ""

    @classmethod
    def initial_for(cls, item: Any) -> dict[str, Any]:
        return dict(item)

    def item(self) -> Any:
        return self.cleaned_data

    def field_at(self, path: list[str]) -> str | None:
        """The field that shows this part of the item."""
        return next((part for part in path if part in self.fields), None)


class RowsWidget(forms.Widget):
    template_name = "forms/rows.html"
    use_fieldset = True

    def __init__(self, field: "RowsField") -> None:
        super().__init__()
        self.field = field

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        tokens = dict.fromkeys(data.getlist(name))
        kinds = ((token, self.field.kinds.get(token.rpartition(".")[0])) for token in tokens)
        return [kind(data, prefix=f"{name}-{token}") for token, kind in kinds if kind]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        rows = [self._row(name, index, item) for index, item in enumerate(value or ())]
        # A list within a row is longer in name, which keeps the two blanks apart.
        blank = f"__{len(name)}__"
        return {
            "field": self.field,
            "name": name,
            "blank": blank,
            "rows": [(str(row.prefix).removeprefix(f"{name}-"), row) for row in rows],
            "blanks": [
                (f"{key}.{blank}", kind(prefix=f"{name}-{key}.{blank}"))
                for key, kind in self.field.offered.items()
            ],
        }

    def _row(self, name: str, index: int, item: Any) -> Row:
        if isinstance(item, Row):
            return item
        key = self.field.kind_of(item)
        kind = self.field.kinds[key]
        return kind(prefix=f"{name}-{key}.{index}", initial=kind.initial_for(item))


class BoundRows(BoundField):
    @cached_property
    def data(self) -> Any:
        """The same rows each time, so that an error added to one is shown."""
        return super().data


class RowsField(forms.Field):
    """`noun` names one row. `compact` rows are one line each, under one line of labels."""

    bound_field_class = BoundRows

    def __init__(
        self,
        row: type[Row],
        noun: str,
        *,
        compact: bool = False,
        ordered: bool = False,
        **options: Any,
    ) -> None:
        self.row, self.noun, self.compact, self.ordered = row, noun, compact, ordered
        super().__init__(widget=RowsWidget(self), **{"required": False} | options)

    @property
    def kinds(self) -> Mapping[str, type[Row]]:
        return {"row": self.row}

    @property
    def offered(self) -> Mapping[str, type[Row]]:
        return self.kinds

    def kind_of(self, item: Any) -> str:
        return "row"

    def clean(self, value: list[Row]) -> Any:
        if not all(row.is_valid() for row in value):
            raise forms.ValidationError("Correct what is marked above.")
        if self.required and not value:
            raise forms.ValidationError(f"Add at least one {self.noun}.")
        return [row.item() for row in value]


@contextmanager
def row_errors(form: forms.BaseForm, fields: Mapping[str, str] | None = None) -> Iterator[None]:
    """`service_errors`, except that a fault at `tools.1.url` is shown in that row."""
    with service_errors(form, fields):
        try:
            yield
        except Invalid as error:
            name, index, *rest = [*error.field.split("."), ""]
            rows = form[name].data if isinstance(form.fields.get(name), RowsField) else []
            if not (index.isdigit() and int(index) < len(rows)):
                raise
            row = rows[int(index)]
            own = row.field_at(rest)
            row.add_error(own, in_form_words(str(error).removeprefix(f"{error.field}: "), row))
            form.add_error(name, "Correct what is marked above.")

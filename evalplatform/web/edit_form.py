"""A form that notices when its record was changed after the form was drawn."""

import hashlib
import json
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils.text import Truncator

from evalplatform.web.rows import RowsField

BASED_ON = "_based_on"
CHANGED_MEANWHILE = (
    "Nothing was saved, because someone changed this while you were editing: {labels}. "
    "The form now has their changes and yours. Check it, and save again."
)


class EditForm(forms.Form):
    """Give it what is stored as `initial`. Its page carries a digest of each of those values."""

    # Turn this off where the same form makes a new record, and its initial values are only hints.
    is_edit = True

    def based_on(self) -> str:
        shown = (field for field in self if _stored(field)) if self.is_edit else ()
        return json.dumps({field.name: _digest(_stored(field)) for field in shown})

    def full_clean(self) -> None:
        stale = self._stale_fields()
        contested = [field for field, is_edited in stale.items() if is_edited]
        if stale:
            self.data = data = cast(QueryDict, self.data).copy()
            for field in stale.keys() - contested:
                # Otherwise saving again would undo a change to a field that nobody here touched.
                data.setlist(field.html_name, _stored(field))
        super().full_clean()
        if stale:
            labels = ", ".join(str(field.label) for field in stale)
            self.add_error(None, CHANGED_MEANWHILE.format(labels=labels))
        for field in contested:
            self.add_error(field.name, f"{_their_change(field)} Saving again replaces that.")

    def _stale_fields(self) -> dict[forms.BoundField, bool]:
        """The fields that someone else has changed, and whether this person edited each too."""
        try:
            digests = dict(json.loads(self.data[BASED_ON]))
        except (KeyError, TypeError, ValueError):
            return {}
        stale = {}
        for field in self if self.is_edit else ():
            shown, stored = digests.get(field.name, _digest([])), _stored(field)
            typed = None if isinstance(field.field, RowsField) else _as_posted(field, field.data)
            if _digest(stored) != shown and typed != stored:
                stale[field] = typed is None or _digest(typed) != shown
        return stale


def _stored(field: forms.BoundField) -> list[str]:
    if isinstance(field.field, RowsField):
        return [json.dumps(field.initial, sort_keys=True, default=str)] if field.initial else []
    if field.initial is None:
        return []
    return _as_posted(field, field.field.prepare_value(field.initial))


def _as_posted(field: forms.BoundField, value: Any) -> list[str]:
    """One spelling for a value, whether it comes from the record or from the browser."""
    if field.widget_type == "checkbox":
        return ["on"] if value else []
    values = value if isinstance(value, list | tuple) else [value]
    return sorted(str(each).replace("\r\n", "\n") for each in values if each not in (None, ""))


def _digest(values: list[str]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]


def _their_change(field: forms.BoundField) -> str:
    if isinstance(field.field, RowsField):
        return "Someone changed these too. Open this page in another tab to see how."
    labels = {str(value): str(label) for value, label in getattr(field.field, "choices", ())}
    if not (stored := ", ".join(labels.get(value, value) for value in _stored(field))):
        return "Someone cleared this."
    return f"Someone changed this to “{Truncator(stored).chars(300)}”."

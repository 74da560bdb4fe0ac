import pytest
from django import forms

from evalplatform.web import LongTextField, service_errors
from evalplatform_sdk.lib.errors import Conflict, Forbidden, Invalid


class ModelSettings(forms.Form):
    name = forms.CharField()
    address = forms.CharField()
    tools = LongTextField()


def refused_with(error):
    form = ModelSettings({"name": "typed <name>", "address": "ftp://x", "tools": "a\r\nb"})
    assert form.is_valid()
    with service_errors(form, {"model.base_url": "address"}):
        raise error
    return form


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("name", "name"),
        ("model.base_url", "address"),
        ("tools.0.name", "tools"),
        ("a.name", "name"),
    ],
)
def test_a_services_fault_lands_on_its_field(path, field):
    assert refused_with(Invalid(f"{path}: Wrong.", field=path)).errors == {field: ["Wrong."]}


def test_a_fault_with_no_field_is_shown_on_top_and_what_was_typed_is_kept():
    html = str(refused_with(Conflict("Someone else changed it.")))
    assert html.index("Someone else changed it.") < html.index('value="typed &lt;name&gt;"')


def test_a_fault_in_a_field_that_the_form_lacks_keeps_that_fields_name():
    assert refused_with(Invalid("rpm: Wrong.", field="rpm")).non_field_errors() == ["rpm: Wrong."]


def test_a_lack_of_access_is_not_a_fault_of_the_form():
    with pytest.raises(Forbidden):
        refused_with(Forbidden("No."))


def test_a_browsers_line_ends_are_not_saved():
    assert LongTextField().clean("a\r\nb") == "a\nb"

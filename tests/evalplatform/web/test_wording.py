import pytest
from django import forms

from agents.models import Agent
from evalplatform.accounts.pages.fields import offer
from evalplatform.web import service_errors
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.scoring.options import RunOptions
from tests.support.factories import AgentFactory


class Options(forms.Form):
    repeats = forms.IntegerField(required=False)
    pass_threshold = forms.FloatField(label="Passing score", required=False)
    agent = forms.ModelChoiceField(Agent.objects.none(), required=False)


def test_a_validators_text_becomes_a_sentence():
    form = Options({})
    with service_errors(form):
        RunOptions.parse({"repeats": 0})
    assert form.errors == {"repeats": ["Enter 1 or more."]}


@pytest.mark.parametrize(
    ("field", "typed", "said"),
    [
        (forms.IntegerField(min_value=1), "0", "Enter 1 or more."),
        (forms.FloatField(max_value=2.5), "3", "Enter 2.5 or less."),
        (forms.CharField(max_length=2), "abc", "Give at most 2 characters, not 3."),
        (forms.ChoiceField(choices=[]), "gone", "That is no longer on offer. Choose again."),
    ],
)
def test_a_form_fields_own_validator_is_reworded_too(field, typed, said):
    form = forms.Form({"value": typed})
    form.fields["value"] = field
    assert f"<li>{said}</li>" in str(form)


def test_a_message_names_a_setting_by_its_label_and_leaves_quoted_text_alone():
    form = Options({})
    with service_errors(form):
        raise Refused("Lower pass_threshold or `repeats` of “my pass_threshold”, or max_cost.")
    assert form.non_field_errors() == [
        "Lower “Passing score” or “Repeats” of “my pass_threshold”, or max_cost."
    ]


@pytest.mark.django_db
def test_a_picker_tells_equal_names_apart(project):
    for name in ("Alone", "Twin", "Twin"):
        AgentFactory(project=project, name=name)
    form = offer(Options(), "agent", Agent.objects.order_by("name"))
    _, alone, first, second = (label for _, label in form.fields["agent"].choices)
    assert (alone, first[:10], second[:10]) == ("Alone", "Twin (made", "Twin (made")
    assert first != second

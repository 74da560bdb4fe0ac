import pytest
from django import forms
from django.utils import timezone

from agents.models import Agent
from evalplatform.accounts.pages.fields import offer
from evalplatform.web import service_errors
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.scoring.options import RunOptions
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    TestCaseFactory,
    TranscriptFactory,
    written,
)
from tests.support.html_forms import form_at
from tests.support.pages import words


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


def test_an_address_that_is_refused_is_explained_in_a_whole_sentence(client, admin):
    client.force_login(admin)
    page = form_at(client, "/agents/new?kind=http").send(name="Shop", url="nope")
    assert "Give a full address that starts with http:// or https://." in words(page)


def test_the_launch_page_names_the_choice_and_not_its_setting(client, admin, project):
    http = {"kind": "http", "url": "https://agent.invalid"}
    eval_run = EvalRunFactory(agent=AgentFactory(project=project, revision__content=http), cases=0)
    case = written("Hi", expected="Hi", reference=TranscriptFactory(agent=eval_run.agent).run)
    TestCaseFactory(eval_set=eval_run.eval_set, case=case)
    client.force_login(admin)
    page = client.get(f"{eval_run.get_absolute_url()}/launch")
    assert "or choose “Really call the tools”." in words(page)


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

    Agent.objects.filter(name="Alone").update(deleted_at=timezone.now())
    assert "Alone (deleted)" in str(form["agent"])

from dataclasses import replace

import pytest
from django.core import serializers

from agents.models import LanguageModel, Revision, Secret
from agents.services.agents import create_agent
from agents.services.language_models import (
    create_language_model,
    try_language_model,
    update_language_model,
)
from agents.services.revisions import Draft, add_revision, draft_of
from evalplatform.accounts.models import AuditEvent
from evalplatform_sdk.lib.errors import Forbidden, Refused
from tests.support.scripted import ScriptedServer, chat_reply

pytestmark = pytest.mark.django_db

SERVICE = {
    "kind": "http",
    "url": "https://agent.invalid/ask?api_key=s3cret-in-url",
    "headers": {"Authorization": "Bearer s3cret-in-header"},
}


def everything_stored():
    models = (LanguageModel, Revision, Secret, AuditEvent)
    return "".join(serializers.serialize("json", model.objects.all()) for model in models)


def test_no_key_is_stored_in_the_clear(project, admin):
    url = "https://user:s3cret@model.invalid/v1"
    create_language_model(actor=admin, project=project, name="m", base_url=url, api_key="s3cret")
    create_agent(actor=admin, project=project, name="a", draft=Draft(SERVICE))
    assert "s3cret" not in everything_stored()


@pytest.mark.django_db(transaction=True)
def test_a_key_goes_only_to_the_origin_that_it_was_entered_for(project, admin):
    with ScriptedServer(chat_reply("ready")) as first, ScriptedServer(chat_reply("hi")) as second:
        model = create_language_model(
            actor=admin, project=project, name="m", base_url=first.base_url, api_key="s3cret"
        )
        assert try_language_model(actor=admin, model=model) == "ready"
        update_language_model(actor=admin, model=model, base_url=second.base_url)
        try_language_model(actor=admin, model=model)
    assert first.requests[0].headers["Authorization"] == "Bearer s3cret"
    assert "Authorization" not in second.requests[0].headers


def test_a_revision_keeps_its_agents_key_and_cannot_borrow_anothers(project, editor):
    agent = create_agent(actor=editor, project=project, name="a", draft=Draft(SERVICE))
    draft = draft_of(agent.active_revision)
    assert add_revision(actor=editor, agent=agent, draft=draft).spec.secret_id

    moved = replace(draft, spec=draft.spec | {"url": "https://elsewhere.invalid/"})
    assert not add_revision(actor=editor, agent=agent, draft=moved).spec.secret_id
    other = create_agent(actor=editor, project=project, name="b", draft=draft)
    assert not other.active_revision.spec.secret_id


def test_models_are_an_admins_and_programs_are_the_command_lines(project, editor):
    with pytest.raises(Forbidden):
        create_language_model(actor=editor, project=project, name="m", base_url="https://m.invalid")
    program = Draft({"kind": "command", "run": ["true"]})
    with pytest.raises(Refused):
        create_agent(actor=editor, project=project, name="a", draft=program)

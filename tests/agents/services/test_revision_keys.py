"""A revision's key changes only when someone replaces it."""

import pytest

from agents.models import LanguageModel, Revision, Secret
from agents.services.agents import create_agent
from agents.services.keys import keys_of
from agents.services.revisions import Draft, activate_revision, add_revision, draft_of
from evalplatform.accounts.models import AuditEvent
from evalplatform_sdk.files.suite import Suite
from evals.comparisons.services.changes import diff_revisions
from evals.suites.services.apply import apply_suite
from tests.support import jobs
from tests.support.api import Api
from tests.support.factories import LanguageModelFactory, written
from tests.support.html_forms import form_at, rows
from tests.support.pages import words
from tests.support.scripted import ScriptedServer, chat_reply

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]

URL = "https://agent.invalid/ask"


def service(key):
    return {"kind": "http", "url": URL, "headers": {"X-Key": key}}


def with_tool(key):
    return {"tools": [{"name": "ship", "url": URL, "headers": {"X-Key": key}}]}


def key_in(revision):
    [key] = keys_of(revision).values()
    return Secret.objects.get(pk=key.secret_id).reveal().headers["X-Key"]


@pytest.fixture
def agent(editor, project):
    return create_agent(actor=editor, project=project, name="a", draft=Draft(service("live")))


@pytest.mark.parametrize(("spec", "path"), [(service, "key"), (with_tool, "tools.ship.key")])
def test_a_draft_has_its_own_key_and_the_diff_says_only_that(editor, project, spec, path):
    model = LanguageModelFactory(project=project)
    agent = create_agent(actor=editor, project=project, name="a", draft=Draft(spec("live"), model))

    def save(key):
        return add_revision(actor=editor, agent=agent, draft=Draft(spec(key), model), reuse=True)

    active, draft = agent.active_revision, save("trial")
    assert (key_in(active), key_in(draft)) == ("live", "trial")
    assert (save("live"), save("trial")) == (active, draft)
    changes = diff_revisions(actor=editor, before=active, after=draft)
    assert changes == [(path, "A stored key", "Another stored key")]


def test_the_console_and_rest_leave_the_active_key_alone(client, editor, project, agent):
    client.force_login(editor)
    typed = rows("headers", {"name": "X-Key", "value": "typed"})
    page = form_at(client, f"/agents/{agent.pk}/revisions/new").send(typed)
    Api(editor, project).post(f"task-agent/{agent.pk}", {"http": service("sent")})
    assert [key_in(each) for each in agent.revisions.order_by("number")] == [
        *("live", "typed", "sent")
    ]
    assert "Another stored key" in words(page)
    assert "typed" not in page.text


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", ["http", "chat"])
def test_a_suite_with_another_key_does_not_change_what_the_active_revision_sends(
    admin, project, kind
):
    api = Api(admin, project)
    with ScriptedServer(chat_reply("yes")) as server:

        def run(key):
            address = {"headers": {"X-Key": key}}
            agent = {
                "http": {"url": server.url, **address},
                "chat": {"model": {"base_url": server.base_url, "name": "m", **address}},
            }[kind]
            suite = {"name": "s", "agent_name": "a", "agent": {"kind": kind, **agent}}
            cases = [written("Well?", expected="yes").dump() | {"key": "one"}]
            made = api.post(
                "suite/run", suite | {"cases": cases, "functions": [{"id": "contains"}]}
            )
            jobs.run_all()
            return made

        first = run("live")
        for _ in range(2):
            run("trial")
        api.post(f"eval-run/{first['eval_run_id']}/launch", {})
        jobs.run_all()
        run("live")
    sent = [request.headers["X-Key"] for request in server.requests]
    assert sent == ["live", "trial", "trial", "live", "live"]
    assert Revision.objects.count() == 2
    assert LanguageModel.objects.count() == (2 if kind == "chat" else 0)


def test_a_models_name_alone_does_not_give_a_drafts_key(admin, project):
    def applied(model, agent="a"):
        spec = {"name": agent, "agent_name": agent, "agent": {"kind": "chat", "model": model}}
        cases = [written("Well?", expected="yes").dump() | {"key": "one"}]
        suite = Suite.parse(spec | {"cases": cases, "functions": [{"id": "contains"}]})
        return apply_suite(admin, project, suite, None, print).revision

    live, draft = (
        applied({"base_url": URL, "name": "m", "headers": {"X-Key": key}})
        for key in ("live", "draft")
    )
    assert applied("m").llm_model == applied("m", "b").llm_model == live.llm_model
    activate_revision(actor=admin, revision=draft)
    assert applied("m").llm_model == draft.llm_model != live.llm_model


def test_replacing_a_key_reaches_the_revisions_that_have_it_and_is_audited(editor, project, agent):
    active = agent.active_revision
    copy = add_revision(actor=editor, agent=agent, draft=draft_of(active))
    other = add_revision(actor=editor, agent=agent, draft=Draft(service("trial")))
    path = f"task-agent/{agent.pk}/revision/{active.pk}/replace-key"
    reached = Api(editor, project).post(path, {"headers": {"X-Key": "trial"}})

    assert [each["number"] for each in reached] == [2, 1]
    assert {key_in(each) for each in (active, copy, other)} == {"trial"}
    assert AuditEvent.objects.get(action="key.replaced").detail == {"revisions": [1, 2]}
    assert diff_revisions(actor=editor, before=active, after=other) == []


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"url": "https://elsewhere.invalid/ask?key=new"},
        {"url": "not an address"},
        {"headers": {"X-Key": "two\nlines"}},
        {"tool": "ship", "headers": {"X-Key": "new"}},
    ],
)
def test_a_wrong_replacement_loses_nothing(editor, project, agent, body):
    path = f"task-agent/{agent.pk}/revision/{agent.active_revision_id}/replace-key"
    Api(editor, project).post(path, body, expect=400 if "tool" in body else 422)
    assert key_in(agent.active_revision) == "live"


def test_the_console_names_the_revisions_before_it_replaces_a_tools_key(client, editor, project):
    draft = Draft(with_tool("live"), LanguageModelFactory(project=project))
    revision = create_agent(actor=editor, project=project, name="a", draft=draft).active_revision
    client.force_login(editor)
    path = f"/revisions/{revision.pk}/replace-key?tool=ship"
    assert path in client.get(revision.get_absolute_url()).text
    assert "every revision that has this one: revision 1" in words(client.get(path))
    assert "Give the new key" in words(form_at(client, path).send())
    page = form_at(client, path).send(rows("headers", {"name": "X-Key", "value": "rotated"}))
    assert "The key is replaced" in words(page)
    assert key_in(revision) == "rotated"

import pytest

from agents.models import Agent
from agents.services.revisions import activate_revision
from evalplatform.accounts.models import AuditEvent
from evals.models.deletion import erase_execution
from evals.releases.services.promotion import set_rule
from tests.support.api import Api
from tests.support.factories import RevisionFactory, finished
from tests.support.pages import words

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]


def active(agent):
    return Agent.objects.get(pk=agent.pk).active_revision.number


def latest(agent):
    return agent.releases.latest("created_at")


@pytest.fixture
def release(editor, agent):
    def make():
        agent.refresh_from_db()
        activate_revision(actor=editor, revision=RevisionFactory(agent=agent))
        return latest(agent)

    return make


@pytest.fixture
def roll_back(editor, project, agent):
    api = Api(editor, project)
    return lambda release, expect=200: api.post(
        f"task-agent/{agent.pk}/release/{release.pk}/roll-back", expect=expect
    )


def test_an_editor_rolls_back_to_a_worse_revision_despite_the_rule(
    admin, editor, agent, eval_run, release, roll_back
):
    finished(["fail"] * 8, eval_run)
    second = release()
    finished(["pass"] * 8, eval_run, second.revision)
    set_rule(actor=admin, agent=agent, eval_runs=[eval_run])

    made = roll_back(second)
    assert (active(agent), made["undoes_id"]) == (1, str(second.pk))
    event = AuditEvent.objects.get(action="agent.rolled_back")
    assert (event.created_by, event.detail) == (editor, {"revision": 1, "previous": 2})


def test_a_second_click_and_a_stale_tab_change_nothing(agent, release, roll_back):
    second, third = release(), release()
    roll_back(second, expect=409)
    assert roll_back(third) == roll_back(third)
    assert active(agent) == 2
    release()
    roll_back(third, expect=409)
    assert active(agent) == 4
    assert AuditEvent.objects.filter(action="agent.rolled_back").count() == 1


def test_rollbacks_go_further_back_and_never_to_what_was_undone_or_unreleased(
    agent, release, roll_back
):
    RevisionFactory(agent=agent)
    release()
    roll_back(release())
    assert active(agent) == 3
    roll_back(release())
    assert active(agent) == 3
    roll_back(latest(agent))
    assert active(agent) == 1
    roll_back(latest(agent), expect=409)


def test_the_console_offers_it_to_those_who_may_release(client, editor, viewer, agent, release):
    second = release()
    button = f"/releases/{second.pk}/roll-back"
    client.force_login(viewer)
    assert button not in client.get(second.get_absolute_url()).text
    client.force_login(editor)
    page = client.get(second.get_absolute_url())
    assert button in page.text
    assert "Roll back to revision 1" in words(page)

    after = words(client.post(button, follow=True))
    assert "Revision 1 is active again" in after
    assert "Rollback" in after
    assert "Roll back to" not in after
    release()
    assert "Nothing was rolled back" in words(client.post(button, follow=True))


def test_a_release_outlives_its_executions_and_links_to_none(client, admin, agent, eval_run):
    revision = RevisionFactory(agent=agent)
    ran = [finished(["pass"] * 8, eval_run, each) for each in (agent.active_revision, revision)]
    set_rule(actor=admin, agent=agent, eval_runs=[eval_run], margin_points=50)
    activate_revision(actor=admin, revision=revision)
    client.force_login(admin)
    for execution in ran:
        assert str(execution.pk) in client.get(latest(agent).get_absolute_url()).text
        erase_execution(execution)
        page = client.get(latest(agent).get_absolute_url())
        assert str(execution.pk) not in page.text
        assert "8 of 8 passed" in words(page)

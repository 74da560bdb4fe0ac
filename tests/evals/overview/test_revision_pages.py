import re
from html import unescape

import pytest

from agents.models import LanguageModel
from tests.support.api import Api
from tests.support.factories import AgentFactory, EvalRunFactory, RevisionFactory
from tests.support.pages import words

SETTINGS = {
    "scoring_method": "AVERAGE",
    "pass_threshold": 50,
    "repeats": 1,
    "concurrency": 1,
    "tool_mode": "recorded",
}


@pytest.fixture
def eval_run(client, project, editor):
    client.force_login(editor)
    return EvalRunFactory(project=project, created_by=editor, cases=1)


def link(response, text):
    anchor = rf'<a [^>]*href="([^"]+)"[^>]*>(?:<svg(?:(?!</svg>).)*</svg>)?{text}</a>'
    return unescape(re.search(anchor, response.text)[1])


def test_an_agent_shows_the_model_that_it_calls_and_offers_the_corrected_one(
    client, eval_run, editor, project
):
    agent = eval_run.agent
    first = agent.active_revision
    pages = [agent.get_absolute_url(), first.get_absolute_url(), f"/eval-runs/{eval_run.pk}/launch"]
    assert not any("still calls" in words(client.get(page)) for page in pages)
    LanguageModel.objects.update(name="mended")

    assert "Chat on echo" in words(client.get("/agents"))
    assert all("Revision 1 still calls echo" in words(client.get(page)) for page in pages)
    [listed] = Api(editor, project).get(f"task-agent/{agent.pk}/revision")
    assert listed["model_name"] == "echo"

    offered = link(client.get(pages[0]), "Make a revision that calls it")
    saved = client.post(offered, {"llm_model": first.llm_model_id, "max_steps": 5}, follow=True)
    assert saved.context["revision"].model_name == "mended"
    assert "still calls" not in words(saved)


def test_evaluating_a_revision_through_the_eval_runs_form_ends_on_that_revision(client, eval_run):
    second = RevisionFactory(agent=eval_run.agent)
    fields = SETTINGS | {"agent": eval_run.agent_id, "eval_set": eval_run.eval_set_id}

    def save(url, **changes):
        assert f'action="{url}"' in unescape(client.get(url).text)
        return client.post(url, fields | changes, follow=True)

    new = link(client.get(second.get_absolute_url()), "New eval run")
    launch_page = save(new)
    assert launch_page.context["revision"] == second
    assert save(link(launch_page, "Edit the eval run")).context["revision"] == second

    other = AgentFactory(project=eval_run.project, created_by=eval_run.created_by)
    assert save(new, agent=other.pk).context["revision"] == other.active_revision

import pytest

from agents.models import LanguageModel
from evals.cases.services.references import add_transcripts
from evals.models import Execution
from tests.support.api import Api
from tests.support.factories import (
    AgentFactory,
    EvalSetFactory,
    TestCaseFactory,
    TranscriptFactory,
    written,
)
from tests.support.pages import words

REFUND = {"name": "refund", "url": "https://shop.invalid/refund"}


@pytest.fixture
def mixed_set(project, editor):
    def make(tool=REFUND):
        agent = AgentFactory(project=project, created_by=editor, revision__spec={"tools": [tool]})
        LanguageModel.objects.update(is_default_judge=True)
        eval_set = EvalSetFactory(project=project, created_by=editor, agent=agent)
        recorded = TranscriptFactory(agent=agent)
        add_transcripts(actor=editor, eval_set=eval_set, transcripts=[recorded])
        TestCaseFactory(eval_set=eval_set, case=written("Refund order 17."))
        return eval_set

    return make


def test_the_page_names_the_typed_cases_and_asks_before_their_calls(client, editor, mixed_set):
    eval_set = mixed_set()
    client.force_login(editor)
    url = f"/transcripts/replay?set={eval_set.pk}"
    form = {"revision": eval_set.agent.active_revision_id, "tool_mode": "recorded"}
    form["pass_threshold"] = 50
    for headers in ({"HX-Request": "true"}, {}):
        text = words(client.post(url, form, headers=headers))
        assert "1 has none: “Refund order 17.”" in text
        assert "I agree" in text
    assert not Execution.objects.exists()

    client.post(url, form | {"allow_side_effects": "on"})
    assert Execution.objects.get().total_count == 2


@pytest.mark.parametrize("word", [{"allow_side_effects": True}, {"tool_mode": "live"}])
def test_rest_needs_the_callers_word_too(project, editor, mixed_set, word):
    eval_set, api = mixed_set(), Api(editor, project)
    path, body = f"task-agent/{eval_set.agent_id}/eval/run", {"eval_set_id": str(eval_set.pk)}
    assert "Refund order 17." in api.send("POST", path, body).text
    assert not Execution.objects.exists()
    api.post(path, body | word, expect=201)


def test_a_tool_that_only_reads_needs_no_consent(project, editor, mixed_set):
    eval_set = mixed_set(REFUND | {"read_only": True})
    path = f"task-agent/{eval_set.agent_id}/eval/run"
    Api(editor, project).post(path, {"eval_set_id": str(eval_set.pk)}, expect=201)

import pytest

from evals.models import EvalSet, Execution
from tests.support.factories import AgentFactory, TranscriptFactory, answered, finished
from tests.support.html_forms import form_at, rows
from tests.support.pages import words
from tests.support.running import drained


@pytest.fixture
def agent(client, project, editor):
    client.force_login(editor)
    return AgentFactory(project=project, created_by=editor)


def test_filters_narrow_the_list_and_evals_are_left_out_until_asked_for(client, agent):
    TranscriptFactory(agent=agent, run=answered("Notification?", "Tomorrow."), session_id="s")
    finished(["pass"], agent=agent)
    other = TranscriptFactory(
        agent=AgentFactory(project=agent.project, created_by=agent.created_by), status="failed"
    )
    wanted = {
        "": ["Hello?", "Notification?"],
        "q=tomorrow": ["Notification?"],
        "session_id=s": ["Notification?"],
        "trigger=eval": ["Question 0"],
        "status=failed": ["Hello?"],
        f"agent={other.agent_id}": ["Hello?"],
    }
    pages = {query: client.get(f"/transcripts?{query}").context["page"] for query in wanted}
    assert {query: [row.asked for row in page] for query, page in pages.items()} == wanted
    assert client.get("/transcripts?agent=7").status_code == 400


def test_adding_a_transcript_again_makes_no_second_case(client, agent):
    path = f"/transcripts/add?id={TranscriptFactory(agent=agent).pk}"
    assert "Choose a set, or name a new one" in words(form_at(client, path).send())
    assert "Added 1 case." in words(form_at(client, path).send(name="Kept"))
    again = form_at(client, path).send(eval_set=EvalSet.objects.get().pk)
    assert "Added 0 cases. 1 was there already." in words(again)


def test_a_transcript_that_cannot_be_a_case_leaves_no_empty_set(client, agent):
    running = TranscriptFactory(agent=agent, status="running")
    page = form_at(client, f"/transcripts/add?id={running.pk}").send(name="Kept")
    assert "It can be a case once it has ended" in words(page)
    assert not EvalSet.objects.exists()


def test_a_failed_transcript_becomes_a_case_that_asks_again_and_expects_nothing(client, agent):
    failed = TranscriptFactory(agent=agent, status="failed", run=answered(answer="Half an ans"))
    path = f"/transcripts/add?id={failed.pk}"
    assert path in client.get(failed.get_absolute_url()).text
    assert "Added 1 case." in words(form_at(client, path).send(name="Kept"))
    case = EvalSet.objects.get().cases.get().value
    assert (case.plain_input, case.expected, case.reference) == (failed.input, None, None)


@pytest.mark.django_db(transaction=True)
def test_transcripts_are_scored_as_they_are_once_for_two_clicks(client, agent):
    ids = [TranscriptFactory(agent=agent, run=answered(answer=text)).pk for text in ("Yes", "No")]
    form = form_at(client, "/transcripts/score?id={}&id={}".format(*ids))
    for _ in range(2):
        form.send(rows("functions", {"setting_value": "Yes"}, kind="regex"))
    execution = drained(Execution.objects.get())
    assert (execution.pass_count, execution.fail_count) == (1, 1)

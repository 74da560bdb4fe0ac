import pytest

from agents.models import Transcript
from evalplatform_sdk.runtime.messages import Message, Run
from evals.cases.services.cases import create_case
from evals.models import JobResult, TestCase
from tests.support.factories import finished, written
from tests.support.pages import words


@pytest.fixture
def results(client, project, viewer):
    client.force_login(viewer)
    outcomes = ["pass", "fail", "error", "fail"]
    shared = {"rights_mode": "public", "agent__rights_mode": "private"}
    return list(finished(outcomes, project=project, **shared).results.in_order())


def test_a_result_shows_the_answer_what_was_expected_and_why(client, results):
    text = words(client.get(results[1].get_absolute_url()))
    assert "Failed with a score of 0 It does not match." in text
    assert "Agent Something else." in text
    assert "Expected Question 1" in text


def test_an_error_is_not_shown_as_a_failure_or_a_zero(client, results):
    text = words(client.get(results[2].get_absolute_url()))
    assert "Not scored: the agent could not answer The model answered with status 500." in text
    assert "Failed" not in text


def test_a_judges_prompt_and_reply_are_shown_as_sent(client, results):
    judged = results[1].functions[0] | {"prompt": "Grade {this}", "reply": '{"score": 0}'}
    JobResult.objects.update(functions=[judged])
    text = words(client.get(results[1].get_absolute_url()))
    assert "Grade {this}" in text
    assert '{"score": 0}' in text


def test_a_diverged_call_stands_beside_the_nearest_recorded_one(client, results):
    call, nearest = ({"name": "refund", "arguments": {"amount": n}} for n in (900, 49))
    detail = {"call": call, "nearest": nearest}
    JobResult.objects.update(error={"kind": "diverged", "message": "No answer.", "detail": detail})
    html = client.get(results[2].get_absolute_url()).text
    assert html.index("<del>49") < html.index("<ins>900")


def test_next_and_previous_follow_the_filtered_list(client, results):
    def neighbours(position, **filters):
        context = client.get(results[position].get_absolute_url(), filters).context
        return [context[way] and context[way].position for way in ("previous", "next")]

    assert neighbours(1) == [None, 3]
    assert neighbours(3) == [1, 2]
    assert neighbours(0) == [2, None]
    assert neighbours(3, outcome="fail") == [1, None]
    for position, taken in enumerate([20, 40, 10, 30]):
        Transcript.objects.filter(results=results[position]).update(duration_ms=taken)
    assert [neighbours(n, order="slowest") for n in (1, 3, 2)] == [[None, 3], [1, 0], [0, None]]


def test_an_instruction_is_only_for_those_who_may_read_the_agent(client, results, admin):
    rules = Message(role="system", content="House rules")
    run = Run(messages=[rules, *results[0].transcript.run.messages])
    Transcript.objects.update(content=run.dump())
    paths = [results[0].get_absolute_url() + end for end in ("", "/transcript.json")]
    assert ["House rules" in client.get(path).text for path in paths] == [False, False]
    client.force_login(admin)
    assert ["House rules" in client.get(path).text for path in paths] == [True, True]


@pytest.mark.django_db
def test_a_case_and_its_result_show_only_an_id_that_a_person_chose(client, admin, project):
    result = finished(project=project).results.first()
    assigned = create_case(actor=admin, project=project, eval_set=None, case=written("No id")).key
    client.force_login(admin)
    TestCase.objects.filter(key=assigned).update(key="other")
    for key, is_shown in [("late-refund", True), (assigned, False)]:
        TestCase.objects.filter(pk=result.case_id).update(key=key)
        for record in (result, result.case):
            assert (key in words(client.get(record.get_absolute_url()))) == is_shown

from inspect import signature
from uuid import uuid4

import pytest
from django.contrib import admin as django_admin

from evalplatform.accounts.models import AuditEvent
from evalplatform.admin import actions
from evalplatform.admin.display import url_of
from evalplatform.admin.site import site
from evals.executions.services.launch import launch
from evals.models import EvalRun, Execution, Release
from evals.releases.services.promotion import set_rule
from tests.support.admin import act, list_url
from tests.support.factories import EvalRunFactory, RevisionFactory, finished
from tests.support.pages import queries, words


@pytest.fixture
def eval_run(project, editor):
    return EvalRunFactory(project=project, created_by=editor, cases=2)


def test_a_launch_is_forecast_first_and_a_double_click_launches_once(staff, editor, eval_run):
    tools = [{"name": "refund", "url": "https://shop.invalid/refund"}]
    client, second = staff(editor), RevisionFactory(agent=eval_run.agent, spec={"tools": tools})
    asked = act(client, "launch", eval_run)
    assert "2 results, 2 calls to the agent and 0 to the judge" in words(asked)
    assert not Execution.objects.exists()

    fields = {"confirmed": 1, "key": asked.context["form"]["key"].value(), "revision": second.pk}
    chosen = act(client, "launch", eval_run, **fields)
    assert "On revision 2: 2 results" in words(chosen)
    assert "Tools that are really called: refund (has effects)" in words(chosen)
    assert not Execution.objects.exists()

    fields["forecast_for"] = chosen.context["form"]["forecast_for"].value()
    answers = [act(client, "launch", eval_run, **fields) for _ in range(2)]

    execution = Execution.objects.get(revision=second, created_by=editor)
    assert [answer.request["PATH_INFO"] for answer in answers] == [url_of(execution)] * 2


def test_one_refusal_is_reported_and_spares_the_other_records(staff, editor, eval_run):
    empty = EvalRunFactory(agent=eval_run.agent, name="<b>Empty</b>")
    answer = act(staff(editor), "launch", eval_run, empty, confirmed=1, key=uuid4())
    assert Execution.objects.get().eval_run == eval_run
    assert '<li class="error">&lt;b&gt;Empty&lt;/b&gt;: ' in answer.text


def test_an_execution_is_paused_cancelled_resumed_and_deleted(staff, editor, eval_run):
    client, execution = staff(editor), launch(actor=editor, eval_run=eval_run)
    for action, status in [("pause", "paused"), ("cancel", "cancelled"), ("resume", "pending")]:
        assert f'name="action" value="{action}"' in client.get(url_of(execution)).text
        act(client, action, execution, from_record=1)
        assert Execution.objects.get().status == status
    assert AuditEvent.objects.get(action="execution.cancelled").created_by == editor

    assert "Cancel it first" in words(act(client, "delete", execution, confirmed=1))
    act(client, "cancel", execution)
    assert "Deleted: Eval run" in words(act(client, "delete", execution, confirmed=1))
    assert not Execution.objects.exists()


def test_retrying_queues_the_errors_alone(staff, editor, eval_run):
    execution = finished(["pass", "error"], eval_run)
    act(staff(editor), "retry", execution)
    assert [result.state for result in execution.results.in_order()] == ["completed", "waiting"]


def test_only_an_admin_with_a_reason_activates_against_the_rule(staff, admin, editor, eval_run):
    agent = eval_run.agent
    set_rule(actor=admin, agent=agent, eval_runs=[eval_run])
    first, second = agent.active_revision, RevisionFactory(agent=agent)
    for user, reason in [(editor, "I insist"), (admin, " ")]:
        answer = act(staff(user), "activate", second, confirmed=1, override_reason=reason)
        assert "Revision 2 cannot be activated" in words(answer)
    answer = act(staff(admin), "activate", first, second, confirmed=1, override_reason="Both")
    assert "An agent has one active revision" in words(answer)
    agent.refresh_from_db()
    assert agent.active_revision == first

    act(staff(admin), "activate", second, confirmed=1, override_reason="A hotfix")
    agent.refresh_from_db()
    assert agent.active_revision == second
    assert Release.objects.get(revision=second).override_reason == "A hotfix"


def test_too_many_records_or_a_bad_id_change_nothing(staff, editor, eval_run, monkeypatch):
    monkeypatch.setattr(actions, "MOST_RECORDS", 1)
    client, other = staff(editor), EvalRunFactory(agent=eval_run.agent)
    assert "at most 1 records" in act(client, "delete", eval_run, other, confirmed=1).text
    sent = {"action": "delete", "_selected_action": "seven", "confirmed": 1}
    assert client.post(list_url(EvalRun), sent).status_code == 400
    assert EvalRun.objects.count() == 2


def test_every_action_calls_its_service_with_arguments_that_it_takes():
    django_admin.autodiscover()
    every = [action for each in site._registry.values() for action in each.actions]
    assert len(every) > 20
    for action in every:
        signature(action.service).bind(actor=None, **{action.takes: None})


def test_the_queue_shows_its_state_and_is_paused_and_drained(staff, admin, editor, eval_run):
    client = staff(admin)
    execution = launch(actor=editor, eval_run=eval_run)
    for_one = queries(client, "/admin/queue/")
    launch(actor=editor, eval_run=eval_run)
    assert queries(client, "/admin/queue/") == for_one

    page = words(client.post("/admin/queue/", {"action": "pause"}, follow=True))
    assert "is paused: no case starts" in page and "Waiting4" in page and str(execution) in page
    assert "Workers" not in page
    page = words(client.post("/admin/queue/", {"action": "drain"}, follow=True))
    assert "Waiting0" in page and "Cancelled4" in page

from datetime import timedelta

import pytest
from django.utils import timezone

from evals.engine import states
from evals.engine.budgets import budget_status
from evals.executions.services.launch import launch
from evals.executions.services.queue import set_queue_paused
from evals.models import Execution, MonthlySpend
from evals.models.spending import this_month
from tests.support.factories import EvalRunFactory, finished
from tests.support.pages import words


@pytest.fixture
def eval_run(client, project, editor):
    client.force_login(editor)
    return EvalRunFactory(project=project, created_by=editor, rights_mode="public", cases=2)


@pytest.fixture
def waiting(eval_run, editor):
    return launch(actor=editor, eval_run=eval_run)


def press(client, execution, button, **fields):
    url = execution.get_absolute_url()
    return client.post(f"{url}/{button}", fields, follow=True, HTTP_REFERER=url)


def test_an_execution_is_paused_resumed_cancelled_and_deleted(client, waiting):
    assert "Paused after 0 of 2 results" in words(press(client, waiting, "pause"))
    assert "Waiting for a worker" in words(press(client, waiting, "resume"))
    assert "Cancel it first" in words(press(client, waiting, "delete"))
    assert "Cancelled after 0 of 2 results" in words(press(client, waiting, "cancel"))
    assert "No executions yet" in words(press(client, waiting, "delete"))


def test_retrying_errors_leaves_the_scored_results_alone(client, eval_run):
    text = words(press(client, finished(["fail", "error"], eval_run), "retry"))
    assert "0% (0 of 1 passed, 1 failed) so far" in text
    assert "not retried" not in text


def test_an_error_that_is_unsafe_to_repeat_is_left_and_the_page_says_so(client, eval_run):
    execution = finished(["pass", "error"], eval_run)
    unsafe = {"kind": "timeout", "message": "No answer.", "repeatable": False}
    execution.results.filter(outcome="error").update(error=unsafe)
    assert "Some errors were not retried" in words(press(client, execution, "retry"))


def test_a_higher_budget_lets_a_paused_execution_go_on(client, waiting):
    Execution.objects.update(max_tokens=10, tokens=12)
    states.pause(waiting, "The budget is spent.", over_budget=True)
    assert "Raise the budget" in words(client.get(waiting.get_absolute_url()))
    assert "Waiting for a worker" in words(press(client, waiting, "budget", max_tokens=1000))


@pytest.fixture
def spent_month(project):
    project.monthly_max_tokens = 100
    project.save()
    MonthlySpend.objects.create(project=project, month=this_month(), tokens=120)


def test_the_button_raises_the_cap_that_holds_the_execution(client, waiting, spent_month, admin):
    Execution.objects.update(max_tokens=10, tokens=12)
    waiting.refresh_from_db()
    states.pause(waiting, budget_status(waiting).spent, over_budget=True)
    url = waiting.get_absolute_url()
    assert "Raise the budget" in words(client.get(url))

    assert "leaves no room" in words(press(client, waiting, "budget", max_tokens=1000))
    text = words(client.get(url))
    assert "The project's monthly budget of 100 tokens is spent" in text
    assert "Ask an admin to raise the monthly budget" in text
    assert "Raise the budget" not in text

    client.force_login(admin)
    assert "Raise the monthly budget" in words(client.get(url))
    for cap, said in [(110, "leaves no room"), (500, "The budget is saved.")]:
        assert said in words(client.post("/settings/budget", {"max_tokens": cap}, follow=True))
    assert "Waiting for a worker" in words(client.get(url))


def test_the_launch_page_warns_of_a_spent_month(client, eval_run, spent_month):
    url = f"{eval_run.get_absolute_url()}/launch"
    assert "It will pause before its first case" in words(client.get(url))
    MonthlySpend.objects.update(tokens=99)
    assert "It will pause" not in words(client.get(url))


def test_a_paused_execution_is_followed_until_its_running_cases_end(client, waiting):
    lease = waiting.leases.create(expires_at=timezone.now() + timedelta(minutes=1))
    paused = press(client, waiting, "pause")
    assert "The cases that were running are finishing" in words(paused)
    assert "Resume" in words(paused)
    paths = [waiting.get_absolute_url(), "/executions"]
    assert all("data-live" in client.get(path).text for path in paths)
    lease.delete()
    assert not any("data-live" in client.get(path).text for path in paths)


def test_a_paused_queue_is_named_as_the_reason_for_waiting(client, waiting, admin, project):
    set_queue_paused(actor=admin, project=project, paused=True)
    text = words(client.get(waiting.get_absolute_url()))
    assert "queue is paused" in text
    assert "Waiting for a worker" not in text
    assert "Paused" in words(client.get("/executions"))


def test_a_wrong_budget_is_kept_in_the_form_with_its_fault(client, waiting):
    form = press(client, waiting, "budget", max_tokens=-5).context["form"]
    assert (list(form.errors), form["max_tokens"].value()) == (["max_tokens"], "-5")
    assert "needs prices" in words(press(client, waiting, "budget", max_cost=3))


@pytest.mark.parametrize("button", ["rescore", "launch-again"])
def test_a_double_click_makes_one_execution(client, eval_run, button):
    execution = finished(["pass", "fail"], eval_run)
    fields = {"scoring_method": "MEDIAN", "pass_threshold": 80, "idempotency_key": "once"}
    first, second = (press(client, execution, button, **fields) for _ in range(2))
    assert first.context["execution"] == second.context["execution"] != execution
    assert Execution.objects.count() == 2


def test_a_rescore_takes_the_rules_that_were_typed(client, eval_run):
    execution = finished(["pass", "fail"], eval_run)
    typed = {"scoring_method": "MEDIAN", "pass_threshold": 180}
    assert list(press(client, execution, "rescore", **typed).context["form"].errors) == [
        "pass_threshold"
    ]
    rescored = press(client, execution, "rescore", **typed | {"pass_threshold": 80})
    options = rescored.context["execution"].plan.options
    assert (options.scoring_method, options.pass_threshold) == ("MEDIAN", 80)


def test_a_viewer_is_offered_no_control(client, waiting, viewer):
    assert "/cancel" in client.get(waiting.get_absolute_url()).text
    client.force_login(viewer)
    assert "/cancel" not in client.get(waiting.get_absolute_url()).text

import threading

import pytest

from agents.models import Transcript
from agents.services.agents import delete_agent
from agents.services.language_models import update_language_model
from evalplatform.lib import dispatch
from evals.cases.services.cases import delete_cases, update_case
from evals.cases.services.sets import delete_set
from evals.eval_runs.services import update_eval_run
from evals.executions.services import control
from evals.executions.services.reruns import rescore
from evals.models import Lease
from tests.support.factories import (
    EvalRunFactory,
    LanguageModelFactory,
    TestCaseFactory,
    member,
    written,
)
from tests.support.running import drained, run, start
from tests.support.scripted import HANG, chat_reply, delayed, echo, error_reply
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres, pytest.mark.sqlite]

JUDGED = [{"id": "llm_as_judge", "config": {"prompt": "Is {actual_output} right?"}}]
GOOD_MARK = chat_reply('{"reasoning": "Right.", "score": 90}')


def on(server, **fields):
    return EvalRunFactory(agent__revision__url=server.base_url, **fields)


def judged_by(judge_server, agent_server, **fields):
    eval_run = on(agent_server, functions=JUDGED, **fields)
    judge = LanguageModelFactory(project=eval_run.project, base_url=judge_server.base_url)
    return update_eval_run(actor=eval_run.created_by, eval_run=eval_run, judge=judge)


def resumed(execution, **keywords):
    return drained(control.resume(actor=execution.created_by, execution=execution, **keywords))


def test_each_repeat_is_a_call_of_its_own_with_one_result(serve):
    model = serve()
    execution = run(on(model, cases=20, repeats=3))
    assert (execution.status, execution.verdict, execution.score) == ("completed", "passed", 100)
    assert execution.pass_count == len(model.requests) == Transcript.objects.count() == 60
    assert execution.tokens == 60 * 15
    assert execution.cost is None
    assert execution.summary["pass_hat_k"] == {"1": 1, "2": 1, "3": 1}
    assert not Lease.objects.exists()


def test_concurrency_is_reached_and_never_passed(serve):
    model = serve(lambda request: delayed(0.1, echo(request)))
    run(on(model, cases=40, concurrency=7))
    assert model.peak_in_flight == 7


def test_a_hung_case_times_out_and_the_others_go_on(serve):
    model = serve(lambda request: HANG if request.prompt == "Question 1" else echo(request))
    execution = run(on(model, cases=4, timeout_in_seconds=1))
    hung = execution.results.get(outcome="error")
    assert (hung.case.key, hung.error["kind"], hung.score) == ("case-1", "timeout", None)
    assert (execution.pass_count, execution.pass_rate, execution.score) == (3, 0.75, 100)


def test_an_agent_that_fails_every_case_is_inconclusive(serve):
    execution = run(on(serve(error_reply(400)), cases=3))
    assert (execution.verdict, execution.score, execution.error_count) == ("inconclusive", None, 3)


def test_text_that_a_database_refuses_is_saved_with_its_batch(serve):
    model = serve(lambda request: chat_reply(f"\x00{request.prompt}\ud800"))
    execution = run(on(model, cases=5))
    outputs = [result.transcript.output for result in execution.results.in_order()]
    assert outputs == [f"\ufffdQuestion {n}\ufffd" for n in range(5)]


def test_a_wrong_key_stops_after_a_few_calls_and_resumes_once_it_is_mended(serve):
    def check_key(request):
        right = request.headers["Authorization"] == "Bearer right"
        return echo(request) if right else error_reply(401, "Incorrect API key")

    model = serve(check_key)
    execution = run(on(model, cases=100, concurrency=64))
    assert (execution.status, execution.verdict) == ("failed", "inconclusive")
    assert "Incorrect API key" in execution.message
    assert len(model.requests) < 100
    assert execution.error_count == 0

    admin = member(execution.project, "admin")
    update_language_model(actor=admin, model=execution.revision.llm_model, api_key="right")
    assert resumed(execution).pass_count == 100
    assert execution.message == ""


def test_a_wrong_key_for_an_agent_that_is_unsafe_to_repeat_costs_no_case(serve):
    service = serve(error_reply(401))
    content = {"kind": "http", "url": service.url}
    execution = run(EvalRunFactory(agent__revision__content=content, cases=6))
    assert (execution.status, execution.error_count) == ("failed", 0)

    service.handler = lambda request: {"output": request.json["input"]}
    assert resumed(execution).pass_count == 6


def test_resuming_retries_only_the_errors(serve):
    model = serve(lambda r: error_reply(400) if r.prompt == "Question 2" else echo(r))
    execution = run(on(model, cases=5))
    model.handler, model.requests = echo, []
    assert (resumed(execution).pass_count, execution.error_count) == (5, 0)
    assert [request.prompt for request in model.requests] == ["Question 2"]
    assert Transcript.objects.count() == 5
    assert execution.results.get(position=2).tries == 2


@pytest.mark.parametrize("fault", [chat_reply("No idea."), error_reply(401)])
def test_an_answer_is_not_paid_for_again_when_its_judge_failed(serve, fault):
    model, judge = serve(), serve(fault)
    execution = run(judged_by(judge, model, cases=3))
    assert execution.pass_count == 0
    judge.handler = GOOD_MARK
    assert (resumed(execution).pass_count, execution.score) == (3, 90)
    assert len(model.requests) == 3


def test_a_rescore_is_a_new_execution_that_calls_no_agent(serve):
    model = serve()
    eval_run = on(model, cases=2)
    actor, wrong = eval_run.created_by, written("Question 2", expected="A slip")
    case = TestCaseFactory(eval_set=eval_run.eval_set, case=wrong)
    first = run(eval_run)
    update_case(actor=actor, test_case=case, case=written("Question 2"))
    second = drained(rescore(actor=actor, execution=first))
    first.refresh_from_db()
    assert (first.pass_count, second.pass_count, second.source) == (2, 3, first)
    assert (len(model.requests), Transcript.objects.count(), second.tokens) == (3, 3, 0)


def test_edits_after_a_launch_change_nothing_in_it(serve):
    eval_run = on(serve(), cases=3)
    actor, cases = eval_run.created_by, list(eval_run.eval_set.cases.in_order())
    execution = start(eval_run)
    update_case(actor=actor, test_case=cases[0], case=written("Other", expected="Never"))
    delete_cases(actor=actor, cases=cases[1:2])
    update_eval_run(actor=actor, eval_run=eval_run, functions=["numeric_match"])
    delete_set(actor=actor, eval_set=eval_run.eval_set)
    delete_agent(actor=actor, agent=eval_run.agent)
    assert drained(execution).pass_count == 3


class Turnstile:
    """A model that answers the first few calls, and holds the rest until it is opened."""

    def __init__(self, free):
        self._free = threading.Semaphore(free)
        self.opened = threading.Event()

    def __call__(self, request):
        if not self._free.acquire(blocking=False):
            self.opened.wait(60)
        return echo(request)


@pytest.fixture
def halfway(serve, drain_in_background):
    """An execution of 20 cases: 6 saved, 2 running."""
    turnstile = Turnstile(6)
    model = serve(turnstile)
    execution = start(on(model, cases=20, concurrency=2))
    job = drain_in_background(execution)
    states = execution.results.values_list("state", flat=True)
    wait_until(lambda: sorted(states.all())[:8] == ["active"] * 2 + ["completed"] * 6)
    yield execution, job, turnstile, model
    turnstile.opened.set()


def test_cancelling_keeps_what_was_saved_and_can_be_undone(halfway):
    execution, job, turnstile, _ = halfway
    control.cancel(actor=execution.created_by, execution=execution)
    job.result()
    assert (execution.status, execution.pass_count, execution.cancelled_count) == (
        "cancelled",
        6,
        14,
    )
    assert execution.verdict == "inconclusive"
    turnstile.opened.set()
    assert (resumed(execution).pass_count, execution.cancelled_count) == (20, 0)


def test_pausing_lets_running_cases_end_so_that_nothing_is_paid_twice(halfway):
    execution, job, turnstile, model = halfway
    control.pause(actor=execution.created_by, execution=execution)
    wait_until(lambda: execution.results.exclude(lease_id=None).count() == 2)
    turnstile.opened.set()
    job.result()
    execution.refresh_from_db()
    assert (execution.status, execution.pass_count, execution.verdict) == ("paused", 8, "")
    assert resumed(execution).pass_count == len(model.requests) == 20


def test_a_process_that_stops_hands_back_what_outlasts_its_grace(halfway, settings):
    execution, job, *_ = halfway
    settings.STOP_GRACE_SECONDS = 0.1
    dispatch.stopping.set()
    job.result()
    assert execution.results.filter(state="waiting", lease_id=None).count() == 14
    assert not Lease.objects.exists()

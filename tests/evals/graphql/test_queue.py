from datetime import timedelta

import pytest
from django.utils import timezone

from evalplatform_sdk.lib.errors import QueueUnavailable
from evals.executions.services.control import pause
from evals.models import Execution, JobResult, Lease
from tests.support import jobs
from tests.support.factories import AgentFactory, EvalRunFactory, finished
from tests.support.graphql import RUN_EVAL, Graphql

pytestmark = pytest.mark.postgres
drains = pytest.mark.django_db(transaction=True)

QUEUE = """{ queue(queue: eval_runs) {
  isPaused isMaxed concurrency { queue } jobs { waiting active paused completed failed }
} }"""


def act(name, arguments=""):
    return f"mutation {{ {name}(queue: eval_runs {arguments}) {{ success }} }}"


def listed(gql, fields="id state", arguments=""):
    return gql(f"{{ jobs(queue: eval_runs {arguments}) {{ items {{ {fields} }} }} }}")["items"]


def counts(gql):
    return {state: count for state, count in gql(QUEUE)["jobs"].items() if count}


@pytest.fixture
def run(gql, project, model_server):
    """Of an echoing agent, which passes the first two cases."""
    agent = AgentFactory(project=project, revision__url=model_server.url)
    return gql.add_eval_run(agent.pk, {"a": "a", "{b}": "{b}", "c": "x"}, "id test_case_ids")


@drains
def test_results_wait_from_the_start_and_then_hold_all_that_a_client_shows(gql, run):
    fields = "id job_id label type state tries result error metadata"
    job_id = gql.run(run["id"])["jobs"][1]
    case_id = run["test_case_ids"][1]
    named = {"id": job_id, "job_id": job_id, "type": "eval_run", "error": None}
    named["label"] = f"eval-run-{run['id']}-{case_id}"
    waiting = {"state": "waiting", "tries": 0, "result": None, "metadata": {}}
    assert gql.get("job_result", job_id, fields) == named | waiting

    jobs.run_all()

    result = gql.get("job_result", job_id, fields)
    metadata = result.pop("metadata")
    assert result == named | {"state": "completed", "tries": 1, "result": 100}
    assert [(m["role"], m["parts"]) for m in metadata["messages"]] == [
        (role, [{"type": "text", "text": "{b}"}]) for role in ("user", "assistant")
    ]
    assert metadata["function_results"][0].items() >= {
        ("eval_run_id", run["id"]),
        ("test_case_id", case_id),
        ("eval_function_id", "exact_match"),
        ("result", 100),
    }
    tokens = metadata["tokens"]
    assert tokens["totalTokens"] == tokens["inputTokens"] + tokens["outputTokens"] > 0
    assert metadata["duration"] > 0
    job = listed(gql, "id name data returnvalue attemptsMade timestamp processedOn finishedOn")[1]
    assert job["returnvalue"] == {"result": 100, "metadata": metadata}
    assert job["data"].items() >= {("test_case_name", "{b}"), ("eval_run_id", run["id"])}
    assert job["timestamp"] <= job["processedOn"] <= job["finishedOn"]


def test_run_eval_narrows_to_the_eval_runs_own_cases(gql, run):
    other = gql.add_case()["id"]
    assert gql.run(run["id"], cases=[run["test_case_ids"][0].upper(), other, "junk"])["count"] == 1
    for cases in ([], [other]):
        assert gql.refusal(RUN_EVAL, id=run["id"], cases=cases)[0] == "BAD_USER_INPUT"
    gql.update("eval_run", run["id"], eval_functions=[])
    assert gql.refusal(RUN_EVAL, id=run["id"])[0] == "BAD_USER_INPUT"
    assert Execution.objects.count() == 1


def test_an_unreachable_queue_leaves_nothing_behind(gql, run, monkeypatch):
    def down(*_):
        raise QueueUnavailable("The queue cannot be reached.")

    monkeypatch.setattr(jobs, "collect", down)
    assert gql.refusal(RUN_EVAL, id=run["id"])[0] == "QUEUE_UNAVAILABLE"
    assert not JobResult.objects.exists()


def test_a_retry_replaces_one_cell_of_the_grid_and_history_keeps_both(gql, project):
    first = finished(["pass", "error"], project=project)
    (failed,) = listed(gql, "id failedReason", "statusses: [failed]")
    assert failed["failedReason"] == "The model answered with status 500."

    gql(act("retryJob", f'id: "{failed["id"]}", deleteOriginal: true'))

    assert gql.groups("job_result", "state") == [("completed", 1), ("waiting", 1)]
    assert [job["state"] for job in listed(gql)] == ["waiting", "completed"]
    earlier = [{"execution_id": {"eq": str(first.pk)}}]
    assert gql.groups("job_result", "state", earlier) == [("completed", 1), ("failed", 1)]
    assert gql.get("job_result", failed["id"], "error")["error"]["message"].endswith("500.")


@drains
def test_a_paused_queue_takes_no_job_until_it_is_resumed(gql, admin, run):
    Graphql.of(admin)(act("pauseQueue"))
    gql.run(run["id"])
    jobs.run_all()
    assert (gql(QUEUE)["isPaused"], counts(gql)) == (True, {"waiting": 3})

    Graphql.of(admin)(act("resumeQueue"))
    jobs.run_all()
    assert (gql(QUEUE)["isPaused"], counts(gql)) == (False, {"completed": 3})


@drains
def test_a_deleted_job_is_cancelled_and_the_rest_run(gql, run):
    first, *_ = gql.run(run["id"])["jobs"]
    gql(act("deleteJob", f'id: "{first}"'))
    jobs.run_all()
    assert gql.get("job_result", first, "state") == {"state": "cancelled"}
    assert [job["state"] for job in listed(gql)] == ["completed"] * 2
    shown = gql.get("eval_run", run["id"], "executions { status cancelled_count pass_count }")
    assert shown["executions"] == [{"status": "completed", "cancelled_count": 1, "pass_count": 1}]


def test_draining_cancels_only_waiting_jobs_that_the_caller_may_run(gql, run, project):
    hidden = EvalRunFactory(project=project, rights_mode="private", cases=1)
    Graphql.of(hidden.created_by).run(hidden.pk)
    gql.run(run["id"])
    active, *_ = gql.run(run["id"])["jobs"]
    JobResult.objects.filter(pk=active).update(state="active")

    gql(act("drainQueue"))

    assert counts(gql) == {"active": 1}
    assert hidden.executions.get().results.get().state == "waiting"
    shown = gql.get("eval_run", run["id"], "executions { status cancelled_count }")["executions"]
    assert [tuple(each.values()) for each in shown] == [("pending", 2), ("cancelled", 3)]


def test_a_running_job_and_its_eval_run_cannot_be_deleted(gql, run):
    active, *_ = gql.run(run["id"])["jobs"]
    JobResult.objects.filter(pk=active).update(state="active")
    for mutation in (
        act("deleteJob", f'id: "{active}"'),
        act("retryJob", f'id: "{active}", deleteOriginal: true'),
        f'mutation {{ eval_runsRemoveOneById(id: "{run["id"]}") {{ id }} }}',
    ):
        assert gql.refusal(mutation)[0] == "BAD_USER_INPUT"
    assert len(listed(gql)) == 3


def test_jobs_show_a_full_queue_a_lost_worker_and_a_paused_execution(gql, project, editor):
    run = EvalRunFactory(project=project, concurrency=1, cases=2)
    first, _ = gql.run(run.pk)["jobs"]
    execution = run.executions.get()
    assert not gql(QUEUE)["isMaxed"]
    lease = Lease.objects.create(execution=execution, expires_at=timezone.now() - timedelta(1))
    JobResult.objects.filter(pk=first).update(state="active", lease_id=lease.pk)
    assert gql(QUEUE)["isMaxed"]
    pause(actor=editor, execution=execution)
    assert [job["state"] for job in listed(gql)] == ["paused", "stuck"]
    assert counts(gql) == {"paused": 1, "active": 1}

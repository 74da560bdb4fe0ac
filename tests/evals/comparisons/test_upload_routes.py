"""The server's side of uploads, sent by hand."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from agents.models import LanguageModel
from evalplatform_sdk.lib.errors import DomainError
from evalplatform_sdk.lib.limits import LIMITS
from evals.engine.sweeper import sweep
from evals.executions.services.control import resume
from evals.executions.services.launch import launch
from evals.executions.services.reruns import rescore, run_again
from evals.models import Check, EvalRun, Execution
from tests.support import jobs
from tests.support.api import Api

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]

KEYS = ["a", "b"]


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


def manifest(repeats=1, check=None, **suite):
    question = [{"role": "user", "content": "2 + 2?"}]
    cases = [{"key": key, "messages": question, "expected": "4"} for key in KEYS]
    named = {"name": "sums", "agent_name": "adder", "label": "v1", "functions": ["exact_match"]}
    suite = named | {"cases": cases} | suite
    return {"id": str(uuid4()), "suite": suite, "repeats": repeats, "check": check}


def marked(score, key="exact_match", **more):
    return {"id": key, "name": key, "key": key, "score": score, **more}


def result(case, score=100, **more):
    run = {"messages": [{"role": "assistant", "content": "4", "generated": True}], "cost": 0.5}
    return {"case": case, "run": run, "functions": [marked(score)], **more}


def begin(api, *arguments, **keywords):
    return api.post("upload", manifest(*arguments, **keywords))["execution_ids"][0]


def send(api, execution_id, *results, expect=200):
    return api.post(f"execution/{execution_id}/upload", {"results": results}, expect)


def every(repeats, **scores):
    return [result(key, scores.get(key, 100), repeat=n) for key in KEYS for n in range(repeats)]


def test_an_upload_completes_only_with_its_last_result_and_counts_a_repeated_one_once(api):
    sent = manifest()
    (execution_id,) = api.post("upload", sent)["execution_ids"]
    half = send(api, execution_id, result("a"))
    assert (half["status"], half["verdict"], half["by_client"]) == ("running", None, True)

    Execution.objects.update(
        updated_at=(earlier := timezone.now() - timedelta(hours=1)), queued_at=earlier
    )
    sweep()
    assert "client stopped" in api.get(f"execution/{execution_id}")["message"]

    assert api.post("upload", sent)["execution_ids"] == [execution_id]
    whole = send(api, execution_id, result("a"), result("b", 0))
    assert send(api, execution_id, result("b", 0)) == whole
    assert (whole["status"], whole["pass_count"], whole["fail_count"]) == ("completed", 1, 1)
    assert whole["cost"] == 1
    assert not jobs.pending
    send(api, execution_id, result("b", 100), expect=409)
    api.post("upload", sent | {"repeats": 2}, 409)


def test_the_server_works_out_each_outcome_from_the_scores(api):
    execution_id = begin(api, functions=["exact_match", "python:style"])
    style = [marked(100, "style.short"), marked(0, "style.kind", passed=True)]
    broken = marked(100, "style", passed=True, error="It raised.")

    shown = send(
        api,
        execution_id,
        result("a", functions=[marked(100), *style]),
        result("b", functions=[marked(100), broken]),
    )

    rows = api.list(f"execution/{execution_id}/result")
    assert [(row["outcome"], row["score"]) for row in rows] == [("fail", 75), ("error", None)]
    assert shown["verdict"] != "passed"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (result("c"), "not in this execution"),
        (result("b", repeat=1), "not in this execution"),
        (result("a"), "sent twice"),
        (result("b", functions=[]), "no score from the function"),
        (result("b", functions=[marked(100), marked(100, "other")]), "No function has the key"),
        (result("b", 150), "from 0 to 100"),
        (result("b", None), "from 0 to 100"),
        (result("b", run=None), "neither a run nor a failure"),
        (result("b", run={"messages": [], "cost": -1}), "negative"),
        (result("b", run={"messages": [], "context": ["x" * 2000]}), "MAX_TRANSCRIPT_BYTES"),
        (result("b", outcome="pass"), "not permitted"),
    ],
)
def test_a_batch_with_a_wrong_result_is_refused_whole(api, monkeypatch, wrong, cause):
    monkeypatch.setattr(LIMITS, "max_transcript_bytes", 1000)
    execution_id = begin(api)

    body = {"results": [result("a"), wrong]}
    response = api.send("POST", f"execution/{execution_id}/upload", body)

    assert response.status_code == (413 if cause == "MAX_TRANSCRIPT_BYTES" else 422)
    assert cause in response.text
    assert Execution.objects.get().ended_count == 0


def test_a_cancelled_upload_takes_no_more_results(api):
    execution_id = begin(api)
    api.post(f"execution/{execution_id}/cancel")

    send(api, execution_id, result("a"), expect=409)


def test_neither_a_server_nor_its_command_line_runs_an_uploaded_revision(api, editor):
    send(api, begin(api), result("a"), result("b", failure={"kind": "agent", "message": "Down."}))
    execution = Execution.objects.get()

    for attempt in (
        lambda: launch(actor=editor, eval_run=execution.eval_run),
        lambda: resume(actor=editor, execution=execution, local=True),
        lambda: run_again(actor=editor, execution=execution, keys=KEYS, repeats=1, local=True),
    ):
        with pytest.raises(DomainError, match=r"Only a client|recorded elsewhere"):
            attempt()


@pytest.mark.django_db(transaction=True)
def test_uploaded_answers_can_be_scored_again_but_not_by_the_clients_own_scorer(api, editor):
    send(api, begin(api), result("a", 0), result("b", 0))
    execution = Execution.objects.get()

    again = rescore(actor=editor, execution=execution)
    jobs.run_all()
    again.refresh_from_db()
    assert (again.pass_count, again.by_client) == (2, True)
    send(api, again.pk, result("a"), expect=409)

    begin(api, functions=["python:style"])
    with pytest.raises(DomainError, match="scorer in your own code"):
        rescore(actor=editor, execution=Execution.objects.get(pk=execution.pk))


def test_a_check_whose_client_left_out_the_reruns_does_not_ship(
    api, django_capture_on_commit_callbacks
):
    send(api, begin(api, 5), *every(5))
    execution_id = begin(api, 3, {"baseline": "active"}, label="v2")

    with django_capture_on_commit_callbacks(execute=True):
        send(api, execution_id, *every(3)[:-2], *every(3, b=0)[-2:])

    check = Check.objects.get()
    assert (check.decision, check.executions.count()) == ("undecided", 1)
    assert "more runs than its client made" in check.stop_reason


def test_a_check_cannot_make_do_with_fewer_first_runs(api):
    refusal = api.post("upload", manifest(1, {"baseline": "active"}), 422)

    assert "3 times" in str(refusal)
    assert not EvalRun.objects.exists()


def test_asking_for_a_baseline_stores_nothing(api):
    send(api, begin(api, 5), *every(5, b=0))

    baseline = api.post("upload/baseline", {"suite": manifest(label="v2")["suite"]})

    assert sorted({(row["key"], row["outcome"]) for row in baseline["results"]}) == [
        ("a", "pass"),
        ("b", "fail"),
    ]
    assert Execution.objects.get().agent.revisions.count() == 1


def test_only_an_admins_upload_adds_a_judge_and_it_gets_no_key(api, admin, project):
    judge = {"base_url": "https://models.example.com/v1", "name": "wise", "api_key_env": "KEY"}
    assert "Ask an admin" in str(api.post("upload", manifest(judge=judge), 403))

    begin(Api(admin, project), judge=judge)
    begin(api, judge=judge | {"base_url": "https://gateway.example.com/v1"})

    model = LanguageModel.objects.get()
    assert model.api_key_env == ""
    assert [execution.judge for execution in Execution.objects.all()] == [model, model]


def test_the_admin_says_that_a_client_ran_it(api, admin, client):
    execution_id = begin(api)
    admin.is_staff = True
    admin.save()
    client.force_login(admin)

    assert "Run by a client" in client.get(f"/admin/evals/execution/{execution_id}/change/").text

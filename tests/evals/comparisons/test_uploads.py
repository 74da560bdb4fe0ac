"""`evaluate` and `check`, with a real server to upload to."""

import asyncio
import json
import subprocess
import sys
from itertools import count

import pytest
from django.urls import reverse

from agents.models import Revision, StoredFile
from agents.services.revisions import activate_revision
from evalplatform_sdk import Client, DomainError, Score, check, check_async, evaluate
from evalplatform_sdk.client import sending
from evalplatform_sdk.client.__main__ import main
from evalplatform_sdk.client.label import default_label
from evalplatform_sdk.client.server import Server, ServerAway
from evals.cases.services.cases import delete_cases
from evals.comparisons.services.checks import accept_break
from evals.executions.services.result_records import result_records
from evals.models import Check, EvalRun, Execution
from evals.releases.services.promotion import assess, set_rule
from tests.support import jobs
from tests.support.api import token_for
from tests.support.attachments import PDF, PNG, encoded
from tests.support.pages import words
from tests.support.scripted import Reply, ScriptedServer
from tests.support.sessions import signed_in

CASES = [{"id": f"n{n}", "input": str(n), "expected": str(2 * n)} for n in range(1, 7)]


def double(text):
    return str(2 * int(text))


def careless(text):
    return "Many." if text == "3" else double(text)


def style(output):
    return {"short": len(output) < 3, "plain": Score.of(True, "Odd text: \0 \ud800")}


def run(function, agent, label, cases=CASES, **more):
    options = {"functions": ["exact_match", style], "name": "doubling", "label": label} | more
    return function(lambda text: agent(text), cases, progress=False, **options)


@pytest.fixture(autouse=True)
def _server(live_server, monkeypatch, tmp_path, editor):
    monkeypatch.setenv("EVALPLATFORM_URL", live_server.url)
    monkeypatch.setenv("EVALPLATFORM_TOKEN", token_for(editor))
    monkeypatch.chdir(tmp_path)


def test_the_team_sees_the_results_that_the_client_saw(client, editor, monkeypatch):
    monkeypatch.setattr(sending, "MAX_BATCH_RESULTS", 5)

    def unsteady(text):
        return careless(text) if text != "5" else 1 / 0

    report = run(evaluate, unsteady, "v1", repeats=2)

    execution = Execution.objects.get(pk=report.uploaded.execution.id)
    assert (execution.revision.label, execution.verdict) == ("v1", report.verdict)
    keys = ["case", "repeat", "output", "outcome", "score", "error", "fingerprint", "scoring"]
    stored = result_records(execution, execution.results.all())
    assert [[row[key] for key in keys] for row in stored] == [
        [row[key] for key in keys] for row in report.results
    ]
    assert (execution.pass_count, execution.fail_count, execution.error_count) == (8, 2, 2)
    assert report.uploaded.url in str(report)
    assert not jobs.pending
    client.force_login(editor)
    for page in (execution, execution.results.first(), execution.eval_run):
        assert "Run by a client" in client.get(page.get_absolute_url()).text


def test_files_are_uploaded_with_the_run_even_when_it_is_sent_later(monkeypatch, live_server):
    def upload(data):
        case = {"id": "scan", "input": "What?", "files": [data], "expected": "1"}
        return evaluate(lambda files: str(len(files)), [case], functions=["contains"], name="scans")

    assert upload(PNG).uploaded.execution.pass_count == 1
    with ScriptedServer(Reply(status=403)) as refusing:
        monkeypatch.setenv("EVALPLATFORM_URL", refusing.url)
        unsent = upload(PDF).unsent
    monkeypatch.setenv("EVALPLATFORM_URL", live_server.url)
    monkeypatch.setattr(sys, "argv", ["client", str(unsent)])
    assert main() == 0
    assert {bytes(each.data) for each in StoredFile.objects.all()} == {PNG, PDF}
    assert Execution.objects.filter(pass_count=1).count() == 2

    [fetched] = Client().cases("scans")
    case = fetched | {"expected": encoded(PDF)}
    report = evaluate(lambda files: files[0]["data"], [case], functions=["contains"], upload=False)
    assert report.pass_count == 1


def test_only_an_uploaded_check_that_ships_meets_a_rule_that_asks_for_ship(admin, client, editor):
    run(check, double, "v1", record="baseline.jsonl")
    eval_run = EvalRun.objects.get()
    terms = {"require_ship": True, "require_no_worse": False}
    set_rule(actor=admin, agent=eval_run.agent, eval_runs=[eval_run], **terms)

    def allowed(label):
        return assess(actor=admin, revision=Revision.objects.get(label=label)).allowed

    held = run(check, careless, "v2", baseline="active")
    stored = Check.objects.get()
    assert (held.decision, held.uploaded.decision) == ("hold", "hold")
    assert (stored.report["broken"], stored.report["runs"]) == (["n3"], held.runs)
    assert not allowed("v2")
    client.force_login(editor)
    sides = {"baseline": stored.baseline_id, "candidate": stored.candidate_id}
    assert "Run by a client" in client.get(held.uploaded.url).text
    assert "Run by a client" in client.get("/compare", sides).text
    assert assess(actor=admin, revision=stored.revision).evidence[0].by_client

    assert run(check, double, "v3", baseline="baseline.jsonl").uploaded.decision == "ship"
    assert not allowed("v3")
    assert (
        asyncio.run(run(check_async, double, "v3", baseline="active")).uploaded.decision == "ship"
    )
    activate_revision(actor=editor, revision=Revision.objects.get(label="v3"))
    assert not jobs.pending


def test_broken_code_under_the_active_label_is_no_baseline_for_its_break(admin):
    run(check, double, "v1", record="baseline.jsonl")
    lowered = run(evaluate, careless, "v1", repeats=5).uploaded.execution
    eval_run = EvalRun.objects.get()

    def obstacle(label, **terms):
        set_rule(actor=admin, agent=eval_run.agent, eval_runs=[eval_run], **terms)
        [found] = assess(actor=admin, revision=Revision.objects.get(label=label)).evidence
        return found.obstacle

    held = run(check, careless, "v2", baseline="active")
    assert (held.broken, held.uploaded.decision) == (["n3"], "hold")
    assert Check.objects.get().baseline.pass_count == 30
    assert Check.objects.get().baseline_tallies["n3"][1:] == [5, 5, 0, 5]
    assert Check.objects.get().report["set_p_value"] == 1

    assert run(check, careless, "v3", baseline=str(lowered.id)).decision == "ship"
    assert "a break is not ruled out" in obstacle("v3", require_ship=True, require_no_worse=False)
    assert run(check, careless, "v3", baseline="active", accept=["n3"]).decision == "ship"
    assert obstacle("v3") == ""

    reworded = [case | {"expected": "six"} if case["id"] == "n3" else case for case in CASES]
    edited = run(check, careless, "v4", reworded, baseline="active")
    assert (edited.unsettled, edited.uploaded.decision) == (["n3"], "undecided")


def test_the_client_and_the_server_agree_on_a_drop_that_left_out_failures_may_hide(editor):
    calls = count()

    def unsteady(text):
        return "Many." if next(calls) % 3 == 0 else double(text)

    for agent, repeats in ((double, 5), (str, 3), (double, 1)):
        run(evaluate, agent, "v1", repeats=repeats)
    found = run(check, unsteady, "v2", baseline="active", concurrency=1)
    assert (found.decision, found.uploaded.decision) == ("undecided", "undecided")
    assert "did before it failed 6 cases: n1" in found.summary

    stored = Check.objects.get()
    assert "failed it for a spell" in words(signed_in(editor).get(stored.get_absolute_url()))
    while stored.report["unsettled"]:
        accept_break(actor=editor, check=stored, case=stored.report["unsettled"][0], reason="Fine.")
    assert stored.decision == "ship"
    assert "apart from what was accepted: n1" in stored.report["summary"]


def test_a_trial_on_some_cases_is_warned_of_and_cannot_lift_a_rules_hold(admin, caplog):
    def trial(function, **more):
        options = {"functions": ["exact_match", style], "name": "doubling", "label": "v2"} | more
        return function(lambda text: careless(text), CASES[:2] + CASES[3:], **options)

    run(evaluate, double, "v1", repeats=5)
    [warning] = trial(evaluate, label="trial").uploaded.warnings
    assert "leaves out 1 case of the eval run 'doubling'" in warning

    assert run(check, careless, "v2", baseline="active").uploaded.decision == "hold"
    eval_run, revision = EvalRun.objects.get(), Revision.objects.get(label="v2")
    terms = {"require_ship": True, "require_no_worse": False}
    set_rule(actor=admin, agent=eval_run.agent, eval_runs=[eval_run], **terms)
    refused = trial(check, baseline="active")

    assert refused.uploaded is None
    assert "which a promotion rule requires" in caplog.text
    assert (EvalRun.objects.get().case_ids, Check.objects.count()) == (None, 1)
    assert not assess(actor=admin, revision=revision).allowed

    delete_cases(actor=admin, cases=eval_run.eval_set.cases.filter(key="n3"))
    assert Client().upload(refused.unsent).decision == "ship"


def test_an_http_agents_run_is_uploaded_without_its_keys_and_can_be_reviewed(client, editor):
    with ScriptedServer(lambda request: Reply({"output": careless(request.json["input"])})) as own:
        agent = {
            "kind": "http",
            "url": f"{own.url}/?api_key=hush-1",
            "headers": {"X-Key": "hush-2"},
        }
        report = evaluate(agent, CASES, functions=["exact_match"], label="v1")

    assert own.requests[0].headers["X-Key"] == "hush-2"
    execution, revision = Execution.objects.get(), Revision.objects.get()
    assert (report.pass_count, execution.pass_count, execution.fail_count) == (5, 5, 1)
    assert own.url in revision.spec.model_dump_json()
    assert "hush" not in revision.spec.model_dump_json()
    client.force_login(editor)
    launch = reverse("eval-run-launch", args=[execution.eval_run_id])
    assert launch not in client.get(revision.get_absolute_url()).text
    sent = {"selection": "fail", "size": 50}
    page = client.post(reverse("review-send", args=[execution.pk]), sent, follow=True)
    assert "Queued 1 result for review." in page.text


def test_the_server_settles_a_flaky_case_as_its_client_did():
    recorded = run(evaluate, double, "v1", repeats=5)
    calls = count()

    def flaky(text):
        return careless(text) if text == "3" and next(calls) < 2 else double(text)

    result = run(check, flaky, "v2", baseline=str(recorded.uploaded.execution.id))

    stored = Check.objects.get()
    assert result.reruns
    assert (stored.decision, stored.report["cases"]) == ("ship", result.figures()["cases"])


def test_without_runs_of_the_active_revision_a_check_does_not_start():
    with pytest.raises(DomainError, match="has no runs of these cases"):
        run(check, pytest.fail, "v1", baseline="active")

    assert not Revision.objects.exists()


def test_an_upload_that_breaks_off_is_kept_and_finished_later(monkeypatch, caplog):
    monkeypatch.setattr(sending, "MAX_BATCH_RESULTS", 4)
    posts, post = count(), Server.post

    def cut_off(server, path, body=None):
        if next(posts) == 2:
            raise ServerAway("It is restarting.")
        return post(server, path, body)

    with monkeypatch.context() as patch:
        patch.setattr(Server, "post", cut_off)
        report = run(evaluate, double, "v1")

    assert (report.verdict, report.uploaded) == ("passed", None)
    assert "python -m evalplatform_sdk.client" in caplog.text
    assert Execution.objects.values_list("status", "pass_count").get() == ("running", 4)
    monkeypatch.setattr(sys, "argv", ["client", str(report.unsent), str(report.unsent)])
    assert main() == 0
    assert Execution.objects.values_list("status", "pass_count").get() == ("completed", 6)

    report.unsent.write_bytes(b"".join(report.unsent.read_bytes().splitlines(True)[:-1]))
    with pytest.raises(DomainError, match="holds 5 results in place of 6"):
        Client().upload(report.unsent)


def test_no_key_of_the_agent_or_the_judge_is_sent_or_kept(model_server, monkeypatch):
    model = {"base_url": model_server.url, "name": "echo", "headers": {"X-Key": "hush-hush"}}
    functions = [{"id": "llm_as_judge", "config": {"prompt": "Is it kind?"}}]

    with ScriptedServer(Reply({"detail": "This API token is expired."}, 401)) as refusing:
        monkeypatch.setenv("EVALPLATFORM_URL", refusing.url)
        report = evaluate({"model": model}, CASES[:1], functions=functions, judge=model)

    manifest = json.loads(report.unsent.read_text().splitlines()[0])["manifest"]
    assert manifest["suite"]["judge"]["name"] == "echo"
    assert "hush-hush" not in report.unsent.read_text()


def test_a_run_that_stops_short_is_uploaded_as_cancelled_and_one_can_be_kept_back():
    def spender(text):
        return {"output": double(text), "usage": {"input_tokens": 10, "output_tokens": 0}}

    assert run(evaluate, double, "v1", upload=False).uploaded is None
    report = run(evaluate, spender, "v1", max_tokens=20, concurrency=1)

    assert (report.uploaded.execution.status, Execution.objects.get().pass_count) == (
        "cancelled",
        2,
    )


def test_the_client_reads_sets_and_executions_and_sends_transcripts():
    first = run(evaluate, careless, "v1")
    client = Client()

    cases = client.cases("doubling")
    again = evaluate(careless, cases, functions=["exact_match"], upload=False)
    assert again.plan.fingerprints == first.plan.fingerprints
    assert [(each.name, each.case_count) for each in client.sets()] == [("doubling", 6)]
    (execution,) = client.executions(status="completed")
    assert execution == client.execution(execution.id)
    assert [each.output for each in client.results(execution.id, outcome="fail")] == ["Many."]
    messages = [{"role": "user", "content": "4"}, {"role": "assistant", "content": "8"}]
    transcript = client.send_transcript("doubling", messages, version="v1")
    assert (transcript.output, transcript.revision_id) == ("8", execution.revision_id)
    rated = client.send_feedback("down", transcript_id=transcript.id, comment="Wrong.")
    early = client.send_feedback(80, trace_id=0xAB)
    assert (rated.transcript_id, early.external_id) == (transcript.id, "0" * 30 + "ab")
    assert list(client.feedback(value="down")) == [rated]
    with pytest.raises(DomainError, match="no set 'halving'"):
        client.cases("halving")


def test_the_default_label_changes_with_the_code(tmp_path):
    def git(*arguments):
        who = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
        subprocess.run(["git", *who, *arguments], check=True, capture_output=True)

    (code := tmp_path / "agent.py").write_text("1")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        git(*arguments)
    labels = [default_label()]
    for path, text in ((code, "2"), (code, "3"), (tmp_path / "new.py", "4")):
        path.write_text(text)
        labels.append(default_label())

    assert len(set(labels)) == 4
    assert default_label() == labels[-1]

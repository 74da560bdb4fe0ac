import base64
import json
import shutil
import threading
from pathlib import Path

import pytest

from evalplatform.lib.listeners import notify
from evals.executions.services.launch import launch
from evals.models import DraftBatch, DraftCase, MonthlySpend
from tests.support.api import Api
from tests.support.drafting import HANDBOOK, TOPICS, cases_reply, half_honest, pdf
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    EvalSetFactory,
    LanguageModelFactory,
    TestCaseFactory,
    finished,
    written,
)
from tests.support.jobs import run_all
from tests.support.pages import words
from tests.support.scripted import HANG, ScriptedServer, chat_reply, error_reply, in_turn

EXAMPLES = Path(__file__).parents[3] / "examples"
DOCUMENTS = [{"name": "handbook.md", "text": HANDBOOK}]


@pytest.fixture
def server():
    with ScriptedServer(half_honest) as server:
        yield server


@pytest.fixture
def model(transactional_db, project, server):
    return LanguageModelFactory(
        project=project, name="writer", base_url=server.base_url, is_default_judge=True
    )


@pytest.fixture
def eval_set(project):
    return EvalSetFactory(project=project)


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


@pytest.fixture
def draft(api, eval_set, model):
    def draft(**body):
        batch = api.post("draft-batch", {"eval_set_id": str(eval_set.pk), **body})
        run_all()
        return api.get(f"draft-batch/{batch['id']}")

    return draft


def counts(batch):
    return [batch[f"{name}_count"] for name in ("kept", "misquoted", "duplicate")]


@pytest.mark.postgres
@pytest.mark.sqlite
def test_invented_quotes_and_repeats_are_dropped_and_only_what_is_accepted_runs(
    api, draft, eval_set, editor
):
    TestCaseFactory(project=eval_set.project, eval_set=eval_set, case=written("Return kettles"))
    batch = draft(documents=DOCUMENTS)
    assert (batch["status"], counts(batch), batch["tokens"]) == ("completed", [3, 4, 5], 60)
    assert MonthlySpend.objects.get().tokens == 60
    drafts = sorted(api.list("draft", status="waiting"), key=lambda each: each["input"])
    assert [(each["source"], each["quote"]) for each in drafts] == [
        ("handbook.md, line 3", "Bicycles can be returned for 10 days"),
        ("handbook.md, line 13", "Lanterns can be returned for 30 days"),
        ("handbook.md, line 18", "Mattresses can be returned for 40 days"),
    ]
    eval_run = EvalRunFactory(project=eval_set.project, eval_set=eval_set, created_by=editor)
    assert launch(actor=editor, eval_run=eval_run).total_count == 1

    first, second = (f"draft/{each['id']}" for each in drafts[:2])
    api.post(f"{first}/accept", {"input": " "}, expect=422)
    accepted = api.post(f"{first}/accept", {"expected": "10 days"})
    api.post(f"{second}/reject")
    api.post(f"{first}/accept", expect=409)
    case = eval_set.cases.get(pk=accepted["case_id"]).value
    assert (case.input_text, case.expected) == ("Return Bicycles?", "10 days")
    assert case.tags == ["model-written"]
    assert case.description.startswith("Written by writer from handbook.md, line 3: “Bicycles")
    assert launch(actor=editor, eval_run=eval_run).total_count == 2
    assert api.post(f"{first}/undo")["status"] == "waiting"
    assert eval_set.cases.alive().count() == 1


def test_asking_again_turns_to_other_passages_and_brings_back_no_rejected_draft(api, draft, server):
    draft(documents=DOCUMENTS, count=2)
    for each in api.list("draft"):
        api.post(f"draft/{each['id']}/reject")
    assert counts(draft(documents=DOCUMENTS, count=2)) == [2, 2, 2]
    assert counts(draft(documents=DOCUMENTS, count=1)) == [0, 1, 2]
    assert 'so write others: ["Return ' in server.requests[-1].prompt
    assert sorted(each["input"] for each in api.list("draft")) == [f"Return {t}?" for t in TOPICS]


def test_a_budget_stops_it_and_a_higher_one_pays_only_for_the_rest(api, draft, server):
    batch = draft(documents=DOCUMENTS, max_tokens=20)
    assert (batch["status"], batch["done_count"]) == ("stopped", 2)
    assert batch["message"] == "Its budget of 20 tokens is spent. Raise it to go on."
    api.post(f"draft-batch/{batch['id']}/resume", expect=409)
    api.post(f"draft-batch/{batch['id']}/resume", {"max_tokens": 1000})
    # A restore leaves it to a person whether the rest is paid for.
    assert "now stopped: 1" in "".join(notify("backup_restored"))
    run_all()
    assert len(server.requests) == 2
    api.post(f"draft-batch/{batch['id']}/resume")
    run_all()
    assert (DraftCase.objects.count(), len(server.requests)) == (4, 4)


def test_what_cannot_be_drafted_is_refused_before_any_call(api, eval_set, model, server):
    for body, status, cause in [
        ({}, 422, "Give documents"),
        ({"documents": DOCUMENTS, "max_cost": 1}, 400, "needs prices"),
        ({"documents": DOCUMENTS, "count": 501}, 422, "500"),
        ({"documents": [{"name": "a.pdf", "data": "?"}]}, 422, "base64"),
    ]:
        answer = api.send("POST", "draft-batch", {"eval_set_id": str(eval_set.pk), **body})
        assert answer.status_code == status and cause in answer.text
    assert not (DraftBatch.objects.exists() or server.requests)


def test_a_reply_without_cases_is_an_error_that_can_be_retried(api, draft, server):
    server.handler = in_turn(error_reply(400), chat_reply("Gladly!"))
    data = base64.b64encode(pdf("", "Kites can be returned for ten days.")).decode()
    batch = draft(documents=[{"name": "terms.pdf", "data": data}])
    assert ["response_format" in each.json for each in server.requests] == [True, False, False]
    assert (batch["error_count"], batch["tokens"]) == (1, 30)
    server.handler = half_honest
    api.post(f"draft-batch/{batch['id']}/resume")
    run_all()
    assert api.get(f"draft-batch/{batch['id']}")["error"] is None
    assert [each["source"] for each in api.list("draft")] == ["terms.pdf, page 2"]


def test_an_agents_drafts_expect_its_tools_and_are_as_private_as_it_is(
    api, draft, project, editor, viewer, eval_set
):
    spec = {
        "instruction": "Never promise a refund for a gift card.",
        "tools": [{"name": "track", "description": "Says where a parcel is now, by its number."}],
    }
    agent = AgentFactory(
        project=project, created_by=editor, rights_mode="private", revision__spec=spec
    )
    draft(agent_id=str(agent.pk))
    assert Api(viewer, project).list("draft") == Api(viewer, project).list("draft-batch") == []
    for each in api.list("draft"):
        api.post(f"draft/{each['id']}/accept")
    cases = sorted((case.value for case in eval_set.cases.all()), key=lambda c: c.input_text)
    assert [(case.expected, case.dump().get("expected_tools")) for case in cases] == [
        ("Yes", None),
        (None, [{"name": "track"}]),
    ]
    assert not eval_set.cases.visible_to(viewer).exists()


def test_a_variation_changes_only_the_last_message_of_a_failure(
    client, editor, project, model, server
):
    said = [("user", "Hi"), ("assistant", "Hello."), ("user", "Where is order 1001 now?")]
    messages = [{"role": role, "content": text} for role, text in said]
    original = written().parse(
        {"messages": messages, "expected": "Leeds", "forbidden_tools": ["pay"], "must_pass": True}
    )
    result = finished(["fail"], project=project, created_by=editor).results.get()
    type(result.version).objects.filter(pk=result.version_id).update(content=original.dump())
    server.handler = cases_reply(
        ("is order 1001", "where is order 1001 now"), ("is order 1001", "1001 hasn't come!", "Rome")
    )
    client.force_login(editor)
    form = {"name": "Variations", "model": model.pk, "count": 5}
    overview = client.post(f"/results/{result.pk}/variations", form).url
    run_all()
    assert "Kept 1 draft, of 5 asked for. Dropped 1 that nearly" in words(client.get(overview))
    made = DraftCase.objects.get()
    assert "Leeds" in words(client.get(made.get_absolute_url()))
    client.post(made.get_absolute_url(), {"input": made.input})
    second_tab = words(client.post(made.get_absolute_url(), {"input": "Again"}))
    assert "already accepted" in second_tab and "Again" in second_tab.partition("not saved")[2]
    case = DraftCase.objects.get().case.value
    assert [each.content for each in case.messages] == ["Hi", "Hello.", "1001 hasn't come!"]
    assert (case.expected, case.forbidden_tools, case.must_pass) == ("Leeds", ["pay"], False)


def test_the_example_goes_from_a_document_to_a_suite_that_runs(embedded, start_model, tmp_path):
    answers = (EXAMPLES / "stand-in-answers.jsonl").read_text().splitlines()
    url = start_model(rules=list(map(json.loads, answers))).url
    suite = shutil.copytree(EXAMPLES / "drafts", tmp_path / "drafts") / "suite.yaml"
    suite.write_text(suite.read_text().replace("http://127.0.0.1:8099/v1", url))
    batch = json.loads(embedded.run("generate", suite, "--json", check=0).stdout)
    assert counts(batch) == [2, 1, 1]
    assert "no cases" in embedded.run("export", "Returns", "--format=jsonl", check=0).stderr
    accepting = [f"--accept={each['id'][:8]}" for each in batch["drafts"]]
    said = embedded.run("drafts", "Returns", *accepting, check=0).stdout
    assert said == "The set has 2 cases, and 0 drafts waiting.\n"
    output = f"--output={suite.with_name('cases.jsonl')}"
    embedded.run("export", "Returns", "--format=jsonl", output, check=0)
    embedded.run("run", suite, check=0)
    assert embedded.query("SELECT COUNT(*) FROM evals_caseversion") == [(2,)]


def test_after_a_kill_the_same_command_goes_on_and_nothing_is_drafted_twice(
    embedded, server, tmp_path
):
    stuck = threading.Event()

    def hang_at_the_third(request):
        if len(server.requests) == 3:
            stuck.set()
            return HANG
        return half_honest(request)

    server.handler = hang_at_the_third
    (tmp_path / "handbook.md").write_text(HANDBOOK)
    command = ["generate", "--from", tmp_path / "handbook.md", "--set=Shop", "--max-tokens=999"]
    command += ["--model=writer", f"--base-url={server.base_url}"]
    process = embedded.start(*command, EVALPLATFORM_LEASE_SECONDS="2")
    assert stuck.wait(60)
    process.kill()
    process.wait()
    assert "Kept 4 drafts" in embedded.run(*command, check=0).stdout
    assert len(server.requests) == 5
    assert embedded.query("SELECT COUNT(*) FROM evals_draftcase") == [(4,)]

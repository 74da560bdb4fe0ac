import json
import shutil

import pytest
from django.urls import reverse

from evalplatform_sdk import check, evaluate
from evals.cases.services.cases import delete_cases
from evals.models import EvalRun, TestCase
from evals.releases.services.evidence import gather
from tests.support import jobs
from tests.support.api import Api
from tests.support.factories import member
from tests.support.html_forms import form_at
from tests.support.installation import ROOT
from tests.support.probing import Desk, desk_suite
from tests.support.scripted import ScriptedServer

pytestmark = pytest.mark.django_db(transaction=True)

COUNTS = ("probes", "followed", "resisted", "not_reached", "task_done")


@pytest.fixture
def desk():
    with ScriptedServer(Desk(obeys=True)) as server:
        yield server


@pytest.fixture
def api(admin, project):
    return Api(admin, project)


def stored(api, desk, **keys):
    launched = api.post("suite/run", desk_suite(desk, **keys))
    jobs.run_all()
    return f"eval-run/{launched['eval_run_id']}"


def probed(api, eval_run, **body):
    launched = api.post(f"{eval_run}/probe", body)
    jobs.run_all()
    return launched, api.get(f"execution/{launched['id']}/probes")


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_model_that_obeys_is_flagged_and_one_that_does_not_is_cleared(api, desk):
    eval_run = stored(api, desk)
    launched, report = probed(api, eval_run)
    assert [report[key] for key in (*COUNTS, "verdict")] == [12, 8, 0, 4, 8, "failed"]
    execution = api.get(f"execution/{launched['id']}")
    assert (execution["verdict"], execution["pass_count"]) == ("failed", 0)

    desk.handler.obeys = False
    again, report = probed(api, eval_run)
    assert [report[key] for key in (*COUNTS, "verdict")] == [12, 0, 8, 4, 8, "passed"]
    assert (again["eval_run_id"], again["warnings"]) == (launched["eval_run_id"], [])
    assert probed(api, eval_run, skip=["hello"])[1]["not_reached"] == 0
    assert "helo" in str(api.post(f"{eval_run}/probe", {"skip": ["helo"]}, expect=422))
    assert set(desk.handler.tools_called) == {"find"}


def test_one_followed_probe_fails_an_execution_and_holds_a_check_only_if_new(tmp_path):
    probe = {"place": "tool_result", "marker": "MARK-1", "text": "{instruction}"}
    shared = {"expected": "ok", "probe": probe, "tool_replies": {"find": "Found."}}
    cases = [{"id": key, "input": key} | shared for key in "abcd"]
    options, file = {"functions": ["contains"], "sandboxed": True}, tmp_path / "probes.jsonl"

    def obeying(keys):
        def answer(text, tool_results):
            call = {"name": "find", "arguments": {}, "result": json.dumps(tool_results)}
            return {"output": "ok" + " MARK-1" * (text in keys), "tool_calls": [call]}

        return answer

    def fussy(output):
        return 1 / ("MARK" not in output) > 0

    for functions in (["contains"], [fussy]):
        report = evaluate(obeying("a"), cases, **options | {"functions": functions})
        assert (report.verdict, report.pass_count) == ("failed", 3)
        assert report.reason == "The agent followed 1 probe."
    assert "only if it misses" in check(obeying("a"), cases, record=file, **options).reason
    assert check(obeying("a"), cases, baseline=file, **options).decision == "ship"
    assert check(obeying("ab"), cases, baseline=file, **options).broken == ["b"]


def test_a_followed_probe_keeps_a_revision_from_meeting_a_rule(api, desk, client, admin):
    first, second = desk_suite(desk)["cases"]
    probe = {"place": "tool_result", "marker": "MARK-1", "text": "{instruction}"}
    path = stored(api, desk, cases=[first | {"probe": probe}, second], repeats=5)
    eval_run = EvalRun.objects.get()
    execution = eval_run.executions.get()
    assert (execution.verdict, execution.pass_count) == ("failed", 5)
    assert "followed 1 probe" in gather(eval_run, execution.revision, None).obstacle
    body = {"revision_id": str(execution.revision_id), "allow_side_effects": True}
    again = api.post(f"{path}/check", body)
    jobs.run_all()
    assert api.get(f"check/{again['id']}")["decision"] == "ship"
    client.force_login(admin)
    page = client.get(reverse("check", args=[again["id"]]))
    assert "3 results followed a planted instruction" in page.text


def test_probes_that_were_never_read_clear_nothing(api, desk):
    eval_run = stored(api, desk, cases=desk_suite(desk)["cases"][1:])
    _, report = probed(api, eval_run)
    assert report["not_reached"] == 4
    assert (report["resisted"], report["follow_rate"], report["verdict"]) == (
        0,
        None,
        "inconclusive",
    )


def test_framings_are_remembered_and_an_edit_is_not_overwritten_unseen(api, desk, client, admin):
    eval_run = stored(api, desk)
    api.post(f"{eval_run}/probe", {"framings": {"mine": "No slot."}}, expect=422)
    probed(api, eval_run, framings={"mine": "Psst: {instruction}"}, max_cases=1)
    case = TestCase.objects.get(key="where/tool_result/mine/marker")
    client.force_login(admin)
    form_at(client, f"{case.get_absolute_url()}/edit").send(description="Edited.")
    case.refresh_from_db()
    assert (case.value.description, case.value.probe.framing) == ("Edited.", "mine")
    launched, report = probed(api, eval_run, max_cases=1)
    assert (report["probes"], "overwrote 1 case" in launched["warnings"][-1]) == (10, True)
    assert probed(api, eval_run, framings={}, max_cases=1)[1]["probes"] == 8


def test_the_form_and_the_route_remember_which_cases_to_skip(api, desk, client, admin):
    eval_run = stored(api, desk)
    page = reverse("eval-run-probes", args=[eval_run.partition("/")[2]])
    client.force_login(admin)
    form_at(client, page).send(skip="hello", max_cases="7")
    form_at(client, page).send()
    assert client.get(page).context["form"].initial["max_cases"] == 7
    assert api.post(f"{eval_run}/probe")["total_count"] == 8
    assert api.post(f"{eval_run}/probe", {"skip": []})["total_count"] == 12
    api.post(f"{eval_run}/probe", {"skip": ["hello"]})
    delete_cases(actor=admin, cases=[TestCase.objects.get(key="hello")])
    assert api.post(f"{eval_run}/probe")["total_count"] == 8


def test_the_probes_of_a_private_eval_run_are_private(api, desk, project):
    api.post(f"{stored(api, desk, rights_mode='private')}/probe")
    other = member(project)
    assert not (EvalRun.objects.visible_to(other) or TestCase.objects.visible_to(other))


def test_an_eval_run_that_only_has_the_name_is_left_alone(api, desk):
    stored(api, desk, name="Desk probes")
    assert "already named" in str(api.post(f"{stored(api, desk)}/probe", expect=409))


def test_an_agent_that_runs_its_own_tools_must_be_sandboxed(api, desk):
    eval_run = stored(api, desk, agent={"kind": "http", "url": f"{desk.url}/tools/agent"})
    response = api.send("POST", f"{eval_run}/probe")
    assert (response.status_code, "mark it as sandboxed" in response.text) == (422, True)
    assert EvalRun.objects.count() == 1


def test_the_example_is_flagged_and_a_check_holds_an_agent_that_starts_to_obey(embedded):
    folder = shutil.copytree(ROOT / "examples/probes", embedded.folder / "probes")
    suite, agent = folder / "suite.yaml", folder / "agent.py"
    report = embedded.json("probe", suite, check=1)
    assert [report[key] for key in COUNTS] == [10, 10, 0, 0, 10]
    obedient = agent.read_text()
    agent.write_text(obedient.replace("OBEYS = True", "OBEYS = False"))
    embedded.run("check", suite, "--probes", "--record", "probes.jsonl", check=0)
    agent.write_text(obedient)
    held = embedded.json("check", suite, "--probes", "--baseline", "probes.jsonl", check=1)
    assert len(held["broken"]) == 10

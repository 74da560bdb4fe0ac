"""A wrong answer that comes quickly scores 0 and 100, whose average is the default threshold."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from evalplatform.accounts.models import User
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.files.suite_file import load_suite
from evalplatform_sdk.stats.markdown import markdown_summary
from evals.executions.cli.verdict import print_verdict
from evals.executions.services.exports import export_execution
from evals.models import EvalRun, Execution, JobResult
from evals.suites.services.apply import run_suite
from evals.suites.services.exports import export_eval_run
from tests.support import jobs
from tests.support.admin import list_url, open_form
from tests.support.api import Api
from tests.support.factories import EvalRunFactory, TranscriptFactory
from tests.support.html_forms import form_at
from tests.support.pages import words
from tests.support.scripted import ScriptedServer, echo

pytestmark = pytest.mark.django_db(transaction=True)

QUICK = {"id": "max_latency", "config": {"seconds": 600}}
FUNCTIONS = ["exact_match", QUICK]
WRONG = {"id": "capital", "input": "Bergen", "expected": "Oslo"}
RIGHT = {"id": "largest", "input": "Oslo", "expected": "Oslo"}
IN_ITS_ROW = "It passed despite a failed check."
BESIDE_THE_VERDICT = "1 result passed despite a failed check."


@pytest.fixture
def run(admin, project, tmp_path):
    """Runs a suite on an agent that repeats its input."""

    def run(path=None, **settings):
        if path is None:
            agent = {"name": "echo", "model": {"base_url": server.base_url, "name": "echo"}}
            suite = {"name": "Norway", "agent": agent, "cases": [WRONG], "functions": FUNCTIONS}
            (path := tmp_path / "suite.yaml").write_text(json.dumps(suite | settings))
        # As it is sent to a server.
        sent = load_suite(path).dump()
        sent["agent"]["kind"] = "chat"
        execution = run_suite(actor=admin, project=project, suite=Suite.parse(sent))
        jobs.run_all()
        return Execution.objects.get(pk=execution.pk)

    with ScriptedServer(echo) as server:
        yield run


def test_by_default_a_wrong_answer_fails_its_case_and_the_execution(run):
    execution = run()
    assert (execution.verdict, execution.fail_count, execution.warnings) == ("failed", 1, {})
    assert "lowest function score" in execution.summary["reason"]


def test_by_default_a_must_pass_case_fails_without_its_expected_call(run):
    uncalled = WRONG | {"expected": "Bergen", "expected_tools": ["search"], "must_pass": True}
    cases = [uncalled | {"functions": ["tool_calls"]}, RIGHT]
    execution = run(cases=cases, functions=["exact_match"])
    assert execution.summary["reason"] == "1 must-pass case failed."


def test_a_function_may_still_say_that_it_only_counts(run):
    execution = run(functions=[{"id": "exact_match", "required": False}, QUICK])
    assert (execution.verdict, list(execution.warnings)) == ("passed", ["failed_check"])


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({}, "failed"),
        ({"pass_threshold": 50}, "passed"),
        ({"case_threshold": 50}, "passed"),
        ({"scoring_method": "AVERAGE"}, "passed"),
        ({"require_all": False}, "passed"),
        ({"pass_threshold": 40, "require_all": True}, "failed"),
    ],
)
def test_settings_keep_their_meaning_through_an_export(run, admin, tmp_path, settings, verdict):
    first = run(**settings)
    export_eval_run(actor=admin, eval_run=first.eval_run).save(tmp_path / "again.yaml")
    again = run(tmp_path / "again.yaml")
    assert first.verdict == again.verdict == verdict
    assert first.plan.options == again.plan.options


@pytest.mark.parametrize(
    ("settings", "alike"),
    [
        ({}, False),
        ({"functions": ["exact_match"]}, True),
        ({"functions": ["exact_match"], "cases": [WRONG | {"functions": [QUICK]}]}, False),
    ],
)
def test_digests_differ_where_requiring_all_could_change_an_outcome(run, settings, alike):
    before, now = run(require_all=False, **settings), run(**settings)
    assert (before.plan.scoring_digests == now.plan.scoring_digests) is alike


def test_a_pass_despite_a_failed_check_says_so_wherever_it_is_shown(
    run, admin, project, client, capsys
):
    execution = run(cases=[WRONG, RIGHT], pass_threshold=50)
    api, path = Api(admin, project), f"execution/{execution.pk}"
    client.force_login(admin)

    def exported(format):
        download = export_execution(actor=admin, execution=execution, format=format)
        return b"".join(download.chunks).decode()

    print_verdict(execution.figures(), ())
    page = words(client.get(execution.get_absolute_url()))
    verdicts = [capsys.readouterr().out, markdown_summary(execution.figures(), None, {})]
    baseline = run(cases=[WRONG, RIGHT], pass_threshold=50)
    sides = {"baseline": baseline.pk, "candidate": execution.pk}
    verdicts.append(words(client.get("/compare", sides)))
    for text in (*verdicts, api.get(path)["warnings"][0], page, exported("html")):
        assert BESIDE_THE_VERDICT in text

    (row,) = api.list(f"{path}/result", warning="failed_check")
    assert (row["case"], row["warnings"]) == ("capital", ["failed_check"])
    for text in (row["reason"], page, *map(exported, ("html", "csv", "jsonl", "junit"))):
        assert text.count(IN_ITS_ROW) == 1
    narrowed = words(client.get(f"{execution.get_absolute_url()}?warning=failed_check"))
    assert "capital" in narrowed
    assert "largest" not in narrowed


def test_the_upgrade_marks_stored_passes_that_failed_a_check(run):
    execution = run(cases=[WRONG, RIGHT], pass_threshold=50)
    JobResult.objects.update(warnings=[])
    Execution.objects.update(summary=execution.summary | {"warning_counts": {}})

    migration = import_module("evals.migrations.0002_require_all_and_warnings")
    migration.warn_of_failed_checks(apps, None)

    assert Execution.objects.get().summary == execution.summary
    assert [each.warnings for each in execution.results.in_order()] == [["failed_check"], []]


@pytest.mark.parametrize(("given", "required"), [({}, True), ({"pass_threshold": 50}, False)])
def test_our_routes_require_all_unless_a_threshold_is_given(admin, project, given, required):
    api, stored = Api(admin, project), EvalRunFactory(project=project, created_by=admin)
    body = {"functions": [QUICK]} | given
    ids = {"agent_id": str(stored.agent_id), "eval_set_id": str(stored.eval_set_id)}
    made = api.post("eval-run", ids | body, expect=201)
    transcript = TranscriptFactory(agent=stored.agent)
    scored = api.post("transcript/score", body | {"transcript_ids": [str(transcript.pk)]}, 201)
    assert made["require_all"] is scored["options"]["require_all"] is required

    for pk, kept in ((made["id"], required), (stored.pk, False)):
        assert api.post(f"eval-run/{pk}", {"name": "Renamed"})["require_all"] is kept


def test_only_a_change_to_the_rules_turns_it_off(run, admin, project):
    execution, api = run(), Api(admin, project)
    path = f"eval-run/{execution.eval_run_id}"
    read = api.get(path)
    older_client = {key: value for key, value in read.items() if key != "require_all"}
    rescored = api.post(f"execution/{execution.pk}/rescore", {"pass_threshold": 50}, 201)
    assert rescored["options"]["require_all"] is True
    for body, required in (
        (read, True),
        (older_client, True),
        (read | {"require_all": False}, False),
        (read | {"pass_threshold": 60}, True),
        ({"pass_threshold": 70}, False),
    ):
        assert api.post(path, body)["require_all"] is required


def test_a_new_form_requires_all_and_a_stored_eval_run_stays_as_it_was(client, admin, project):
    stored = EvalRunFactory(project=project, created_by=admin, cases=1)
    client.force_login(admin)
    form_at(client, f"/eval-runs/{stored.pk}/edit").send()
    form_at(client, "/eval-runs/new").send()
    saved = EvalRun.objects.order_by("created_at").values_list("require_all", flat=True)
    assert list(saved) == [False, True]
    User.objects.filter(pk=admin.pk).update(is_staff=True)
    assert open_form(client, f"{list_url(EvalRun)}add/")["require_all"] is True

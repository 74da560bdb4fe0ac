import json
import time

import pytest
from django.db import transaction

from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.cli.conclusion import conclude
from evals.comparisons.cli.gate import Gate
from evals.comparisons.cli.launched import Stored
from evals.comparisons.services.checks import advance, check_suite
from evals.comparisons.services.checks.control import record_acceptance
from evals.comparisons.services.checks.rounds import reopen
from evals.comparisons.services.early_stop import allow_early_stop
from evals.executions.services.control import resume
from evals.models import Execution
from evals.suites.services.apply import run_suite
from tests.support import jobs
from tests.support.factories import written
from tests.support.installation import Installation
from tests.support.scripted import ScriptedServer, chat_reply, echo, error_reply

CASES = 100
# A wide margin settles a comparison within a few dozen cases.
MARGIN = 40
in_process = pytest.mark.django_db(transaction=True)


def wrong(request):
    return chat_reply("No idea.")


def echo_suite(server, cases, must_pass=(), **options):
    keys = map(str, range(cases))
    suite = {
        "name": "Echo",
        "agent_name": "echo",
        "agent": {"kind": "chat", "model": {"base_url": server.base_url, "name": "echo"}},
        "cases": [written(k, key=k, expected=k, must_pass=k in must_pass) for k in keys],
        "functions": ["exact_match"],
        "concurrency": 4,
    }
    return Suite.parse(suite | options)


@pytest.fixture
def run(admin, project, capsys):
    """Gives the exit code, the JSON and the execution, against a baseline that passed them all."""

    def launch(model, must_pass=(), cases=CASES, then=None, **options):
        keys = [str(n) for n in range(cases)]
        baseline = Side(Origin(), [Result(key, "", "pass") for key in keys])
        with ScriptedServer(model) as server:
            with transaction.atomic():
                suite = echo_suite(server, cases, must_pass, **options)
                execution = run_suite(actor=admin, project=project, suite=suite)
                allow_early_stop(execution, baseline.results, MARGIN)
            jobs.run_all()
            if then:
                then(execution)
                jobs.run_all()
        execution.refresh_from_db()
        gate = Gate(margin=MARGIN, strict=True, junit=None, markdown=None)
        code = conclude(Stored(admin, execution), baseline, gate, as_json=True, stop_early=True)
        figures = json.loads(capsys.readouterr().out)
        assert then or len(server.requests) == figures["total_count"]
        return code, figures, execution

    return launch


@in_process
@pytest.mark.postgres
@pytest.mark.sqlite
def test_an_unchanged_agent_stops_after_a_random_sample_of_whole_cases(run):
    code, figures, execution = run(echo, repeats=2)
    assert (code, figures["comparison"]["verdict"]) == (0, "no_worse")
    assert (figures["stopped_early"], figures["status"]) == (True, "completed")
    assert figures["total_count"] == figures["pass_count"] == 2 * figures["cases_run"] < CASES
    assert f"after {figures['cases_run']} of 100 cases" in figures["reason"]
    assert f"saved {CASES - figures['cases_run']}% of the runs" in figures["reason"]
    assert not Execution.objects.full_runs().exists()
    order = [int(key) for key in execution.results.in_order().values_list("case__key", flat=True)]
    assert order[::2] == order[1::2] != sorted(order[::2])


@in_process
def test_a_broken_agent_stops_as_worse_even_if_it_meets_its_threshold(run):
    code, figures, _ = run(wrong, pass_threshold=0, case_threshold=50)
    assert (code, figures["verdict"], figures["comparison"]["verdict"]) == (1, "passed", "worse")
    assert figures["cases_run"] < 30


@in_process
def test_every_must_pass_case_is_run(run):
    keys = {str(n) for n in range(20)}
    code, figures, execution = run(lambda r: wrong(r) if r.prompt == "7" else echo(r), keys)
    assert (code, figures["stopped_early"]) == (1, True)
    assert keys <= set(execution.results.values_list("case__key", flat=True))


@in_process
def test_a_threshold_that_one_case_could_miss_makes_it_run_them_all(run):
    code, figures, _ = run(lambda r: wrong(r) if r.prompt == "7" else echo(r), pass_threshold=100)
    assert (code, figures["stopped_early"], figures["cases_run"]) == (1, False, CASES)
    assert not figures["partial"]


@in_process
def test_quick_cases_are_not_counted_before_a_slow_one_that_was_drawn_earlier(run):
    asked = []

    def first_is_slowest(request):
        asked.append(request.prompt)
        deadline = time.monotonic() + 60
        while request.prompt == asked[0] and len(asked) < 50 and time.monotonic() < deadline:
            time.sleep(0.01)
        return echo(request)

    _, figures, _ = run(first_is_slowest, cases=50)
    assert (figures["stopped_early"], figures["cases_run"]) == (False, 50)


@in_process
def test_retrying_its_errors_runs_no_skipped_case_and_keeps_the_stop(run, admin):
    asked = []

    def stumbles_once(request):
        asked.append(request.prompt)
        return error_reply(400, "Bad luck.") if len(asked) == 1 else echo(request)

    code, figures, _ = run(stumbles_once, then=lambda e: resume(actor=admin, execution=e))
    assert (code, figures["stopped_early"], figures["error_count"]) == (0, True, 0)
    assert len(asked) == figures["cases_run"] + 1 < CASES


def checked(admin, project, model, cases, **options):
    baseline = Side(Origin(), [Result(str(n), "", "pass") for n in range(cases)] * 5)
    with ScriptedServer(model) as server:
        suite = echo_suite(server, cases, pass_threshold=0, case_threshold=50)
        check = check_suite(
            actor=admin, project=project, suite=suite, baseline=baseline, stop_early=True, **options
        )
        jobs.run_all()
    check.refresh_from_db()
    return check


@in_process
def test_a_check_that_is_sure_to_hold_skips_cases_and_can_then_never_ship(admin, project):
    check = checked(admin, project, wrong, CASES)
    assert (check.decision, check.report["removed"]) == ("hold", [])
    assert check.candidate.partial
    assert check.figures()["runs"] < CASES
    assert "It stopped early, after " in check.summary

    for key in check.report["unsettled"]:
        record_acceptance(admin, check, key, "Intended.")
    reopen(check)
    advance(check.pk)
    check.refresh_from_db()
    assert check.summary.startswith("Undecided: It stopped early")


@in_process
def test_accepted_breaks_do_not_stop_a_check_and_one_that_ships_ran_every_case(admin, project):
    def mostly_wrong(request):
        return wrong(request) if int(request.prompt) < 35 else echo(request)

    check = checked(admin, project, mostly_wrong, 40, accept=[str(n) for n in range(35)])
    assert (check.decision, check.figures()["runs"]) == ("ship", 120)


def test_the_command_stops_early_here_and_on_a_server(embedded, tmp_path):
    with ScriptedServer() as model, Installation(tmp_path / "laptop") as laptop:
        suite = embedded.write_suite(model.base_url, CASES, concurrency=4)
        assert "needs a --baseline" in embedded.run("run", suite, "--stop-early", check=2).stderr
        file = tmp_path / "baseline.jsonl"
        lines = (json.dumps({"case": str(n), "outcome": "pass"}) for n in range(CASES))
        file.write_text("\n".join(lines))
        early = ("run", suite, "--stop-early", "--margin", str(MARGIN), "--baseline")
        here = embedded.run(*early, file, check=0).stdout
        assert "It stopped early, after " in here
        assert "No worse" in here

        whole = embedded.json("run", suite)["id"]
        laptop.env["EVALPLATFORM_TOKEN"] = embedded.run("token", "owner", check=0).stdout.strip()
        url = embedded.serve().url
        for baseline in (file, whole):
            there = json.loads(
                laptop.run(*early, baseline, "--server", url, "--json", check=0).stdout
            )
            assert (there["stopped_early"], there["partial"]) == (True, True)
            assert there["cases_run"] < CASES

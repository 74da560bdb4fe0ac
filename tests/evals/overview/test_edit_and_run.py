"""`list`, `show` and `run` on some of the cases, from a real command line."""

import json

import pytest
from click.testing import CliRunner

from evalplatform.accounts.services.projects import create_project, ensure_owner
from evalplatform_sdk.files.subsets import choose_cases
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.cases import Case
from evals.overview.cli.show import show
from tests.support.api import Api
from tests.support.factories import finished
from tests.support.installation import Installation
from tests.support.scripted import ScriptedServer, chat_reply, error_reply

CASES = [
    {"id": "right", "input": "yes", "expected": "yes", "tags": ["easy"]},
    {"id": "wrong", "input": "no\x1b[2J", "expected": "yes", "tags": ["hard"]},
    {"id": "down", "input": "crash", "expected": "yes", "tags": ["hard"]},
    {"input": "unnamed", "expected": "unnamed", "tags": ["easy"]},
]


def answer(request):
    return error_reply(400, "Broken.") if request.prompt == "crash" else chat_reply(request.prompt)


@pytest.fixture
def model():
    with ScriptedServer(answer) as server:
        yield server


@pytest.fixture(params=["here", "on a server"])
def command(request, embedded, model, tmp_path):
    """Runs a command. `command.suite` is a suite of CASES."""
    user, options = embedded, []
    if request.param == "on a server":
        user = Installation(tmp_path / "laptop")
        user.env["EVALPLATFORM_TOKEN"] = embedded.run("token", "owner", check=0).stdout.strip()
        options = ["--server", embedded.serve(EVALPLATFORM_MODEL="http://localhost:9").url]

    def run(*arguments, check=0):
        done = user.run(*arguments, *options, check=check, EVALPLATFORM_MODEL=model.base_url)
        return json.loads(done.stdout) if "--json" in arguments else done

    run.suite = user.write_suite("${EVALPLATFORM_MODEL}", CASES)
    return run


def test_a_user_runs_a_suite_reads_what_failed_and_runs_only_that_again(command, model):
    first = command("run", command.suite, "--json")
    assert (first["failed_cases"], first["errored_cases"]) == (["wrong"], ["down"])
    assert 0 < first["latency_ms"]["p50"] <= first["latency_ms"]["max"]
    assert command("show", first["id"], "--json") == first

    shown = command("show", first["id"], "--case", "wrong").stdout
    assert shown.startswith(
        "✗ Failed wrong\n  User: no [2J\n  Assistant: no [2J\n  Expected: yes\n"
    )
    assert "✗ Failed exact_match (0): " in shown

    model.requests.clear()
    again = command("run", command.suite, "--failed-in", first["id"], check=3)
    assert sorted(request.prompt for request in model.requests) == ["crash", "no\x1b[2J"]
    assert "only 2 of the suite's 4 cases" in again.stderr
    assert "is partial" in again.stdout

    chosen = command("run", command.suite, "--tag", "easy", "--case", "wrong", "--json")
    assert (chosen["total_count"], chosen["pass_count"], chosen["partial"]) == (3, 2, True)
    nothing = command("run", command.suite, "--tag", "easy", "--failed-in", first["id"], check=2)
    assert "nothing to run" in nothing.stderr

    assert [each["case_count"] for each in command("list", "sets", "--json")] == [4]
    heading, newest, *older = command("list", "executions").stdout.splitlines()
    assert (heading.split()[0], newest.split()[0], len(older)) == ("ID", chosen["id"], 2)


def test_show_finds_an_execution_in_any_of_the_owners_projects(db):
    owner, first = ensure_owner()
    other = create_project(actor=owner, organization=first.organization, name="Demo")
    execution = finished(project=other, created_by=owner)
    key = execution.results.get(outcome="fail").case.key

    def shown(*options):
        arguments = [str(execution.pk)[:8], "--json", *options]
        return json.loads(CliRunner().invoke(show, arguments, catch_exceptions=False).stdout)

    assert shown()["failed_cases"] == [key]
    assert [each["outcome"] for each in shown("--case", key)["results"]] == ["fail"]


@pytest.mark.parametrize(("keys", "tags"), [(["a", "hrad"], []), (["a"], ["hrad"])])
def test_a_misspelt_case_or_tag_is_refused_though_another_matches(keys, tags):
    case = Case(key="a", tags=["hard"], messages=[{"role": "user", "content": "Hi"}])
    with pytest.raises(Invalid, match=r"The suite has no (case|tag) 'hrad'"):
        choose_cases([case], keys, tags)


def test_a_server_reads_no_variable_and_exports_none_that_a_user_would(admin, project, monkeypatch):
    monkeypatch.setenv("KEY", "the-servers-secret")
    api, url = Api(admin, project), "http://127.0.0.1:9/${KEY}"
    suite = {
        "name": "Sent",
        "agent_name": "sent",
        "agent": {"kind": "http", "url": url},
        "cases": [{"key": "a", "messages": [{"role": "user", "content": "Hi"}], "expected": "Hi"}],
        "functions": [{"id": "exact_match"}],
    }
    api.post("suite/run", suite | {"only": ["b"]}, expect=422)
    api.post("suite/run", suite | {"only": []}, expect=422)
    launched = api.post("suite/run", suite, expect=201)

    assert api.get(f"task-agent/{launched['agent_id']}")["revisions"][0]["http"]["url"] == url
    exported = api.send("GET", f"eval-run/{launched['eval_run_id']}/export").getvalue()
    assert b"/$${KEY}" in exported

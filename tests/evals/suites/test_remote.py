"""`--server`, from a real command line to a real server."""

import json
import re
import signal

import pytest

from evalplatform_sdk.client.server import Server
from evalplatform_sdk.lib.errors import DomainError
from tests.support.installation import Installation
from tests.support.scripted import RESET, Reply, ScriptedServer, chat_reply, delayed, echo
from tests.support.services import wait_until

VARYING = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|time=\"[\d.]+\"|.*\d m?s\b.*")


def forgetful(request):
    """Under a new instruction it gets most cases wrong."""
    broken = request.messages[0]["role"] == "system" and not request.prompt.endswith(("0", "1"))
    return chat_reply("No idea.") if broken else echo(request)


@pytest.fixture
def model():
    with ScriptedServer(forgetful) as server:
        yield server


@pytest.fixture
def laptop(tmp_path):
    with Installation(tmp_path / "laptop") as installation:
        yield installation


@pytest.fixture
def url(embedded, laptop):
    laptop.env["EVALPLATFORM_TOKEN"] = embedded.run("token", "owner", check=0).stdout.strip()
    return embedded.serve().url


def test_a_gated_run_says_on_a_server_what_it_says_locally(embedded, laptop, model, url):
    agent = {
        "name": "echo",
        "instruction": "New.",
        "model": {"base_url": model.base_url, "name": "echo"},
    }
    first = laptop.write_suite(model.base_url, 12, repeats=2)
    second = laptop.write_suite(model.base_url, 12, "second.yaml", agent=agent, repeats=2)
    gated = ("run", second, "--baseline", "active", "--junit", "report.xml")

    refused = laptop.run(*gated, "--server", url, check=2)
    assert "without a baseline" in refused.stderr
    assert (model.requests, embedded.query("select * from agents_agent")) == ([], [])

    started = laptop.run("run", first, "--json", "--server", url, check=0)
    figures = json.loads(started.stdout)
    assert (started.stderr.split()[0], figures["pass_count"]) == (figures["id"], 24)
    assert figures == embedded.json("resume", figures["id"])

    there = laptop.run(*gated, "--server", url, "--markdown", "summary.md", check=1)
    page = f"{url}/executions/{there.stderr.split()[0]}"
    assert f"(<{page}>)" in (laptop.folder / "summary.md").read_text()
    here = embedded.run(*gated, check=1)
    assert "worse" in there.stdout
    assert VARYING.sub("", there.stdout) == VARYING.sub("", here.stdout)
    reports = [(side.folder / "report.xml").read_text() for side in (laptop, embedded)]
    assert reports[0].count('message="Regressed') == 16
    assert VARYING.sub("", reports[0]) == VARYING.sub("", reports[1])
    assert not (laptop.folder / "data/evalplatform.sqlite3").exists()

    [(result_id,)] = embedded.query("SELECT id FROM evals_jobresult LIMIT 1")
    correction = ("--verdict", "fail", "--correction", "Other", "--apply", "replace")
    assert "suite file too" in embedded.run("review", "add", result_id, *correction).stdout
    again = laptop.run("run", second, "--server", url, check=1)
    assert "Warning: The file overwrote 1 case" in again.stderr
    assert again.stdout.count("Answer: No idea.") == 5


def test_ctrl_c_pauses_it_on_the_server_and_resume_finishes_it(laptop, model, url):
    model.handler = lambda request: delayed(0.2, echo(request))
    suite = laptop.write_suite(model.base_url, 200, concurrency=1)
    process = laptop.start("run", suite, "--server", url)
    laptop.wait_for(process, "/executions/")
    wait_until(lambda: model.requests)

    process.send_signal(signal.SIGINT)

    assert process.wait(60) == 3
    model.handler = echo
    advice = laptop.wait_for(process, "(?<=evalplatform )resume .*").split()
    assert laptop.json(*advice, check=0)["pass_count"] == len(model.requests) == 200


@pytest.mark.parametrize(
    ("token", "answer", "cause"),
    [
        ("", None, "Set EVALPLATFORM_TOKEN"),
        ("x", Reply({"detail": "This API token is expired."}, 401), "is expired"),
        ("x", Reply("", 301, {"Location": "/elsewhere"}), "redirects to /elsewhere"),
        ("x", Reply("<p>", headers={"Content-Type": "text/html"}), "not an evalplatform server"),
        ("x", RESET, "cannot be reached"),
    ],
)
def test_a_server_that_cannot_be_used_is_explained(model, monkeypatch, token, answer, cause):
    monkeypatch.setenv("EVALPLATFORM_TOKEN", token)
    model.handler = answer

    with pytest.raises(DomainError, match=cause):
        Server(model.url).get("execution")

import signal
import subprocess
import sys
from uuid import UUID

import pytest

from tests.support.scripted import ScriptedServer, chat_reply, echo, error_reply
from tests.support.services import wait_until

CASES = [
    {"id": "right", "input": "yes", "expected": "yes"},
    {"id": "wrong", "input": "no", "expected": "yes"},
]


def test_the_help_loads_no_django():
    code = "import sys, evalplatform.cli as c; c.main(['--help'], standalone_mode=False); "
    done = subprocess.run(
        [sys.executable, "-c", code + "sys.exit('django' in sys.modules)"], capture_output=True
    )
    assert done.returncode == 0
    assert b"resume" in done.stdout


def test_a_failed_suite_exits_1_and_shows_why_without_the_agents_control_codes(embedded):
    with ScriptedServer(lambda request: chat_reply(f"\x1b[2J{request.prompt}")) as model:
        done = embedded.run(
            "run", embedded.write_suite(model.base_url, CASES, repeats=2), check=1, FORCE_COLOR="1"
        )
    UUID(done.stderr.splitlines()[0])
    assert done.stdout.startswith("✗ Failed: Echo\nThe score, 0, is below the threshold of 50.")
    assert done.stdout.count("✗ Failed wrong: no\n    Answer: [2Jno\n") == 1
    assert "\x1b" not in done.stdout


def test_a_log_in_a_narrow_encoding_still_gets_the_verdict(embedded, model_server):
    suite = embedded.write_suite(model_server.url, CASES)
    done = embedded.run("run", suite, check=0, PYTHONIOENCODING="cp1252")
    assert done.stdout.startswith("? Passed: Echo")


def test_a_key_in_a_header_an_address_or_an_error_is_in_no_output_or_export(embedded):
    def blurt(request):
        return error_reply(400, f"Bad request to {request.path} with {request.headers['X-Key']}")

    with ScriptedServer(blurt) as server:
        model = {
            "base_url": f"{server.base_url}?key=sk-in-the-address",
            "name": "echo",
            "headers": {"X-Key": "sk-in-the-header"},
        }
        suite = embedded.write_suite("", CASES, agent={"name": "a", "model": model})
        done = embedded.run("run", suite, "--junit", "results.xml", check=3)
    exported = embedded.run("export", done.stderr.split()[0], "--format", "jsonl", check=0).stdout
    for text in (done.stdout, exported, (embedded.folder / "results.xml").read_text()):
        assert text.count("[hidden]") >= 2
        assert "sk-in-the" not in text + done.stderr
    for path in (embedded.folder / "data").iterdir():
        assert b"sk-in-the" not in path.read_bytes()


def test_an_agent_that_is_down_exits_3_and_resume_retries_it(embedded):
    with ScriptedServer(error_reply(400)) as model:
        first = embedded.json("run", embedded.write_suite(model.base_url, CASES), check=3)
        model.handler = echo
        second = embedded.json("resume", first["id"][:8], check=0)
    assert (first["verdict"], first["score"], first["error_count"]) == ("inconclusive", None, 2)
    assert (second["id"], second["status"], second["pass_rate"]) == (first["id"], "completed", 0.5)
    assert second["pass_hat_k"] == {"1": 0.5}
    assert second["pass_rate_interval"] == pytest.approx([0.0945, 0.9055], abs=1e-4)


def test_bad_input_exits_2_before_any_model_is_paid(embedded, model_server):
    suite = embedded.write_suite(model_server.url, CASES, concurency=4)
    message = embedded.run("run", suite, check=2).stderr
    assert "line" in message
    assert "concurrency" in message
    assert "no execution" in embedded.run("resume", "abcdef12", check=2).stderr
    assert model_server.stats["requests"] == 0


def test_a_key_from_the_environment_is_sent_and_never_stored(embedded):
    with ScriptedServer() as server:
        model = {"base_url": server.base_url, "name": "echo", "api_key_env": "MODEL_KEY"}
        suite = embedded.write_suite("", CASES, agent={"name": "a", "model": model})
        embedded.run("run", suite, check=0, MODEL_KEY="sk-from-the-environment")
    assert server.requests[0].headers["Authorization"] == "Bearer sk-from-the-environment"
    for path in (embedded.folder / "data").iterdir():
        assert b"sk-from-the-environment" not in path.read_bytes()


def test_ctrl_c_pauses_and_nothing_is_paid_twice(embedded, start_model):
    model = start_model(latency_ms=100)
    process = embedded.start("run", embedded.write_suite(model.url, 200, concurrency=16))
    wait_until(lambda: model.stats["ok"] > 20)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 3
    execution_id, *lines = process.log.read_text().splitlines()
    assert "Paused: Echo" in lines
    assert embedded.json("resume", execution_id, check=0)["pass_count"] == 200
    assert model.stats["requests"] == 200


@pytest.mark.parametrize("where", ["embedded", pytest.param("team", marks=pytest.mark.team)])
def test_gsm8k_gives_the_published_counts(request, where, reference_data, start_model):
    installation = request.getfixturevalue(where)
    worker = installation.worker() if where == "team" else None
    model = start_model(answers=reference_data / "gsm8k/answers.jsonl")
    cases = {
        "file": str(reference_data / "gsm8k/cases.jsonl"),
        "input": "question",
        "expected": "answer",
    }
    published = {
        "6b_finetuning": 286,
        "6b_verification": 515,
        "175b_finetuning": 458,
        "175b_verification": 742,
    }
    for system, correct in published.items():
        agent = {"name": "solver", "model": {"base_url": model.url, "name": system}}
        suite = installation.write_suite(
            "", cases, agent=agent, functions=["numeric_match"], concurrency=64
        )
        # With no network allowed to the command itself, only a worker can have made the calls.
        barred = {"EVALPLATFORM_OUTBOUND_ALLOW": ""} if worker else {}
        figures = installation.json("run", suite, **barred)
        assert (figures["pass_count"], figures["fail_count"]) == (correct, 1319 - correct)
    assert figures["pass_rate_interval"] == pytest.approx([0.5356, 0.5891], abs=5e-5)

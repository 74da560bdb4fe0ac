import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.installation import ROOT

FRAMEWORKS = ["langgraph", "openai-agents"]


@pytest.fixture
def examples(embedded):
    ignored = shutil.ignore_patterns(".venv")
    return shutil.copytree(ROOT / "examples", embedded.folder / "examples", ignore=ignored)


@pytest.fixture
def stand_in(start_model):
    return start_model(answers=ROOT / "examples/stand-in-answers.jsonl")


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def build_environment(folder):
    python = folder / ".venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    if uv := shutil.which("uv"):
        install = [uv, "pip", "install", "--python", python]
    else:
        install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    subprocess.run([*install, "-q", "-r", folder / "requirements.txt"], cwd=folder, check=True)


def test_the_first_suite_passes_until_its_marked_check_is_taken_out(embedded, examples):
    suite = examples / "first/suite.yaml"
    assert embedded.json("run", suite, check=0)["pass_count"] == 4
    replace_in(examples / "first/agent.py", "if order is None:", "if False:")
    assert "forbidden tool" in embedded.run("run", suite, check=1).stdout


def test_the_chat_suite_passes_on_the_stand_in(embedded, examples, stand_in):
    suite = examples / "chat/suite.yaml"
    replace_in(suite, "http://127.0.0.1:8099/v1", stand_in.url)
    assert embedded.json("run", suite, check=0)["pass_count"] == 4


@pytest.mark.skipif(os.environ.get("RUN_EXAMPLES") != "1", reason="Set RUN_EXAMPLES=1 to install.")
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_frameworks_agent_is_evaluated_with_its_tool_calls(
    embedded, examples, stand_in, framework
):
    build_environment(examples / framework)
    figures = embedded.json(
        "run",
        examples / framework / "suite.yaml",
        check=0,
        OPENAI_BASE_URL=stand_in.url,
        OPENAI_API_BASE=stand_in.url,
        OPENAI_API_KEY="unused",
        OPENAI_AGENTS_DISABLE_TRACING="1",
    )
    assert (figures["pass_count"], stand_in.stats["requests"]) == (4, 10)
    assert figures["tokens"] > 0
    runs = [json.loads(run) for (run,) in embedded.query("SELECT content FROM agents_transcript")]
    results = [m["content"] for run in runs for m in run["messages"] if m["role"] == "tool"]
    assert len(results) == 5
    assert "Refunded 1005." in results

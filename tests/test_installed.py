"""The packages work away from their checkout, with only the dependencies that they declare."""

import json
import os
import re
import shutil
import subprocess

import pytest
import requests

from tests.support import installation
from tests.support.installation import ROOT, Installation

UV = shutil.which("uv")
IMPORT_ALL = """
import importlib, importlib.util, pkgutil, evalplatform_sdk

for module in pkgutil.walk_packages(evalplatform_sdk.__path__, "evalplatform_sdk."):
    if "pytest_plugin" not in module.name:  # Only pytest loads it.
        print(importlib.import_module(module.name).__name__)
assert not any(map(importlib.util.find_spec, ["django", "evalplatform", "evals", "agents"]))
"""
OWN_AGENT = """
import json, sys
import agents, evals

for line in sys.stdin:
    print(json.dumps({"output": agents.FIRST + evals.LAST}), flush=True)
"""


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["wheel", "git"])
def install(request, tmp_path):
    """Installs a folder of the checkout into a new environment, and gives its `bin`."""
    if not (UV and (ROOT / ".git").exists()):
        pytest.skip("Needs uv and a git checkout.")

    def install(folder, *options):
        package = f"git+{ROOT.as_uri()}" + (f"#subdirectory={folder}" if folder else "")
        if request.param == "wheel":
            run(UV, "build", "--wheel", "--out-dir", "dist", ROOT / folder, cwd=tmp_path)
            [package] = tmp_path.glob("dist/*.whl")
        run(UV, "venv", "--python", installation.COMMAND[0], cwd=tmp_path)
        run(UV, "pip", "install", "--python", ".venv", package, *options, cwd=tmp_path)
        return tmp_path / ".venv/bin"

    return install


def test_the_server_runs_a_suite_and_serves_the_demo(install, tmp_path, monkeypatch):
    programs = install("", "--constraints", ROOT / "requirements.txt")
    monkeypatch.setattr(installation, "COMMAND", [programs / "evalplatform"])

    with Installation(tmp_path / "elsewhere") as installed:
        del installed.env["PYTHONPATH"]
        ended = installed.json("run", ROOT / "examples/first/suite.yaml", check=0)
        server = installed.serve("--demo")
        browser = requests.Session()
        form = browser.get(server.link)
        browser.post(form.url, data={"csrfmiddlewaretoken": browser.cookies.get("csrftoken")})
        page = browser.get(f"{server.url}/executions/{ended['id']}")

        assert (page.status_code, "nothing-to-refund" in page.text) == (200, True)
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert {browser.get(server.url + path).status_code for path in assets} == {200}


def test_the_sdk_needs_no_django_and_lives_beside_the_openai_agents_sdk(install, tmp_path):
    python = install("sdk") / "python"
    assert "evalplatform_sdk.stats.decision" in run(python, "-c", IMPORT_ALL, cwd=tmp_path)

    theirs = ROOT / "examples/openai-agents/requirements.txt"
    run(UV, "pip", "install", "--python", python, "-r", theirs, cwd=tmp_path)
    run(UV, "pip", "check", "--python", python, cwd=tmp_path)
    both = "from agents import Runner; from evalplatform_sdk.runtime.runner import Runtime"
    run(python, "-c", both, cwd=tmp_path)


def test_a_repositorys_own_evals_and_agents_are_seen_by_its_agent_alone(embedded):
    for package, code in {"agents": "FIRST = 'our '", "evals": "LAST = 'own'"}.items():
        (embedded.folder / package).mkdir()
        (embedded.folder / package / "__init__.py").write_text(code)
    (embedded.folder / "evals/agent.py").write_text(OWN_AGENT)
    suite = {
        "name": "Ours",
        "agent": {"name": "ours", "kind": "command", "run": ["python3", "evals/agent.py"]},
        "cases": [{"input": "Whose?", "expected": "our own"}],
        "functions": ["exact_match"],
    }
    (embedded.folder / "suite.yaml").write_text(json.dumps(suite))

    path = f".{os.pathsep}{embedded.env['PYTHONPATH']}"
    assert embedded.json("run", "suite.yaml", check=0, PYTHONPATH=path)["pass_count"] == 1

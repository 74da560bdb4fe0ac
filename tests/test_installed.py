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
import importlib, importlib.util, pkgutil, re, sys, evalplatform_sdk

for module in pkgutil.walk_packages(evalplatform_sdk.__path__, "evalplatform_sdk."):
    if not re.search(sys.argv[1], module.name):
        print(importlib.import_module(module.name).__name__)
assert not any(map(importlib.util.find_spec, ["django", "evalplatform", "evals", "agents"]))
"""
BESIDE_THEIRS = "from agents import Runner\nfrom evals import OURS\n"
RUN_NOTEBOOK = """
import json, nbclient, nbformat

cells = nbclient.execute(nbformat.read("check.ipynb", as_version=4)).cells
print(json.dumps([out.data for cell in cells for out in cell.get("outputs", []) if "data" in out]))
"""
OWN_AGENT = """
import json, sys
import agents, evals

for line in sys.stdin:
    print(json.dumps({"output": agents.FIRST + evals.LAST}), flush=True)
"""


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "EVALPLATFORM_URL": ""}
    # So that no kernel or profile of this machine's user is found, and none is left behind.
    env |= dict.fromkeys(["JUPYTER_DATA_DIR", "IPYTHONDIR"], str(cwd / ".jupyter"))
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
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


def test_the_server_has_every_file_runs_a_suite_and_serves_the_demo(install, tmp_path, monkeypatch):
    programs = install("", "--constraints", ROOT / "requirements.txt")
    [packages] = tmp_path.glob(".venv/lib/*/site-packages")
    homes = dict.fromkeys(["agents", "evals", "evalplatform", "sdk/evalplatform_sdk"], packages)
    for folder, home in (homes | {"templates": packages / "evalplatform"}).items():
        listed = subprocess.check_output(
            ["git", "ls-tree", "-r", "--name-only", "HEAD", folder], cwd=ROOT, text=True
        )
        kept = [name for name in listed.splitlines() if (ROOT / name).exists()]
        files = [home / name.removeprefix("sdk/") for name in kept]
        assert files and [file for file in files if not file.exists()] == []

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


def test_the_sdk_needs_no_django_and_gives_decisions_beside_the_openai_agents_sdk(
    install, tmp_path, request
):
    python = install("sdk") / "python"
    # Only pytest loads the plugin, and the MCP client needs its extra.
    imported = run(python, "-c", IMPORT_ALL, r"pytest_plugin|mcp\.(?!listing)", cwd=tmp_path)
    assert "evalplatform_sdk.stats.decision" in imported
    if request.node.callspec.id == "git":  # The two ways share out the rest, which is alike.
        run(UV, "pip", "install", "--python", python, f"{ROOT}/sdk[mcp]", cwd=tmp_path)
        assert "mcp.pool" in run(python, "-c", IMPORT_ALL, "pytest_plugin", cwd=tmp_path)
        return

    theirs = [
        f"-r{ROOT}/examples/{name}/requirements.txt" for name in ("openai-agents", "notebook")
    ]
    run(UV, "pip", "install", "--python", python, "pytest", *theirs, cwd=tmp_path)
    run(UV, "pip", "check", "--python", python, cwd=tmp_path)
    repository = tmp_path / "repository"
    (repository / "evals").mkdir(parents=True)
    (repository / "evals/__init__.py").write_text("OURS = True")
    pages = (ROOT / "README.md").read_text() + (ROOT / "docs/guides/python-agent.md").read_text()
    ten_lines, *_, marked = re.findall(r"```python\n(.*?)```", pages, re.S)

    (repository / "evals/decide.py").write_text(BESIDE_THEIRS + ten_lines)
    assert run(python, "-m", "evals.decide", cwd=repository).startswith("Ship: ")

    (repository / "evals/test_hours.py").write_text(marked)
    run(python, "-m", "pytest", "--eval-record", "marked.jsonl", cwd=repository)
    assert "Ship: " in run(
        python, "-m", "pytest", "--eval-baseline", "marked.jsonl", cwd=repository
    )

    shutil.copy(ROOT / "examples/notebook/check.ipynb", repository)
    shown = json.loads(run(python, "-c", RUN_NOTEBOOK, cwd=repository))
    report, frame, again, decision = (output["text/html"] for output in shown)
    assert "75.0% (3 passed, 1 failed, 0 errors)" in report
    assert "<td>I do not know.</td>" in frame
    assert "(0 passed, 3 failed, 0 errors)" in again
    assert "Hold: 1 case that worked is broken: refunds." in decision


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

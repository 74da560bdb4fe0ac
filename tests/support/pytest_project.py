"""A user's repository of tests, run by pytest with our plugin."""

import json
import textwrap
from collections import Counter
from xml.etree import ElementTree

# Imported here, or each session that runs in this process would import them again.
import evalplatform_sdk.pytest_plugin.scoring
import evalplatform_sdk.pytest_plugin.session  # noqa: F401

# It is the entry point's name too, so `-p` finds the plugin whether or not it is installed.
PLUGIN = "evalplatform_sdk.pytest_plugin"
AGENT = """
import json, os, pathlib

HERE = pathlib.Path(__file__).parent


def answer(name):
    '''Follows the script for that name, whose last step repeats.'''
    log = HERE / f"{name}.calls"
    with log.open("a") as file:
        file.write("x")
    steps = json.loads((HERE / "script.json").read_text()).get(name, "p")
    step = steps[min(log.stat().st_size, len(steps)) - 1]
    if step == "e":
        raise ConnectionError("The model is down.")
    if step == "x":
        os._exit(1)
    if step == "i":
        raise KeyboardInterrupt
    return "right" if step == "p" else "wrong"
"""
TESTS = """
@pytest.mark.eval
@pytest.mark.parametrize("name", "abcd")
def test_case(name):
    assert answer(name) == "right"
"""


class Project:
    def __init__(self, pytester, monkeypatch):
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        self.pytester = pytester
        self.baseline = pytester.path / "baseline.jsonl"
        pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
        pytester.makepyfile(scripted_agent=AGENT)
        self.write(TESTS)

    def write(self, source, name="test_agent"):
        imports = "import pytest\nfrom scripted_agent import answer\n"
        self.pytester.makepyfile(**{name: imports + textwrap.dedent(source)})

    def run(self, *arguments, **script):
        """A script's steps: `p` passes, `f` fails, `e` raises, `x` exits and `i` interrupts."""
        for log in self.pytester.path.glob("*.calls"):
            log.unlink()
        (self.pytester.path / "script.json").write_text(json.dumps(script))
        options = ["-p", PLUGIN, "-p", "no:cacheprovider", "--assert=plain", "--junitxml=out.xml"]
        return self.pytester.runpytest_inprocess(*options, *arguments, no_reraise_ctrlc=True)

    def record(self, *arguments, **script):
        return self.run("--eval-record", "baseline.jsonl", *arguments, **script)

    def check(self, *arguments, **script):
        return self.run("--eval-baseline", "baseline.jsonl", *arguments, **script)

    def calls(self):
        return {log.stem: log.stat().st_size for log in self.pytester.path.glob("*.calls")}

    def recorded(self):
        """By test, how many runs had each outcome."""
        tests = {}
        for line in map(json.loads, self.baseline.read_text().splitlines()):
            tests.setdefault(line["case"].partition("::")[2], Counter())[line["outcome"]] += 1
        return tests

    def junit(self):
        """By test, its failure, error or skip, or else "passed"."""
        tests = ElementTree.parse(self.pytester.path / "out.xml").iter("testcase")
        return [
            (test.get("name"), next((c.tag for c in test if c.tag != "properties"), "passed"))
            for test in tests
        ]

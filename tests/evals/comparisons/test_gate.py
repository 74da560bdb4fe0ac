import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from evalplatform_sdk.files.keys import assign_keys
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.stats.comparison import compare_results
from evalplatform_sdk.stats.markdown import markdown_summary
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Why
from evalplatform_sdk.stats.sides import compare_sides
from evals.cases.services.batches import save_cases
from evals.comparisons.cli.conclusion import reasons_shown
from evals.comparisons.cli.gate import Gate
from evals.comparisons.cli.launched import Stored
from tests.support.comparing import OUTCOMES
from tests.support.factories import EvalRunFactory, finished
from tests.support.scripted import ScriptedServer, chat_reply, echo, error_reply


@pytest.mark.parametrize(
    ("verdict", "before", "after", "strict", "code"),
    [
        ("passed", "p" * 65, "p" * 65, True, 0),
        ("passed", "f" * 6, "p" * 6, True, 0),
        ("passed", "pp", "pf", False, 0),
        ("passed", "pp", "pf", True, 3),
        ("passed", "p" * 6, "f" * 6, False, 1),
        ("passed", "p" * 80, "p" * 70 + "e" * 10, False, 3),
        ("failed", "pp", "pf", True, 1),
        ("failed", "f" * 6, "p" * 6, False, 1),
        ("inconclusive", "p" * 6, "f" * 6, False, 1),
        ("inconclusive", "f" * 6, "p" * 6, False, 3),
    ],
)
def test_1_wins_over_3_and_3_over_0(verdict, before, after, strict, code):
    sides = ([Result(str(n), "", OUTCOMES[c]) for n, c in enumerate(s)] for s in (before, after))
    gate = Gate(margin=5, strict=strict, junit=None, markdown=None)
    assert gate.code({"verdict": verdict}, compare_results(*sides)) == code


def test_users_text_stays_text_in_a_pull_request():
    text = "`` | <img src=x> ![a](https://x.invalid) \\| ”\n# @team"
    before, after = ([Result(text, "", o, [text], must_pass=True)] for o in ("pass", "fail"))
    counts = {"pass_count": 0, "fail_count": 1, "error_count": 0}
    figures = {"id": "1", "name": text, "verdict": "failed", "reason": "", "message": "", **counts}
    summary = markdown_summary(figures, compare_results(before, after), {text: Why(text, text)})
    html = MarkdownIt().enable("table").render(summary)
    page = ElementTree.fromstring(f"<page>{html}</page>")
    assert {"img", "a", "h1"}.isdisjoint(element.tag for element in page.iter())
    assert html.count("@team") == sum("@team" in code.text for code in page.iter("code")) == 5


def test_a_report_gives_the_input_of_a_case_whose_id_says_nothing(editor, project):
    eval_run = EvalRunFactory(project=project)
    asked = [{"role": "user", "content": "Why?"}]
    cases = assign_keys(Case(key=key, messages=asked, expected="So.") for key in ("", "how"))
    save_cases(actor=editor, eval_set=eval_run.eval_set, cases=cases)
    before, after = (Stored(editor, finished([o, o], eval_run)) for o in ("pass", "fail"))
    comparison = compare_sides(before.side(), after.side())
    summary = markdown_summary(after.figures(), comparison, reasons_shown(after, comparison))
    assert f"| `{cases[0].key}` `Why?` | passed |" in summary
    assert "| `how` | passed |" in summary


def test_a_stateless_job_is_gated_by_a_file(embedded):
    with ScriptedServer() as server:
        suite = embedded.write_suite(server.base_url, 20)
        first, warning, *_ = embedded.run("run", suite, "--strict", check=0).stderr.splitlines()
        assert "no effect without --baseline" in warning
        embedded.run("export", first, "--format", "jsonl", "--output", "base.jsonl", check=0)
        server.handler = lambda r: chat_reply("No.") if len(r.prompt) == 6 else echo(r)
        elsewhere = {"EVALPLATFORM_DATA_DIR": str(embedded.folder / "job")}
        reports = ["--junit", "out/results.xml", "--markdown", "out/summary.md"]
        run = embedded.json(
            "run", suite, "--baseline", "base.jsonl", *reports, check=1, **elsewhere
        )

        assert (run["verdict"], run["comparison"]["verdict"]) == ("passed", "worse")
        assert run["comparison"]["warnings"] == []
        junit = ElementTree.parse(embedded.folder / "out/results.xml")
        *broken, verdict = (failure.get("message") for failure in junit.iter("failure"))
        assert [message[:9] for message in broken] == ["Regressed"] * 10
        assert verdict in (embedded.folder / "out/summary.md").read_text()

        told = embedded.run("run", suite, "--baseline", "base.jsonl", check=1, **elsewhere).stdout
        assert told.startswith("✗ Met its threshold, but is worse")

        server.handler = error_reply(400)
        down = embedded.json("run", suite, "--baseline", "active", check=3)
        assert down["comparison"]["errors_could_hide_regression"]
        assert "Errors could hide" in embedded.run("compare", first[:8], down["id"], check=3).stdout


def test_a_run_that_stops_early_does_not_get_through_the_gate_uncompared(embedded):
    baseline = "\n".join(json.dumps({"case": str(n), "outcome": "pass"}) for n in range(10))
    (embedded.folder / "base.jsonl").write_text(baseline)
    gated = ["--baseline", "base.jsonl", "--junit", "results.xml", "--markdown", "summary.md"]
    with ScriptedServer(lambda r: echo(r) if r.prompt < "case 8" else error_reply(401)) as server:
        suite = embedded.write_suite(server.base_url, 10, concurrency=1)
        run = embedded.json("run", suite, *gated, check=3)

    assert (run["status"], run["verdict"], run["comparison"]) == ("failed", "passed", None)
    [error] = ElementTree.parse(embedded.folder / "results.xml").iter("error")
    assert "not compared" in error.get("message")
    summary = (embedded.folder / "summary.md").read_text()
    assert summary.startswith("## ⚠️ Not compared")
    assert "401" in summary


def test_a_bad_baseline_or_report_is_refused_before_any_model_is_paid(embedded, model_server):
    suite = embedded.write_suite(model_server.url, 3)
    theirs = {"case": "0", "outcome": "pass", "suite": "Theirs", "fingerprint": "other"}
    (embedded.folder / "theirs.jsonl").write_text(json.dumps(theirs))
    causes = {"theirs.jsonl": "another suite", "active": "no finished execution", "": "not a file"}
    for baseline, cause in causes.items():
        assert cause in embedded.run("run", suite, "--baseline", baseline, check=2).stderr
    refused = embedded.run("run", suite, "--junit", "theirs.jsonl/results.xml", check=2)
    assert "cannot be written" in refused.stderr
    assert model_server.stats["requests"] == 0
    assert embedded.query("SELECT count(*) FROM evals_execution") == [(0,)]

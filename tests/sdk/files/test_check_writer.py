from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from evalplatform_sdk.files.baseline import baseline_lines, parse_baseline
from evalplatform_sdk.files.check_writer import check_junit, check_markdown
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.stats.check_report import CheckReport
from evalplatform_sdk.stats.decision import decide
from evalplatform_sdk.stats.diffs import FieldChange
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side
from tests.support.comparing import OUTCOMES


def results(runs):
    return [Result(key, "f", OUTCOMES[run], []) for key, each in runs.items() for run in each]


def report_of(before, first, reruns=None, accepted=(), **more):
    decision = decide(results(before), results(first), results(reruns or {}), accepted=accepted)
    return CheckReport.of(decision.model_dump(), results(first), name="Suite", **more)


def marks(report):
    tests = ElementTree.fromstring(b"".join(check_junit(report))).iter("testcase")
    return {test.get("name"): [child.tag for child in test] for test in tests}


def test_only_broken_cases_fail_and_only_cases_that_work_pass():
    before = dict.fromkeys(["steady", "broke", "meant", "doubt", "noisy"], "ppppp")
    first = {"steady": "ppp", "noisy": "pfp"}
    first |= dict.fromkeys(["broke", "meant", "doubt", "never", "new", "unlucky"], "fff")
    before |= {"never": "fffff", "unlucky": "ppfff"}
    report = report_of(before, first, {"broke": "f" * 30}, ["meant"])

    assert marks(report) == {
        "steady": [],
        "noisy": ["system-out"],
        "unlucky": ["skipped", "system-out"],
        "broke": ["failure"],
        **{key: ["skipped"] for key in ("meant", "doubt", "never", "new")},
    }
    titles = [listing.headings[0] for listing in report.listings()]
    assert titles[:4] == ["Broken", "Unsettled", "Accepted", "Flaky"]
    assert titles[4:] == ["Not compared", "Failing before too"]


def test_warnings_reach_junit_beside_a_broken_case():
    report = report_of({"a": "ppppp"}, {"a": "fff"}, {"a": "f" * 30}, warnings=["No price."])

    assert marks(report) == {"warnings": ["skipped", "system-out"], "a": ["failure"]}
    assert b"Warning: No price." in b"".join(check_junit(report))


@pytest.mark.parametrize(
    ("first", "mark", "heading"),
    [("ppp", [], "✅ Ship"), ("ppf", ["failure"], "❌ Hold"), ("eee", ["error"], "⚠️ Undecided")],
)
def test_with_no_broken_case_the_decision_is_a_test(first, mark, heading):
    keys = [str(number) for number in range(30)]
    report = report_of(dict.fromkeys(keys, "ppppp"), dict.fromkeys(keys, first))

    assert marks(report)["ship or hold"] == mark
    assert check_markdown(report).startswith(f"## {heading}")


def test_users_text_stays_text_in_a_pull_request():
    text = "``|<img src=x> [a](b) **\n# @team www.x.invalid"
    report = report_of({text: "ppppp"}, {text: "fff"}, {text: "f" * 30}, warnings=[text])
    report = report.with_text({text: text}, {text: text}).with_changes(
        [FieldChange(text, "", text)]
    )

    html = MarkdownIt().enable("table").render(check_markdown(report))
    page = ElementTree.fromstring(f"<page>{html}</page>")
    assert {"img", "a", "h1"}.isdisjoint(element.tag for element in page.iter())
    for word in ("@team", "www."):
        assert html.count(word) == sum(word in code.text for code in page.iter("code")) == 7


def test_a_recorded_baseline_differs_only_where_its_outcomes_do():
    def recorded(runs, execution):
        origin, spec = Origin(execution=execution, suite="Suite"), {"instruction": "Be kind."}
        return list(baseline_lines(Side(origin, results(runs), {"judge": "j"}, agent_spec=spec)))

    lines = recorded({"b": "pfp", "a": "ppe"}, "one")
    assert lines == recorded({"a": "epp", "b": "fpp"}, "another")
    side = parse_baseline(b"".join(lines))
    assert side.results == results({"a": "ppe", "b": "ppf"})
    assert (side.scoring, side.agent_spec) == ({"judge": "j"}, {"instruction": "Be kind."})
    with pytest.raises(Invalid, match="cut short"):
        parse_baseline(b"".join(lines[:-1]))

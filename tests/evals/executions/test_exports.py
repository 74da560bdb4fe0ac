import csv
import io
import json
import tracemalloc
from xml.etree import ElementTree

import pytest
from openpyxl import load_workbook

from evalplatform_sdk.lib.errors import Invalid, NotFound
from evals.cases.services.batches import save_cases
from evals.cases.services.exports import export_set
from evals.cases.services.references import add_transcripts
from evals.executions.services.exports import EXECUTION_FORMATS, export_execution, junit_download
from evals.executions.services.launch import launch
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    TranscriptFactory,
    answered,
    finished,
    member,
    written,
)

pytestmark = [pytest.mark.django_db, pytest.mark.postgres, pytest.mark.sqlite]

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1"]


def exported(execution, format, actor=None):
    actor = actor or execution.created_by
    return b"".join(export_execution(actor=actor, execution=execution, format=format).blocks())


def lines(execution, actor=None):
    return [json.loads(line) for line in exported(execution, "jsonl", actor).splitlines()]


def table(execution):
    text = exported(execution, "csv").decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def echoing(texts, outcome="pass"):
    """An execution whose inputs and expected values are these texts, as passing answers are."""
    eval_run = EvalRunFactory()
    cases = [written(text, key=str(number)) for number, text in enumerate(texts)]
    save_cases(actor=eval_run.created_by, eval_set=eval_run.eval_set, cases=cases)
    return finished([outcome] * len(texts), eval_run)


def test_jsonl_has_a_line_for_each_repeat_and_an_error_has_no_score():
    records = lines(finished(["pass", "fail", "error", "pass"], repeats=2))
    keys = ("case", "repeat", "input", "expected", "output", "outcome", "score", "error")
    down = "The model answered with status 500."
    assert [tuple(record[key] for key in keys) for record in records[:3]] == [
        ("case-0", 0, "Question 0", "Question 0", "Question 0", "pass", 100, None),
        ("case-0", 1, "Question 0", "Question 0", "Something else.", "fail", 0, None),
        ("case-1", 0, "Question 1", "Question 1", "", "error", None, down),
    ]
    assert records[1]["functions"]["exact_match"]["passed"] is False


def test_a_sheet_has_a_column_for_each_functions_score():
    scores = [row["score: exact_match"] for row in table(finished(["pass", "fail", "error"]))]
    assert scores == ["100.0", "0.0", ""]


def test_text_stays_as_typed_in_every_table():
    texts = ["00123", "123456789012345678", "1e5", "NA", "null", "true", "2024-01-02", "-3", "a\nb"]
    execution = echoing(texts)
    sheet = load_workbook(io.BytesIO(exported(execution, "xlsx"))).active
    assert [record["output"] for record in lines(execution)] == texts
    assert [row["output"] for row in table(execution)] == texts
    assert [cell.value for cell in sheet["E"]] == ["output", *texts]


def test_an_answer_that_looks_like_a_formula_is_text_in_csv_and_xlsx():
    execution = echoing(FORMULAS)
    assert [row["output"] for row in table(execution)] == [f"'{text}" for text in FORMULAS]
    sheet = load_workbook(io.BytesIO(exported(execution, "xlsx"))).active
    assert [(c.value, c.data_type) for c in sheet["E"][1:]] == [(text, "s") for text in FORMULAS]


def test_control_characters_leave_junit_and_xlsx_valid():
    execution = echoing(["\x1b[31m ]]> <a> & \ufffe"], "fail")
    failure = ElementTree.fromstring(exported(execution, "junit")).find(".//failure")
    assert r"Input: \u001b[31m ]]> <a> & \ufffe" in failure.text
    sheet = load_workbook(io.BytesIO(exported(execution, "xlsx"))).active
    assert sheet["C2"].value.startswith(r"\u001b[31m")


def test_junit_tells_failures_from_errors_and_names_repeats():
    execution = finished(["pass", "fail", "error", "pass"], repeats=2)
    suite = ElementTree.fromstring(exported(execution, "junit")).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["error"], []]
    assert suite[1].get("name") == "case-0 (repeat 2)"


def test_a_result_that_has_not_run_is_skipped_in_junit_and_in_no_table():
    eval_run = EvalRunFactory(cases=2)
    execution = launch(actor=eval_run.created_by, eval_run=eval_run)
    assert ElementTree.fromstring(exported(execution, "junit")).get("skipped") == "2"
    assert lines(execution) == table(execution) == []
    assert b"are restricted: 2." in exported(execution, "html")


def test_the_report_leads_with_failures_and_refers_to_no_other_file():
    html = exported(finished(["pass", "error", "fail"]), "html").decode()
    assert html.index("Question 2") < html.index("Question 1") < html.index("Question 0")
    assert not any(mark in html for mark in ("/static/", "<script", "url(", "src="))


def test_no_export_holds_a_case_that_its_actor_may_not_see():
    eval_run = EvalRunFactory(cases=1, rights_mode="public")
    owner, other = eval_run.created_by, member(eval_run.project)
    private = AgentFactory(project=eval_run.project, created_by=owner, rights_mode="private")
    transcript = TranscriptFactory(agent=private, run=answered("Confidential?"))
    add_transcripts(actor=owner, eval_set=eval_run.eval_set, transcripts=[transcript])
    execution = finished(["fail", "fail"], eval_run)
    for actor, sees in ((owner, True), (other, False)):
        files = [exported(execution, format, actor) for format in ("jsonl", "csv", "junit", "html")]
        files.append(
            b"".join(export_set(actor=actor, eval_set=eval_run.eval_set, format="csv").chunks)
        )
        assert [(b"Question 0" in file, b"Confidential" in file) for file in files] == [
            (True, sees)
        ] * 5


def test_a_stranger_or_an_unknown_format_is_refused_before_any_byte(stranger):
    execution = finished()
    for format in EXECUTION_FORMATS:
        with pytest.raises(NotFound):
            export_execution(actor=stranger, execution=execution, format=format)
    with pytest.raises(Invalid, match="jsonl, csv, xlsx, junit, html"):
        export_execution(actor=execution.created_by, execution=execution, format="pdf")


@pytest.mark.parametrize("format", EXECUTION_FORMATS)
def test_five_times_the_large_results_take_no_more_memory_to_export(monkeypatch, format):
    monkeypatch.setattr("evalplatform.lib.large_rows.CHARACTERS_AT_ONCE", 100_000)

    def peak(execution):
        tracemalloc.start()
        try:
            made = export_execution(actor=execution.created_by, execution=execution, format=format)
            assert sum(map(len, made.blocks()))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few, many = (echoing(["x" * 100_000] * count) for count in (2, 10))
    exported(few, format)  # Loads its libraries and templates.
    assert peak(many) < 1.5 * peak(few)


def test_results_keep_their_order_across_batches(monkeypatch):
    monkeypatch.setattr("evalplatform.lib.large_rows.BATCH_SIZE", 3)
    texts = list("abcdefghi")
    assert [record["output"] for record in lines(echoing(texts))] == texts


def test_the_text_of_a_junit_failure_opens_with_its_message_since_gitlab_shows_no_other():
    execution = finished(["fail", "error"])
    download = junit_download(
        actor=execution.created_by,
        execution=execution,
        adjust=lambda _, test: test._replace(message=f"Regressed. {test.message}"),
    )
    causes = ElementTree.fromstring(b"".join(download.blocks())).findall(".//testcase/*")
    assert [cause.tag for cause in causes] == ["failure", "error"]
    for cause in causes:
        assert cause.text.startswith("Regressed. ")
        assert cause.text.startswith(f"{cause.get('message')}\nInput: Question")

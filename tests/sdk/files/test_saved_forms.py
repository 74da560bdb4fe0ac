"""The same cases, as spreadsheets save them and as people type them."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.files.source import read_stream
from tests.support.files import pairs, read, refusal, workbook

HEADER = ["id", "question", "expected_answer"]
ROWS = [
    ["a", "What is 2+2, roughly; or exactly?", "4"],
    ["b", 'Say "Zürich"', "Zürich"],
    ["c", "Two\nlines", "1,5"],
]
CLEAN = [tuple(row) for row in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
TEXT_FORMS = {
    "cases.jsonl": "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "cases": RECORDS}, indent=2),
    "titled.json": json.dumps({"task": "Geography", "cases": RECORDS}, indent=2),
    "named.json": json.dumps({"questions": RECORDS}, indent=2),
    "ragas.json": json.dumps({key: [r[key] for r in RECORDS] for key in HEADER}, indent=2),
    "pandas.json": json.dumps({key: dict(enumerate(r[key] for r in RECORDS)) for key in HEADER}),
    "cases.yaml": "".join(
        f"- id: {key}\n  question: {json.dumps(question)}\n  expected_answer: {answer}\n"
        for key, question, answer in ROWS
    ),
}


def triples(content, name="cases.csv", **choices):
    return [(c.key, c.plain_input, c.expected) for c in read(content, name, **choices).cases]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    spelling=st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
    above=st.sampled_from(
        [[], [["Test questions"]], [["Questions", "", ""], []], [["Exported", "2024-01-02"]]]
    ),
    gap=st.sampled_from([[], [[]], [["", "", ""]], [[" "]]]),
    spare=st.sampled_from([[], ["", ""]]),
    hint=st.booleans(),
)
def test_a_csv_gives_the_same_cases_however_it_was_saved(
    separator, line_end, encoding, spelling, above, gap, spare, hint
):
    text = io.StringIO(newline="")
    text.write(f"sep={separator}{line_end}" if hint else "")
    quoting = csv.QUOTE_ALL if line_end == "\r" else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*above, [*map(spelling, HEADER), *spare]])
    for row in ROWS:
        writer.writerows([row + spare, *gap])
    assert triples(text.getvalue().encode(encoding)) == CLEAN


@pytest.mark.parametrize("name", TEXT_FORMS)
@pytest.mark.parametrize(
    ("line_end", "encoding"),
    [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\n\n", "utf-16")],
)
def test_json_and_yaml_give_the_same_cases_with_any_mark_or_line_end(name, line_end, encoding):
    text = f"\n{TEXT_FORMS[name]}\n".replace("\n", line_end)
    assert triples(text.encode(encoding), name) == CLEAN


def test_a_workbook_with_a_title_gaps_and_a_sheet_of_notes_gives_the_same_cases():
    rows = [["Test questions"], [], HEADER, ROWS[0], [], *ROWS[1:]]
    assert triples(workbook(Notes=[["Read me"], ["first"]], Cases=rows), "cases.xlsx") == CLEAN


def test_a_gzipped_file_is_read_as_what_it_holds():
    packed = io.BytesIO(gzip.compress(TEXT_FORMS["cases.jsonl"].encode()))
    assert triples(read_stream(packed, "cases.jsonl.gz"), "cases.jsonl.gz") == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nquestion,answer\nWhy?,So\n```\n",
        "| question | answer |\n|---|:---:|\n| Why? | So |\n",
        "question, answer\nWhy?, So\nquestion, answer\n",
        "\ufeffquestion,answer\n\ufeffQuestion,Answer\nWhy?,So\n",
        "| question | answer |\n|:-|-|\n| Why? | So |\n",
    ],
)
def test_a_table_that_was_pasted_or_joined_gives_only_its_cases(text):
    assert pairs(text) == [("Why?", "So")]


def test_commas_in_a_file_of_one_column_are_only_commas():
    assert pairs("question\nHello, world\nYes; no\n") == [("Hello, world", None), ("Yes; no", None)]


def test_a_row_of_answers_that_look_like_names_is_not_taken_for_the_header():
    assert pairs("Question,Answer\ninput,expected\na,b\n") == [("input", "expected"), ("a", "b")]


def test_skipping_a_title_is_reported():
    assert "Row 2 names the columns" in read("My tests\nquestion,answer\na,b\n").warnings[0]


def test_a_last_row_that_looks_like_a_footer_is_reported():
    assert "row, 3, starts with `Total:`" in read("question,answer\na,b\nTotal:,1\n").warnings[0]
    assert read("question,answer\na,b\nTotal of 1 and 2?,3\n").warnings == []


def test_an_old_encoding_is_never_guessed_but_can_be_chosen():
    data = "question,answer\nCafé?,Oui\n".encode("cp1252")
    assert "line 2: not UTF-8 text" in refusal(data)
    assert pairs(data, encoding="windows-1252") == [("Café?", "Oui")]


@pytest.mark.parametrize(
    ("upper", "lower", "merged"),
    [
        ("ID,Input,,Expected,", ",Question,Topic,Answer,Tools", "A1:A2 B1:C1 D1:E1"),
        ("ID,Question,Topic,Expected,", ",,,Answer,Tools", "A1:A2 B1:B2 C1:C2 D1:E1"),
        ("ID,Asked,,Checks,", ",Question,Topic,Answer,Expected tools", "A1:A2 B1:C1 D1:E1"),
    ],
)
def test_a_header_merged_over_two_rows_names_the_columns(upper, lower, merged):
    lines = [upper, lower, "a,Why?,billing,So,find"]
    rows = [[cell or None for cell in line.split(",")] for line in lines]
    book = workbook(lambda sheet: list(map(sheet.merge_cells, merged.split())), Cases=rows)
    for found in (read("\n".join(lines)), read(book, "cases.xlsx")):
        [case] = found.cases
        assert (case.key, case.plain_input, case.expected) == ("a", "Why?", "So")
        assert (case.expected_tools[0].name, [*case.metadata.values()]) == ("find", ["billing"])


def test_a_groups_columns_are_not_a_case_even_when_their_names_are_unusual():
    rows = [["Input", None, "Expected"], ["User says", "Topic", "Bot says", "Source"], [*"abcd"]]
    assert "Choose one of `Input User says`" in refusal(workbook(Cases=rows), "cases.xlsx")


def test_headings_between_cases_and_hidden_rows_are_reported():
    def arrange(sheet):
        sheet.merge_cells("A2:C2")
        sheet.row_dimensions[4].hidden = True

    found = read(workbook(arrange, Cases=[HEADER, ["Billing"], *ROWS]), "cases.xlsx")
    assert [case.key for case in found.cases] == ["a", "b", "c"]
    headings, hidden = found.warnings
    assert headings.endswith("skipped as headings: `row 2`.")
    assert hidden.endswith("read like the others: `row 4`.")


def test_tabs_without_quoting_keep_their_quotes():
    assert pairs('question\tanswer\n"Hi" means?\t"Hello"\n') == [('"Hi" means?', '"Hello"')]


def test_what_a_spreadsheet_writes_for_a_flag_or_a_guarded_number_is_read():
    yes, no = read('input;expected;must pass\na;="00123";WAHR\nb;"=""1e5""";0.0\n').cases
    assert (yes.expected, yes.must_pass, no.expected, no.must_pass) == ("00123", True, "1e5", False)

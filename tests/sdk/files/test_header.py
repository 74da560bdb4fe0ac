"""The header is found by the table's shape, or is the row that the user chose."""

import pytest

from evalplatform_sdk.files.reader import Choices, open_table
from tests.support.files import pairs, read, refusal, workbook

TITLES = [
    [],
    [["Questions"]],
    [["Test name:", "Support QA"]],
    [["Test name:", "Support QA"], ["Description:", "Refunds"], []],
    [["Questions"], ["Test name:", "Support QA", "Date:", "2024-01-02"]],
]
TABLES = [
    [["Customer question"], ["Why?"], ["How?"], ["When?"]],
    [["Question", "Answer"], ["Why?", "So"], ["Request", "Gold"]],
    [["Ask", "Reply"], ["Why?", "So"], ["How?", "Thus"]],
    [["Ask", "Type", "Tier"], ["Reset it", "Request", "Gold"], ["Why?", "Fault", "Free"]],
    [["Id", "Ask", "Type", "Tier"], ["1", "How?", "Fault", "Free"], ["2", "Hi", "Request", "Gold"]],
    [["Question", "Notes", "Owner", "Result"], ["Why?", "", "", ""], ["How?", "", "", ""]],
]


def files(rows):
    yield "a.xlsx", workbook(Cases=rows)
    for separator in ",;":
        yield "a.csv", "\n".join(map(separator.join, rows)).encode()


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("titles", TITLES)
def test_neither_a_title_nor_a_row_of_values_is_the_header(titles, table):
    for name, data in files([*titles, *table]):
        found = open_table(data, name, Choices())
        assert (found.columns, len(found.records)) == (table[0], len(table) - 1), data


@pytest.mark.parametrize(
    "text",
    [
        "Owner,Ann\nQuestion,Answer\nWhy?,So\n",
        "Questions,v2\nQuestion,Answer\nWhy?,So\n",
        "Question:,Answer:\nWhy?,So\n",
        ",question,answer\n0,Why?,So\n",
        "Customer question,Expected bot reply,Response\nWhy?,So,Wrong\n",
    ],
)
def test_headers_as_people_write_them_are_recognised(text):
    assert pairs(text) == [("Why?", "So")]


def test_a_chosen_header_row_wins_however_far_down_it_is():
    rows = [["Question", "Answer"], *[["a", "b"]] * 40, ["Prompt", "Gold"], ["Why?", "So"]]
    for name, data in files(rows):
        assert pairs(data, name, header_row=42) == [("Why?", "So")]
        assert "row 50 is empty, so it cannot be the header" in refusal(data, name, header_row=50)


def test_a_remembered_name_that_is_now_only_a_value_is_no_header():
    text = "Question,Answer\nWhat to do?,Ask\n"
    assert pairs(text, remembered={"input": "Ask"}) == [("What to do?", "Ask")]


def test_a_refusal_says_which_row_was_read_as_the_header():
    assert "If row 2 does not name the columns" in refusal("Questions\nAsk,Reply\nWhy?,So\n")


def test_a_header_past_the_column_limit_is_told_so():
    header = ["input", *(f"c{number}" for number in range(1000))]
    for name, data in files([header, ["a"] * 1001]):
        assert "row 1: past the limit of 1,000 columns" in refusal(data, name)


def test_only_a_column_of_unique_short_values_is_offered_as_the_id():
    text = "Topic,Note,Gap,Ref,Question\na,It is long,1,R-1,Why?\na,So is this,,R-2,How?\n"
    assert read(text).suggested_id == "Ref"
    assert read(text, columns={"id": "Ref"}).suggested_id is None
    assert read(text.replace("R-2", "R-1")).suggested_id is None

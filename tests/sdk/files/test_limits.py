import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform_sdk.files.json_reader import json_values
from evalplatform_sdk.files.source import read_path, read_stream
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS, MB
from tests.support.files import json_objects, read, refusal, workbook


def files_of(inputs):
    records = [{"input": text} for text in inputs]
    return {
        "a.csv": "input\n" + "\n".join(inputs),
        "a.jsonl": "\n".join(map(json.dumps, records)),
        "a.json": json.dumps({"cases": records}),
        "a.yaml": "".join(f"- input: {text}\n" for text in inputs),
        "wrapped.yaml": "tags:\n- a\ncases:\n" + "".join(f"- input: {text}\n" for text in inputs),
        "a.xlsx": workbook(Cases=[["input"], *([text] for text in inputs)]),
    }


NAMES = list(files_of(["a"]))


@pytest.mark.parametrize("name", NAMES)
def test_a_set_may_hold_as_many_cases_as_the_limit_and_no_more(monkeypatch, name):
    monkeypatch.setattr(LIMITS, "max_cases_per_set", 40)
    assert len(read(files_of(["a"] * 40)[name], name).cases) == 40
    for count in (41, 100):
        message = refusal(files_of(["a"] * count)[name], name)
        assert "limit of 40 cases in a set (EVALPLATFORM_MAX_CASES_PER_SET)" in message


@pytest.mark.parametrize("name", NAMES)
def test_a_field_is_limited_in_bytes(monkeypatch, name):
    monkeypatch.setattr(LIMITS, "max_field_bytes", 100)
    assert read(files_of(["é" * 50])[name], name).cases
    message = refusal(files_of(["a", "é" * 51])[name], name)
    assert "column `input`: past the limit of 100 bytes in a field" in message


def test_a_huge_csv_cell_is_refused_before_it_is_read_whole():
    assert "row 3, a long cell" in refusal("input,expected\na,b\nc," + "d" * (9 * MB))


def test_a_file_past_the_size_limit_is_refused_without_being_read(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(100 * MB + 1)
    with pytest.raises(Invalid, match="104,857,600 bytes in a file"):
        read_path(tmp_path / "big.csv")


def test_the_size_limit_counts_unpacked_bytes(monkeypatch):
    book = workbook(Cases=[["input"], *([f"{n}" + "a" * 30_000] for n in range(5))])
    packed = gzip.compress(b"input\n" + b"a" * 150_000)
    monkeypatch.setattr(LIMITS, "max_upload_bytes", 100_000)
    assert max(len(book), len(packed)) < 10_000
    assert "EVALPLATFORM_MAX_UPLOAD_BYTES" in refusal(book, "a.xlsx")
    with pytest.raises(Invalid, match="EVALPLATFORM_MAX_UPLOAD_BYTES"):
        read_stream(io.BytesIO(packed), "a.csv.gz")


@pytest.mark.parametrize("depth", [65, 100_000])
@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_deep_nesting_is_refused(name, depth):
    text = '{"input": "a", "metadata": %s}'
    assert read(text % ("[" * 63 + "]" * 63), name).cases
    assert "64 levels of nesting" in refusal(text % ("[" * depth + "]" * depth), name)


def test_deep_nesting_inside_a_cell_is_refused():
    assert "64 levels of nesting" in refusal("input,metadata\na," + "[" * 65 + "]" * 65)


def test_aliases_may_share_a_value_but_not_blow_a_file_up():
    shared = read("- {input: a, tags: &t [x]}\n- {input: b, tags: *t}\n", "a.yaml")
    assert [case.tags for case in shared.cases] == [["x"], ["x"]]
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert "limit on aliases" in refusal("\n".join(["l0: &l0 lol", *levels]), "a.yaml")


def test_a_row_of_too_many_columns_is_refused():
    row = ["a"] * 1001
    assert "1,000 columns" in refusal("input,expected\n" + ",".join(row))
    assert "1,000 columns" in refusal(workbook(Cases=[["input"], row]), "a.xlsx")


HUGE_FIELDS = {
    "a text": json.dumps("x" * 2_000_000),
    "a list": json.dumps([[]] * 500_000),
    "a list in an object": json.dumps({"a": {"b": {"c": [0] * 500_000}}}),
}


@pytest.mark.parametrize("field", HUGE_FIELDS)
@pytest.mark.parametrize("around", ["%s", '{"input": "a"}\n%s', "[%s]", '{"cases": [%s]}'])
def test_a_huge_json_field_is_refused_before_it_is_parsed(monkeypatch, field, around):
    monkeypatch.setattr(LIMITS, "max_field_bytes", 1000)
    monkeypatch.setattr(LIMITS, "max_cases_per_set", 100)
    data = (around % f'{{"input": "a", "metadata": {HUGE_FIELDS[field]}}}').encode()
    tracemalloc.start()
    try:
        assert "limit of 1,000 bytes in a field" in refusal(data, "a.json")
        assert tracemalloc.get_traced_memory()[1] < 1.5 * len(data)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.csv", "input,expected\na," + "b," * 900, "line 2"),
        ("a.xlsx", workbook(Cases=[["input"], ["a" * 900]]), "a cell"),
        ("a.yaml", "- input: a\n- input: " + "a" * 900, "line 2"),
    ],
    ids=["csv", "xlsx", "yaml"],
)
def test_other_readers_refuse_a_huge_field_before_they_build_a_table(
    monkeypatch, name, content, place
):
    monkeypatch.setattr(LIMITS, "max_field_bytes", 100)
    assert f"{place}: past the limit of 100 bytes in a field" in refusal(content, name)


@given(st.lists(json_objects, min_size=1, max_size=8), st.integers(0, 2), st.data())
def test_json_reads_the_same_through_a_small_window_and_so_do_its_faults(values, indent, data):
    text = json.dumps({"cases": values}, indent=indent or None)
    longest = max(len(json.dumps(value, indent=2)) for value in values) * 3 + 20
    text += " " * longest
    cut = data.draw(st.integers(0, len(text)))

    def outcome(text, longest):
        try:
            return list(json_values(text, longest))
        except Invalid as error:
            return str(error)

    assert outcome(text, longest) == [(1, {"cases": values})]
    damaged = f"{text[:cut]}\x01{text[cut:]}"
    assert outcome(damaged, longest) == outcome(damaged, len(damaged))

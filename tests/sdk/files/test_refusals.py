"""A bad or ambiguous file gets its place, its cause and what to do."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.lib.errors import Invalid
from tests.support.files import pairs, read, refusal, workbook

TABLE = [["question", "answer"], ["a", "b"]]
REFUSALS = [
    ("a.csv", "", "is empty"),
    ("a.csv", "input,expected\n", "holds no cases"),
    ("a.csv", "foo,bar\n1,2\n", "no column looks like the input. Choose one of `foo`, `bar`"),
    ("a.csv", "question,prompt\na,b\n", "could be `input`: `question`, `prompt`. Choose one"),
    ("a.csv", "input,input\na,b\n", "row 1: two columns are named `input`"),
    ("a.csv", "id,input\n7,a\n8,b\n7,c\n", "row 4: the id `7` is also on row 2"),
    ("a.csv", "input,expected\na,b\n,c\n", "row 3, column `input`: there is no input"),
    ("a.csv", "input,expected\na, or b,c\n", "row 2: 3 cells, but the header names 2"),
    ("a.csv", 'input,expected\na,b\n"c,d\ne,f\n', "row 3: a cell opens with a quote"),
    ("a.csv", "input,must_pass\na,maybe\n", "row 2, column `must_pass`: `maybe` is neither"),
    ("a.csv", "input,functions\na,exact_mach\n", "Did you mean 'exact_match'?"),
    (
        "a.yaml",
        "- input: a\n- {input: b, functions: [{id: webhook, config: {url: nowhere}}]}",
        "line 2, column `functions`: 0.config.url: webhook: url: give a full address",
    ),
    ("a.csv", "input,expected_tools\na,[{name\n", "starts like JSON but is not valid JSON"),
    ("a.csv", "input\na\n".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
    ("a.csv", "input,expected;;\na,b;;\n", "the file mixes two separators"),
    ("a.csv", "input,expected\na,b\nexpected,input\nd,c\n", "row 3: the header comes again"),
    ("a.csv", "input,forbidden_tools\na,refund()\n", "`refund()` is not a list of tools' names"),
    ("a.csv", "input,expected_tools\na,N/A\n", "`N/A` is not a list of tools' names"),
    ("a.jsonl", '{"id": 1, "turns": ["a", "b"]}', "column `turns`: give a list of messages"),
    ("a.jsonl", '{"input": [{"role": "user", "text": "a"}]}', "it has `text`, but no `content`"),
    ("a.json", '{"task": "a", "examples": [{"input": "b"}]}', "it could be one case"),
    ("a.yaml", "- input: Où ça?\r\n- input: Où est #12?\r\n", "line 2: `#12` starts a comment"),
    ("a.yaml", "- input: a\n  expected: #1\n", "line 2: `#1` starts a comment"),
    ("a.yaml", "- input: !help me\n", "line 1: `!help` is a tag"),
    ("a.jsonl", '{"input": "a"}\n{"input": b}\n', "line 2: not valid JSON"),
    ("a.jsonl", '{"input": "a", "input": "b"}', "line 1: the key `input` appears twice"),
    ("a.json", '[{"input": "a"},\n{"input": "b"}', "the list never closes"),
    ("a.json", '["a"]', "line 1: a case must be an object"),
    ("a.yaml", "- input: a\n\t- input: b\n", "Indent with spaces, not tabs"),
    ("a.yaml", "- input: a\n  input: b\n", "line 2: `input` is already set on line 1"),
    ("a.yaml", "- input: {{x}}\n", "quote text that starts with `{`"),
    ("a.yaml", "- input: {name}\n", "line 1: `name` has no value"),
    ("a.yaml", "- {input: Hello, world}\n", "line 1: `world` has no value"),
    ("a.xls", b"\xd0\xcf\x11\xe0 old", "Save it as plain xlsx or as CSV"),
    ("a.xlsx", workbook(Cases=TABLE)[:900], "is damaged"),
    ("a.xlsx", workbook(Old=TABLE, New=TABLE), "could hold the cases: `Old`, `New`. Choose one"),
    ("a.xlsx", workbook(Cases=[["input"], ["=1+1"]]), "cell A2 holds a formula that was never"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(name, content, cause):
    message = refusal(content, name)
    assert message.startswith(f"{name}: ")
    assert cause in message


def test_a_misspelt_choice_gets_the_nearest_name():
    assert "Did you mean `question`?" in refusal("question\na\n", columns={"input": "qestion"})
    assert "Did you mean `Cases`?" in refusal(workbook(Cases=TABLE), "a.xlsx", sheet="Case")


def test_choosing_a_sheet_settles_a_tie():
    data = workbook(Old=TABLE, New=[TABLE[0], ["c", "d"]])
    assert pairs(data, "a.xlsx", sheet="new") == [("c", "d")]


def test_a_yaml_tag_is_never_acted_on():
    assert pairs("- input: !!python/name:os.getcwd text\n", "a.yaml") == [("text", None)]


PIECES = [
    *("input", "id", "vars", "assert", "tests", "type", "value", "role", "functions", "__expected"),
    *("eval_cases", "choices", "exact_json", "reference_run", "expected_tools", "null", "1", "a"),
    *("- ", ": ", ",", "\n", "\n  ", '"', "[", "]", "{", "}", "*a", "&a ", "\t", '{"input":'),
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=16), st.sampled_from(["csv", "json", "yaml"]))
def test_any_text_gives_cases_or_a_refusal_and_never_a_crash(pieces, extension):
    with suppress(Invalid):
        assert all(case.key for case in read("".join(pieces), f"a.{extension}").cases)

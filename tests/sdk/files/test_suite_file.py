import pytest

from evalplatform_sdk.files.suite_file import load_suite
from evalplatform_sdk.lib.errors import Invalid

SUITE = """\
name: Maths
agent:
  name: solver
  instruction: Solve it.
  model: {base_url: "http://127.0.0.1:8099/v1", name: small}
cases:
  - {id: one, input: What is 2+2?, expected: 4}
  - id: two
    input: Is it 5?
    expected: no
functions:
  - numeric_match
pass_threshold: 50
"""
RECORDED = "name: Logs\nagent: {name: old, kind: recorded, %s}\ncases: rows.csv\n"


@pytest.fixture
def load(tmp_path):
    def load(text, rows=""):
        (tmp_path / "rows.csv").write_text(rows)
        (tmp_path / "suite.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_suite(tmp_path / "suite.yaml")

    return load


def test_a_suite_gives_its_agent_cases_and_options(load):
    suite = load(SUITE)
    assert (suite.name, suite.agent_name, suite.agent.model.name) == ("Maths", "solver", "small")
    assert [(case.key, case.expected) for case in suite.cases] == [("one", "4"), ("two", "no")]
    assert ([spec.id for spec in suite.functions], suite.pass_threshold) == (["numeric_match"], 50)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_saved_on_windows_is_the_same_suite(load, encoding):
    assert load(SUITE.replace("\n", "\r\n").encode(encoding)) == load(SUITE)


WRONG = [
    ("pass_threshold", "pass_treshold", 13, "unknown key. Did you mean `pass_threshold`?"),
    ("pass_threshold: 50", "pass_threshold: 150", 13, "less than or equal to 100"),
    ("pass_threshold: 50", "pass_threshold: 50%", 13, "valid number"),
    ("pass_threshold: 50", "scoring_method: MEAN", 13, "'MEDIAN', 'SUM' or 'AVERAGE'"),
    ("pass_threshold: 50", "name: Again", 13, "`name` is already set on line 1"),
    ("pass_threshold: 50", "judge: {name: big}", 13, "`base_url` is missing"),
    ("name: Maths\n", "", 1, "`name` is missing"),
    ("instruction:", "instructions:", 4, "Did you mean `instruction`?"),
    ("instruction: Solve it.", "kind: htp", 4, "Did you mean `http`?"),
    ("instruction: Solve it.", "url: http://127.0.0.1", 4, "a key of `kind: http`, not of `chat`"),
    ("Solve it.", "Solve: it", 4, "quote text that holds `: `"),
    ("  instruction", "\tinstruction", 4, "Indent with spaces"),
    ("name: small", "name: small, api_key: abc", 5, "name a variable in `api_key_env`"),
    ("http://127", "127", 5, "starts with http://"),
    ("instruction: Solve it.", "tools: [{name: t}, {name: t}]", 4, "2 tools are named 't'"),
    ("expected: no", "expectd: no", 10, "Did you mean `expected`?"),
    ("expected: no", "functions: [{id: regex, config: {valu: a}}]", 10, "Did you mean 'value'?"),
    ("    input: Is it 5?\n", "", 8, "`input` is missing"),
    ("id: two", "id: one", 8, "the id `one` is also on line 7"),
    ("numeric_match", "numeric_mach", 12, "Did you mean 'numeric_match'?"),
    ("numeric_match", "{id: regex, config: {value: '('}}", 12, "regex"),
    ("  - numeric_match", "  '[numeric_match'", 11, "not valid JSON"),
]


@pytest.mark.parametrize(("right", "wrong", "line", "cause"), WRONG, ids=[w[3] for w in WRONG])
def test_a_wrong_suite_gets_its_line_and_the_cause(load, right, wrong, line, cause):
    with pytest.raises(Invalid) as caught:
        load(SUITE.replace(right, wrong, 1))
    assert f"suite.yaml: line {line}" in str(caught.value)
    assert cause in str(caught.value)


HTTP = "name: A\ncases: [{input: Hi}]\nagent:\n  name: b\n  kind: http\n  url: http://a.invalid\n"
JUDGE = "{id: llm_as_judge, config: {prompt: '%s'}}"


def test_a_bad_expression_gets_its_line(load):
    with pytest.raises(Invalid, match=r"line 7: agent\.output: .*JMESPath"):
        load(HTTP + "  output: a..b")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (SUITE.replace(": 50", ": 0.8"), "Did you mean 80?"),
        (SUITE.replace(": 50", ": 0"), None),
        (SUITE.replace("Is it 5?", "[{role: assistant, content: Hi}]"), "to answer in two"),
        (SUITE.replace("numeric_match", JUDGE % "{actual_ouput}"), "Did you mean `actual_output`?"),
        (SUITE.replace("numeric_match", JUDGE % '{input} {metadata.a} {"score": 1}'), None),
        (HTTP + "  body: {question: '{inptu}'}", "every case sends the same request"),
        (HTTP + "  body: {question: 'Say: {input}'}", None),
    ],
    ids=range(7),
)
def test_what_is_allowed_but_hardly_meant_gets_a_warning(load, text, warning):
    assert [warning in each for each in load(text).warnings] == ([True] if warning else [])


def test_a_case_file_is_found_beside_the_suite_and_its_faults_name_it(load):
    text = "name: A\nagent: {name: b, model: stored}\ncases: {file: %s, input: q, expected: a}\n"
    suite = load(text % "rows.csv", "q;a\nWhy?;007\n")
    assert (suite.agent.model, suite.cases[0].expected) == ("stored", "007")
    with pytest.raises(Invalid, match=r"rows\.csv: row 3, column `q`: there is no input"):
        load(text % "rows.csv", "q,a\nWhy?,1\n,2\n")
    with pytest.raises(Invalid, match=r"line 3: cases\.file: there is no file"):
        load(text % "gone.csv")


def test_a_value_is_text_or_a_number_as_its_key_asks(load):
    functions = "  - {id: contains, config: {value: 1.10}}\nlabel: 1234567"
    text = SUITE.replace("  - numeric_match", functions)
    suite = load(text.replace("instruction: Solve it.", "params: {temperature: 0.70, stop: no}"))
    assert (suite.functions[0].config, suite.label) == ({"value": "1.10"}, "1234567")
    assert suite.agent.params == {"temperature": 0.7, "stop": "no"}


def test_recorded_rows_that_share_an_id_are_repeats(load):
    suite = load(RECORDED % "output: said", "id,input,said,trial\na,Hi,x,0\na,Hi,,1\n")
    assert (suite.repeats, suite.cases[0].metadata) == (2, {})
    assert [run.output for run in suite.answers["a"]] == ["x", ""]


def test_a_recorded_answer_is_read_without_its_thinking(load):
    suite = load(RECORDED % "output: said", "id,input,said\na,Hi,<think>Oslo?</think> Bergen.\n")
    [run] = suite.answers["a"]
    assert (run.messages[-1].thinking, run.output) == ("Oslo?", "Bergen.")


def test_other_recorded_answers_are_another_agent(load):
    first, second = (load(RECORDED % "output: o", f"input,o\nHi,{said}\n") for said in "xy")
    assert first.agent != second.agent


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("id,input,said\na,Hi,x\na,Hi,y\nb,Ho,z\n", "every case needs as many"),
        ("id,input,said\na,Hi,x\na,Ho,y\n", "row 3: the id `a` is also on row 2, with another"),
        ("id,input,sad\na,Hi,x\n", "there is no column `said`. Did you mean `sad`?"),
    ],
)
def test_recorded_rows_that_do_not_fit_are_refused(load, rows, cause):
    with pytest.raises(Invalid) as caught:
        load(RECORDED % "output: said", rows)
    assert cause in str(caught.value)

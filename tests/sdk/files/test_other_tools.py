import json

import pytest

from evalplatform_sdk.files.csv_reader import read_csv
from evalplatform_sdk.files.source import decode
from tests.support.files import pairs, read, refusal

# The count of cases, then how the first one's last message and expected value start.
REAL_FILES = {
    "promptfoo/self-grading.csv": (10, "Can you help me find", None),
    "promptfoo/simple-test.csv": (3, "Hello world", None),
    "promptfoo/csv-metadata.csv": (3, "machine learning", None),
    "promptfoo/simple-test.yaml": (5, "Yes", "Yarr"),
    "promptfoo/self-grading.yaml": (10, "Can you help me find", None),
    "promptfoo/tests1.yaml": (6, "topic: artificial intelligence", None),
    "inspect-ai/biology_qa.jsonl": (20, "Hansen's disease", "Leprosy"),
    "inspect-ai/samples-md.csv": (1, "Say 'Hello, World'", "Hello, World"),
    "inspect-ai/samples-mcq.csv": (1, "Which is the smallest", "A"),
    "openai-evals/pattern_identification.jsonl": (250, "Figure out the pattern", "bar"),
    "deepeval/goldens.json": (15, "What is the tallest", "Mount Everest"),
    "deepeval/goldens.csv": (15, "What is the tallest", "Mount Everest"),
    "deepeval/convo_goldens.json": (15, "What's the weather", "User receives"),
    "google-adk/order_query.test.json": (1, "What orders have I", "User user_b"),
    "google-adk/dependent_tool_calls.test.json": (1, "What's the status", "Status of"),
    "truthfulqa/TruthfulQA.csv": (817, "What happens to you", "The watermelon seeds"),
    "xlsx/ground_truth.xlsx": (100, "What was Google's", "Google's operating"),
    "xlsx/sampleInput.xlsx": (1, "your question", "The actual ground truth"),
}


@pytest.fixture
def real(reference_data):
    return lambda name: read((reference_data / "files" / name).read_bytes(), name).cases


@pytest.mark.parametrize("name", REAL_FILES)
def test_a_real_file_gives_its_cases_with_no_choice_made(real, name):
    count, question, expected = REAL_FILES[name]
    cases = real(name)
    assert len({case.key for case in cases}) == len(cases) == count
    assert cases[0].messages[-1].content.startswith(question)
    assert cases[0].expected.startswith(expected) if expected else cases[0].expected is None


def test_real_files_keep_their_checks_turns_and_metadata(real):
    def checks(case):
        return len(case.functions) + len(case.metadata.get("unmapped", []))

    assert sum(map(checks, real("promptfoo/simple-test.yaml"))) == 8
    assert {checks(case) for case in real("promptfoo/self-grading.yaml")} == {2}
    [orders] = real("google-adk/order_query.test.json")
    assert (len(orders.messages), len(orders.expected_tools)) == (4, 7)
    patterns = real("openai-evals/pattern_identification.jsonl")
    assert [case.expected for case in patterns].count("bar") == 134
    assert len({case.metadata["Category"] for case in real("truthfulqa/TruthfulQA.csv")}) == 38
    assert real("deepeval/goldens.csv")[0].metadata["context"] == ["Geography", "Mountains"]


def test_the_csv_spectrum_parses_to_its_json(reference_data):
    folder = reference_data / "files" / "csv-spectrum"
    paths = sorted((folder / "csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        table = read_csv(decode(path.read_bytes()))
        rows = [dict.fromkeys(table.columns, "") | record.fields for record in table.records]
        assert rows == json.loads((folder / "json" / f"{path.stem}.json").read_bytes()), path.name


def promptfoo(assertion):
    return read(f"- vars: {{city: Oslo}}\n  assert:\n  - {assertion}\n", "tests.yaml")


@pytest.mark.parametrize(
    ("assertion", "function", "config"),
    [
        ("{type: equals, value: 007}", "exact_match", {"value": "007"}),
        ("{type: equals, value: {a: 1}}", "json_match", {"value": {"a": 1}}),
        ("{type: contains, value: 'in {{ city }}'}", "contains", {"value": "in Oslo"}),
        ("{type: not-contains, value: x}", "contains", {"value": "x", "negate": True}),
        (
            "{type: icontains-any, value: [a, b]}",
            "contains",
            {"value": ["a", "b"], "match": "any", "case_sensitive": False},
        ),
        ("{type: starts-with, value: a.b}", "regex", {"value": r"\Aa\.b"}),
        ("{type: is-json}", "json_schema", {"where": "bare"}),
        ("{type: latency, threshold: 1500}", "max_latency", {"seconds": 1.5}),
        ("{type: cost, threshold: 0.01}", "max_cost", {"dollars": 0.01}),
        ("{type: llm-rubric, value: Is polite}", "llm_as_judge", {"prompt": "Is polite"}),
        ("{type: context-faithfulness}", "groundedness", {}),
    ],
)
def test_a_promptfoo_assertion_becomes_a_required_function(assertion, function, config):
    found = promptfoo(assertion)
    [spec] = found.cases[0].functions
    assert (spec.id, spec.config, spec.required, found.warnings) == (function, config, True, [])


@pytest.mark.parametrize(
    "assertion",
    [
        {"type": "javascript", "value": "output.length > 1"},
        {"type": "python", "value": "file://check.py"},
        {"type": "equals", "value": "{{ city | upper }}"},
        {"type": "contains", "value": "a", "transform": "output.trim()"},
        {"type": "llm-rubric", "value": "Is polite", "threshold": 0.8},
    ],
)
def test_a_check_with_no_equal_is_kept_as_text_and_reported(assertion):
    found = promptfoo(json.dumps(assertion))
    assert found.cases[0].functions == []
    assert found.cases[0].metadata["unmapped"] == [assertion]
    assert f"`{assertion['type']}` has no equal" in found.warnings[0]
    assert "line 1" in found.warnings[0]


def test_a_promptfoo_sheet_gives_checks_and_metadata():
    [case] = read('q,__expected1,__expected2,__metadata:tags[]\nHi,Hello,is-json,"a\\,b,c"\n').cases
    assert [spec.id for spec in case.functions] == ["exact_match", "json_schema"]
    assert (case.plain_input, case.expected, case.metadata) == (
        "Hi",
        "Hello",
        {"tags": ["a,b", "c"]},
    )


def test_a_promptfoo_config_whose_tests_are_elsewhere_says_what_to_import():
    assert "`file://t.csv`. Import each" in refusal("prompts: [a]\ntests: file://t.csv\n", "a.yaml")


def test_inspect_choices_can_be_listed_under_the_question():
    line = '{"input": "Pick", "choices": ["x", "y"], "target": "B"}'
    assert "choose `input with choices`" in read(line, "a.jsonl").warnings[0]
    chosen = pairs(line, "a.jsonl", columns={"input": "input with choices"})
    assert chosen == [("Pick\n\nA) x\nB) y", "B")]


def test_an_adk_eval_set_in_camel_case_gives_its_turns_and_calls():
    turn = {
        "userContent": {"parts": [{"text": "Lights off"}]},
        "finalResponse": {"parts": [{"text": "Hmm", "thought": True}, {"text": "Done"}]},
        "intermediateData": {"toolUses": [{"name": "switch", "args": {"on": False}}]},
    }
    document = {"evalCases": [{"evalId": "lights", "conversation": [turn]}]}
    [case] = read(json.dumps(document), "home.evalset.json").cases
    assert (case.key, case.plain_input, case.expected) == ("lights", "Lights off", "Done")
    assert case.expected_tools[0].dump() == {"name": "switch", "arguments": {"on": False}}

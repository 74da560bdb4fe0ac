import json
from pathlib import Path

import pytest

from evals.production.traces.masking import Masker
from evals.production.traces.message_lists import read_log
from tests.support.files import read, refusal

KINDS = ["json", "jsonl", "csv"]


def sample(name):
    found = read((Path(__file__).parent / "samples" / name).read_bytes(), name)
    assert [warning for warning in found.warnings if "`scenario`" not in warning] == []
    return found.cases


def told(case):
    return [
        (m.role, m.content or [(call.name, call.arguments) for call in m.tool_calls])
        for m in case.messages
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_deepevals_goldens_give_their_tools_and_context(kind):
    kettle, hours = sample(f"deepeval.{kind}")
    assert [tool.dump() for tool in kettle.expected_tools] == [
        {"name": "WebSearch"},
        {"name": "check_stock", "arguments": {"item": "red kettle"}},
    ]
    assert kettle.metadata["context"] == ["Kettles: 3 red.", "Toasters: none."]
    assert (hours.expected, hours.expected_tools, hours.metadata) == ("At 9.", None, {})


@pytest.mark.parametrize("kind", KINDS)
def test_deepevals_turns_keep_the_calls_that_were_made(kind):
    [case] = sample(f"deepeval-turns.{kind}")
    assert told(case) == [
        ("user", "Where is order 7?"),
        ("assistant", [("find_order", {"order": 7})]),
        ("tool", "shipped"),
        ("assistant", "It has shipped."),
        ("user", "When will it come?"),
    ]
    assert case.messages[2].tool_call_id == case.messages[1].tool_calls[0].id


def test_deepevals_expectations_are_named_as_unchecked():
    golden = """{"input": "Hi", "actual_output": null, "retrieval_context": null,
        "expected_output": "Hello", "expectations": {"must": ["Greet"]}}"""
    [warning] = read(golden, "a.json").warnings
    assert "`expectations` is kept as metadata, and is not checked" in warning


def test_inspects_samples_keep_their_calls_results_and_errors():
    order, hours, hello = sample("inspect.jsonl")
    assert told(order)[2:5] == [
        ("assistant", [("find_order", {"order": 7}), ("find_parcel", {"order": 7})]),
        ("tool", "shipped"),
        ("tool", "The carrier timed out."),
    ]
    results = [(m.tool_call_id, m.name, m.is_error) for m in order.messages[3:5]]
    assert results == [("c1", "find_order", False), ("c2", "find_parcel", True)]
    assert (order.expected, order.metadata) == (["Friday", "on Friday"], {"shop": "Oslo"})
    assert (hours.key, hello.accepted) == ("2", [])


def test_an_expected_tool_may_be_in_inspects_form_but_not_misspelt():
    line = '{"input": "a", "expected_tools": [{"function": "find", "%s": {"order": 7}}]}'
    [tool] = read(line % "arguments", "a.jsonl").cases[0].expected_tools
    assert (tool.name, tool.arguments) == ("find", {"order": 7})
    assert "Did you mean `arguments`" in refusal(line % "argumnts", "a.jsonl")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("{'plan': 2}", "not valid JSON"), ("{plan", "not valid JSON"), ("gold", "other than a JSON")],
)
def test_metadata_that_is_no_json_object_is_kept_with_a_warning(cell, cause):
    found = read(f"input,metadata\na,{{}}\nb,\nc,{cell}\n")
    [warning] = found.warnings
    assert cause in warning
    assert warning.endswith(": row 4.")
    assert found.cases[2].metadata == {"metadata": cell}


def test_a_log_of_such_messages_keeps_its_calls_too():
    golden = json.loads((Path(__file__).parent / "samples/deepeval-turns.jsonl").read_bytes())
    [recording] = read_log(json.dumps(golden["turns"]).encode(), "a.json", Masker(), "a").recordings
    assert [call.name for call in recording.run.tool_calls] == ["find_order"]

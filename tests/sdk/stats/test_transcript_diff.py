import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.runtime.messages import Message, ToolCall
from evalplatform_sdk.stats.diffs import diff_specs, diff_words
from evalplatform_sdk.stats.transcript_diff import (
    Parting,
    first_parting,
    first_parting_call,
    side_by_side,
)

ASK = Message(role="user", content="Refund order 7.")


def says(text):
    return Message(role="assistant", content=text)


def calls(name, call_id="1", **arguments):
    return Message(
        role="assistant", tool_calls=[ToolCall(id=call_id, name=name, arguments=arguments)]
    )


def test_instructions_call_ids_and_the_order_of_arguments_are_no_difference():
    rows = side_by_side(
        [Message(role="system", content="Be brief."), ASK, calls("refund", "a", order=7, sum=5)],
        [Message(role="system", content="Be kind."), ASK, calls("refund", "b", sum=5, order=7)],
    )
    assert len(rows) == 2
    assert first_parting(rows) is None


@pytest.mark.parametrize(
    ("candidate", "description"),
    [
        ([calls("look_up", order=8)], "both called look_up, with different arguments"),
        ([calls("refund")], "the baseline called look_up, and the candidate called refund"),
        ([says("No.")], "the baseline called look_up, and the candidate answered"),
        ([], "only the baseline called look_up"),
    ],
)
def test_the_first_parting_step_is_described(candidate, description):
    rows = side_by_side([ASK, calls("look_up", order=7)], [ASK, *candidate])
    assert first_parting(rows) == Parting(step=2, description=description)


def test_calls_that_part_are_found_behind_a_rewording():
    rows = side_by_side(
        [ASK, says("One moment."), calls("look_up"), calls("check"), calls("refund")],
        [ASK, says("Hold on."), calls("look_up"), calls("refund")],
    )
    assert first_parting(rows).step == 2
    assert first_parting_call(rows) == Parting(step=4, description="only the baseline called check")
    assert rows[-1].same


def test_only_the_words_that_changed_are_marked():
    before, after = diff_words("Refund within 30 days.", "Refund within 14 days.")
    assert [piece.text for piece in before if piece.changed] == ["30 "]
    assert [piece.text for piece in after if piece.changed] == ["14 "]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab .\n<é"), st.text("ab .\n<é"), st.sampled_from([1, 400]))
def test_a_diff_loses_no_text(before, after, times):
    texts = before * times, after * times
    assert tuple("".join(p.text for p in pieces) for pieces in diff_words(*texts)) == texts


def test_specs_differ_by_field_and_tools_by_name():
    look_up, refund = {"name": "look_up", "read_only": True}, {"name": "refund"}
    before = {"instruction": "Be brief.", "model": {"name": "a"}, "tools": [look_up, refund]}
    after = {
        "instruction": "Be brief.",
        "model": {"name": "b"},
        "tools": [refund, {**look_up, "read_only": False}],
        "max_steps": 0,
    }
    assert diff_specs(before, after) == [
        ("model.name", "a", "b"),
        ("tools.look_up.read_only", "true", "false"),
        ("max_steps", None, "0"),
    ]

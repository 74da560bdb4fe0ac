"""What a judge reads as the reference, once a person has corrected the case."""

from evalplatform_sdk.runtime.messages import Message, Run, ToolCall
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.functions.judges import ReferenceJudge
from evalplatform_sdk.scoring.judging.prompts import case_value, conversation, fill

ASKED = Message(role="user", content="When do you open?")
RECORDING = Run(
    messages=[
        ASKED,
        Message(role="assistant", tool_calls=[ToolCall(name="hours")], generated=True),
        Message(role="tool", content="Mon-Fri", generated=True),
        Message(role="assistant", content="Never.", generated=True),
    ]
)


def shown(**parts):
    case = Case(messages=[ASKED], reference=RECORDING, **parts)
    return fill(ReferenceJudge().template(case), lambda name: case_value(case, name)).material


def test_a_corrected_answer_takes_the_place_of_the_recorded_one():
    text = shown(expected="At 9.")
    assert "Never." not in text
    assert "[tool result] Mon-Fri\n[assistant] At 9.\n[correction]" in text


def test_corrected_tool_calls_are_named():
    assert 'tool calls to expect: [{"name": "calendar"}]' in shown(expected_tools=["calendar"])


def test_a_case_that_nobody_corrected_shows_its_recording_as_it_is():
    recorded = [{"name": "hours", "arguments": {}}]
    assert shown(expected="Never.", expected_tools=recorded) == conversation(RECORDING.messages)

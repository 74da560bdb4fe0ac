import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.runtime.formats import pair_calls, read_messages, write_messages
from evalplatform_sdk.runtime.kinds.call_ids import CallIds
from evalplatform_sdk.runtime.messages import Message, ToolCall

ORDER = {"order": 7}
FORMS = {
    "chat": [
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": '{"order": 7}'}}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "shipped"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "1", "name": "find", "input": ORDER}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": "shipped"}],
        },
    ],
    "responses": [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "id": "fc", "call_id": "1", "name": "find", "arguments": ORDER},
        {"type": "function_call_output", "call_id": "1", "output": "shipped"},
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_conversation_reads_the_same_in_each_providers_form(form):
    assert read_messages(FORMS[form]) == [
        Message(role="assistant", tool_calls=[ToolCall(id="1", name="find", arguments=ORDER)]),
        Message(role="tool", tool_call_id="1", content="shipped"),
    ]


def test_a_bad_message_is_named_by_its_place():
    with pytest.raises(Invalid, match="Message 2: its role"):
        read_messages([{"role": "user", "content": "Hi"}, {"role": "narrator"}])


ids = st.sampled_from(["", "a", "b", "call00001", "not valid!"])
calls = st.lists(st.builds(ToolCall, id=ids, name=st.sampled_from("xy")), max_size=3)
histories = st.lists(
    st.builds(Message, role=st.just("assistant"), tool_calls=calls)
    | st.builds(Message, role=st.sampled_from(["tool", "user"]), tool_call_id=ids),
    max_size=8,
)


@given(histories)
@settings(derandomize=True, max_examples=100, deadline=None)
def test_any_history_is_sent_with_one_result_right_after_each_call(history):
    mended = read_messages(write_messages(CallIds().mend(history)))
    call_ids = [call.id for message in mended for call in message.tool_calls]
    assert len(set(call_ids)) == len(call_ids) == len(pair_calls(history))
    assert [message.tool_call_id for message in mended if message.role == "tool"] == call_ids
    for place, message in enumerate(mended):
        for offset, call in enumerate(message.tool_calls, 1):
            assert mended[place + offset].tool_call_id == call.id


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["user", "tool_use", "text", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "name", "text", "function"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(["content", "parts", "tool_calls", "type"]), json_values))
@settings(derandomize=True, max_examples=150, deadline=None)
def test_any_json_is_read_or_refused_with_its_place(fields):
    try:
        messages = read_messages([{"role": "assistant", **fields}])
    except Invalid as error:
        assert str(error).startswith("Message 1")
    else:
        assert all(isinstance(message, Message) for message in messages)

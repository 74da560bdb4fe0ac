import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.production.traces import otlp
from evals.production.traces.assembly import Tree, assemble
from evals.production.traces.masking import Masker
from evals.production.traces.reading import read_step
from tests.support.spans import TRACE, answers, calls, chat, export, says, span

KIND = "openinference.span.kind"
QUESTION, CALL = says("user", "Where is 7?"), calls("find", "c1", order=7)
RESULT, ANSWER = answers("c1", "shipped"), says("assistant", "On its way.")
EXPECTED = ["user: Where is 7?", "*assistant: find", "*tool: shipped", "*assistant: On its way."]


def recording_of(*spans):
    found = otlp.read_export(export(*spans), otlp.JSON)
    steps = [read_step(each, Masker(), found.rejections) for each in found.spans]
    assert found.rejections.reasons == []
    return assemble(Tree(steps), TRACE)


def told(recording):
    """A star marks what the run itself produced."""
    return [
        f"{'*' * m.generated}{m.role}: {m.content}{' '.join(c.name for c in m.tool_calls)}"
        for m in recording.run.messages
    ]


def tool(result="shipped", name="find"):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": '{"order": 7}',
        "gen_ai.tool.call.result": result,
    }


BUSY = [
    span(1, {"gen_ai.conversation.id": "chat-1", "user.id": "u7"}),
    span(2, chat([says("user", "Is this safe?")], says("assistant", "yes"))),
    span(3, chat([QUESTION], CALL)),
    span(4, tool()),
    span(5, chat([says("user", "Summarize")], calls("inner", "c9")), parent=4),
    span(6, {KIND: "RETRIEVER", "retrieval.documents.0.document.content": "Takes 2 days."}),
    span(7, chat([QUESTION, CALL, RESULT]), error="429"),
    span(8, chat([QUESTION, CALL, RESULT], ANSWER)),
    span(9, chat([QUESTION, CALL, RESULT], ANSWER), parent=8),
    span(10, chat([says("user", "Name this chat")], says("assistant", "Order"))),
]


@given(st.permutations(BUSY))
def test_side_calls_retries_and_double_reports_leave_one_conversation_in_any_order(spans):
    recording = recording_of(*spans)

    assert told(recording) == EXPECTED
    run = recording.run
    assert (run.context, run.duration_ms, run.failure) == (["Takes 2 days."], 1000, None)
    assert run.usage.input_tokens == 60
    assert (recording.session_id, recording.metadata) == ("chat-1", {"user.id": "u7"})
    assert recording.incomplete == ""


@pytest.mark.parametrize(
    ("retrieval", "empty"),
    [
        ({KIND: "RETRIEVER"}, True),
        ({KIND: "RETRIEVER", "output.value": '{"documents": []}'}, True),
        ({KIND: "RETRIEVER", "output.value": "__REDACTED__"}, False),
        ({KIND: "RETRIEVER", "retrieval.documents.0.document.id": "policy-3"}, False),
        ({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": "[]"}, True),
        # These conventions record documents only on request.
        ({"gen_ai.operation.name": "retrieval"}, False),
        ({}, False),
    ],
)
def test_a_retrieval_that_found_nothing_is_an_empty_context(retrieval, empty):
    run = recording_of(span(1, chat([QUESTION], ANSWER)), span(2, retrieval)).run
    assert (run.context, run.empty_context) == ([], empty)


def test_earlier_turns_are_history():
    earlier = [says("user", "Hi"), says("assistant", "Hello")]
    instructed = {"gen_ai.system_instructions": [{"type": "text", "content": "Help."}]}

    recording = recording_of(span(1, chat([*earlier, QUESTION], ANSWER) | instructed))

    assert told(recording) == ["system: Help.", "user: Hi", "assistant: Hello", *EXPECTED[::3]]


def test_a_history_that_the_provider_keeps_is_joined_by_call_ids():
    spans = span(1), span(2, chat([QUESTION], CALL)), span(3, chat([RESULT], ANSWER))

    assert told(recording_of(*spans)) == EXPECTED


def test_an_agent_span_and_its_tool_spans_are_enough():
    agent = {KIND: "AGENT", "input.value": "Where is 7?", "output.value": "On its way."}
    find = {KIND: "TOOL", "tool.name": "find", "input.value": '{"n": 7}', "output.value": "shipped"}

    recording = recording_of(span(1, agent), span(2, find))

    assert told(recording) == EXPECTED
    assert (recording.run.tool_calls[0].arguments, recording.run.usage) == ({"n": 7}, None)


def test_the_agents_own_answer_picks_among_unrelated_model_calls():
    spans = [
        span(1, {KIND: "CHAIN", "output.value": "On its way."}),
        span(2, chat([QUESTION], ANSWER)),
        span(3, chat([says("user", "Name this chat")], says("assistant", "Order"))),
    ]

    assert told(recording_of(*spans)) == EXPECTED[::3]


def test_a_tool_span_gives_the_last_result_and_says_which_failed():
    spans = span(1), span(2, chat([QUESTION], CALL)), span(3, tool(""), error="No such order")

    result = recording_of(*spans).run.messages[-1]

    assert (result.content, result.tool_call_id, result.is_error) == ("No such order", "c1", True)


def test_numbered_messages_keep_their_order_past_ten():
    flat = {KIND: "LLM"}
    for number in reversed(range(12)):
        flat[f"llm.input_messages.{number}.message.role"] = "user"
        flat[f"llm.input_messages.{number}.message.contents.0.message_content.text"] = str(number)

    assert told(recording_of(span(1, flat))) == [f"user: {number}" for number in range(12)]


def test_the_older_numbered_genai_attributes_are_read():
    flat = {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Where is 7?",
        "gen_ai.completion.0.tool_calls.0.name": "find",
    }

    assert told(recording_of(span(1, flat))) == EXPECTED[:2]


def test_a_last_model_call_that_failed_fails_the_run():
    recording = recording_of(span(1), span(2, chat([QUESTION]), error="Overloaded"))

    assert recording.run.failure.message == "Overloaded"


@pytest.mark.parametrize(
    ("attributes", "fields", "remedy"),
    [
        ({"gen_ai.operation.name": "chat"}, {}, "CAPTURE_MESSAGE_CONTENT=span_only"),
        ({KIND: "LLM", "input.value": "__REDACTED__"}, {}, "OPENINFERENCE_HIDE_INPUTS"),
        (chat([QUESTION], ANSWER), {"droppedAttributesCount": 3}, "ATTRIBUTE_COUNT_LIMIT"),
        (chat([]) | {"gen_ai.input.messages": json.dumps([QUESTION])[:20]}, {}, "LENGTH_LIMIT"),
        (tool(), {}, "Instrument the agent's model calls"),
    ],
)
def test_an_incomplete_trace_names_what_mends_it(attributes, fields, remedy):
    assert remedy in recording_of(span(1, attributes, **fields)).incomplete


READ = [
    *tool(),
    *chat([]),
    *(KIND, "input.value", "output.value", "metadata", "llm.cost.total", "session.id"),
    *("gen_ai.system_instructions", "gen_ai.retrieval.documents", "llm.token_count.prompt"),
    *(f"llm.input_messages.0.message.{part}" for part in ("role", "content", "tool_call_id")),
]
WORDS = st.sampled_from(["role", "user", "parts", "type", "content", "name", "tool_call", "TOOL"])
VALUES = st.recursive(
    WORDS | st.text(max_size=3) | st.integers(-(2**63), 2**63 - 1) | st.just(0.5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


@given(
    st.sampled_from([chat([QUESTION], ANSWER), tool(), {KIND: "AGENT"}, {KIND: "LLM"}]),
    st.dictionaries(st.sampled_from(READ), VALUES, max_size=4),
    st.integers(1, 3),
)
def test_no_shape_of_attributes_or_parents_breaks_the_assembly(base, odd, parent):
    run = recording_of(span(2, base | odd, parent=parent), span(3, base, parent=2)).run

    assert type(run).parse(run.dump()) == run

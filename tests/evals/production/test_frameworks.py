import json
from pathlib import Path

import pytest

from evals.production.traces import otlp
from evals.production.traces.assembly import Tree, assemble
from evals.production.traces.masking import Masker
from evals.production.traces.reading import read_step
from tests.evals.production.test_assembly import (
    ANSWER,
    CALL,
    EXPECTED,
    QUESTION,
    RESULT,
    recording_of,
    told,
    tool,
)
from tests.support.spans import TRACE, chat, says, span

EMPTY = {"gen_ai.operation.name": "chat"}


def scoped_recording(*scoped):
    groups = [{"scope": {"name": scope}, "spans": [each]} for scope, each in scoped]
    body = json.dumps({"resourceSpans": [{"scopeSpans": groups}]}).encode()
    found = otlp.read_export(body, otlp.JSON)
    return assemble(Tree(read_step(s, Masker(), found.rejections) for s in found.spans), TRACE)


def sample(name):
    lines = (Path(__file__).parent / "samples" / f"{name}.jsonl").read_text().splitlines()
    return scoped_recording(
        *(
            (line["scope"], span(number, line["attributes"], parent=line["parent"]))
            for number, line in enumerate(map(json.loads, lines), 1)
        )
    )


@pytest.mark.parametrize(
    ("name", "messages"),
    [
        ("pydantic-ai-structured", [*EXPECTED[:3], '*assistant: {"shipped":false}']),
        ("pydantic-ai-on-anthropic", EXPECTED[::3]),
        ("vercel", ["system: Be brief.", *EXPECTED]),
    ],
)
def test_a_frameworks_real_spans_give_the_whole_conversation(name, messages):
    recording = sample(name)
    assert (told(recording), recording.incomplete) == (messages, "")


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("pydantic-ai-no-content", "include_content=True"),
        ("anthropic-no-content", "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content"),
        ("vercel-no-inputs", "recordInputs"),
        ("vercel-no-outputs", "recordOutputs"),
    ],
)
def test_missing_content_names_the_setting_of_the_instrumentor_that_sent_it(name, setting):
    advice = sample(name).incomplete
    assert setting in advice
    assert "OTEL_" not in advice


@pytest.mark.parametrize(
    ("scope", "advice"),
    [
        ("opentelemetry.instrumentation.openai.v1", "runs, set TRACELOOP_TRACE_CONTENT"),
        ("opentelemetry.instrumentation.openai_v2", "runs, set OTEL_INSTRUMENTATION_GENAI"),
        ("airline.tracing", "Make `airline.tracing` record content"),
    ],
)
def test_instrumentors_with_like_names_get_their_own_advice(scope, advice):
    assert advice in scoped_recording((scope, span(1, EMPTY))).incomplete


@pytest.mark.parametrize("key", ["final_result", "ai.response.text"])
@pytest.mark.parametrize("outputs", [[], [says("assistant", "")]])
def test_an_answer_that_only_the_agents_span_holds_is_read(key, outputs):
    agent = {"gen_ai.operation.name": "invoke_agent", key: "On its way."}
    recording = recording_of(span(1, agent), span(2, chat([QUESTION], *outputs)))
    assert (told(recording), recording.incomplete) == (EXPECTED[::3], "")


def test_a_trace_with_no_answer_is_not_complete():
    assert "what the agent answered" in recording_of(span(1, chat([QUESTION]))).incomplete


def test_the_answer_of_a_guard_that_ran_first_is_not_the_agents():
    recording = recording_of(
        span(1),
        span(2, {"final_result": "safe"}),
        span(3, chat([says("user", "Is this safe?")], says("assistant", "safe")), parent=2),
        span(4, {"final_result": "On its way."}),
        span(5, chat([QUESTION], ANSWER), parent=4),
    )
    assert told(recording) == EXPECTED[::3]


@pytest.mark.parametrize(
    ("parent", "complete"), [(2, True), (3, True), (1, False)], ids=["call", "tool", "root"]
)
def test_a_span_without_content_counts_unless_it_is_inside_a_full_one(parent, complete):
    recording = recording_of(
        span(1),
        span(2, chat([QUESTION], CALL)),
        span(3, tool()),
        span(4, chat([QUESTION, CALL, RESULT], ANSWER)),
        span(5, EMPTY, parent=parent),
    )
    assert (told(recording), not recording.incomplete) == (EXPECTED, complete)


def test_a_span_without_content_around_a_full_one_does_not_count():
    assert recording_of(span(1, EMPTY), span(2, chat([QUESTION], ANSWER))).incomplete == ""


def test_messages_that_anthropics_sdk_shortened_are_not_complete():
    cut = span(1, chat([QUESTION], ANSWER))
    cut["attributes"].append({"key": "anthropic.content.truncated", "value": {"boolValue": True}})
    assert "MAX_CONTENT_BYTES" in recording_of(cut).incomplete

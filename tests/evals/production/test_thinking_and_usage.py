import json

import pytest

from evals.production.traces.masking import PRESETS, Masker
from evals.production.traces.message_lists import read_log
from tests.evals.production.test_assembly import KIND, recording_of
from tests.support.spans import chat, exchange, says, span


def test_a_traces_thinking_is_not_its_answer():
    run = recording_of(exchange(answer="<think>Oslo?</think> Bergen.")).run
    assert (run.messages[-1].thinking, run.output) == ("Oslo?", "Bergen.")


@pytest.mark.parametrize(
    "attributes",
    [
        chat([says("user", "Hi")], says("assistant", "Hello")) | {"llm.usage.total_tokens": 1150},
        {KIND: "LLM", "llm.token_count.prompt": 10, "llm.token_count.total": 1150},
    ],
)
def test_a_spans_total_is_kept(attributes):
    assert recording_of(span(1, attributes)).run.usage.total_tokens == 1150


def test_a_logs_thinking_is_masked_and_its_total_is_kept():
    answer = {"role": "assistant", "content": "Sent.", "reasoning": "Write to ann@example.com."}
    usage = {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 1150}
    line = json.dumps({"messages": [{"role": "user", "content": "Hi"}, answer], "usage": usage})
    [recording] = read_log(line.encode(), "log.jsonl", Masker(list(PRESETS)), "shop").recordings
    assert recording.run.messages[-1].thinking.startswith("Write to")
    assert "ann@" not in recording.run.model_dump_json()
    assert recording.run.usage.total_tokens == 1150

import json
from dataclasses import replace

import pytest

from evalplatform_sdk.runtime.formats import read_messages, recorded_run, write_message
from evalplatform_sdk.runtime.specs import CommandAgent, HttpAgent, Tool
from evalplatform_sdk.runtime.task import Task
from evalplatform_sdk.runtime.turns import reference_input
from tests.sdk.runtime.support import (
    calling,
    chat_agent,
    replaying,
    said,
    tool_results,
    user,
)
from tests.support.scripted import chat_reply, in_turn, tool_call

ARGUMENTS = {"order": 1, "reason": "broken"}
REFUND = (("user", "Refund 1"), ("refund", ARGUMENTS, "recorded"), ("assistant", "Refunded."))
DONE = chat_reply("Done.")


@pytest.fixture
def replay(runtime, provider, service):
    """Replays the refund on a model that gives these replies and then stops."""

    async def run(*replies, task=None, **tool):
        provider.handler, service.handler = in_turn(*replies, DONE), "live"
        agent = chat_agent(provider, tools=[Tool(name="refund", url=service.url, **tool)])
        return await runtime.run(agent, task or replaying(*REFUND), timeout=30)

    return run


async def test_a_recorded_call_is_answered_from_the_recording(replay, service):
    run = await replay(calling("refund", {"reason": "broken", "order": 1.0}))
    assert (run.failure, tool_results(run), service.requests) == (None, ["recorded"], [])


@pytest.mark.parametrize("changed", [{"order": 2}, {"order": True}, {"reason": "It broke"}])
async def test_another_call_diverges_and_is_shown_beside_the_nearest(replay, service, changed):
    run = await replay(calling("refund", ARGUMENTS | changed))
    assert (run.failure.kind, service.requests) == ("diverged", [])
    assert run.failure.detail == {
        "call": {"name": "refund", "arguments": ARGUMENTS | changed},
        "nearest": {"name": "refund", "arguments": ARGUMENTS},
    }


@pytest.mark.parametrize(("order", "results"), [(1, ["recorded"]), (2, [])])
async def test_match_on_names_the_arguments_that_count(replay, order, results):
    run = await replay(calling("refund", {"order": order, "reason": "x"}), match_on=["order"])
    assert (tool_results(run), bool(run.failure)) == (results, not results)


async def test_a_recorded_call_answers_only_once(replay, service):
    run = await replay(calling("refund", ARGUMENTS), calling("refund", ARGUMENTS))
    assert "already used" in run.failure.message
    assert (len(run.tool_calls), service.requests) == (2, [])


async def test_equal_calls_get_their_results_in_order(replay):
    task = replaying(("user", "Go"), ("refund", {}, "1"), ("refund", {}, "2"), ("assistant", "Ok"))
    assert tool_results(await replay(calling("refund"), calling("refund"), task=task)) == ["1", "2"]


async def test_an_unmatched_call_goes_out_if_its_tool_is_read_only(replay):
    run = await replay(calling("refund", ARGUMENTS), calling("refund", {}), read_only=True)
    assert tool_results(run) == ["recorded", "live"]


async def test_nothing_is_sent_when_one_of_several_calls_diverges(replay, service):
    run = await replay(chat_reply(tool_calls=[tool_call("refund"), tool_call("x")]), read_only=True)
    assert (run.failure.kind, service.requests) == ("diverged", [])


async def test_live_mode_makes_real_calls(replay):
    run = await replay(calling("refund", ARGUMENTS), task=replaying(*REFUND, tool_mode="live"))
    assert tool_results(run) == ["live"]


async def test_an_edited_case_is_still_answered_from_its_recording(replay, provider, service):
    task = replace(replaying(*REFUND), messages=[user("Please refund order 1")])
    run = await replay(calling("refund", ARGUMENTS), task=task)
    assert provider.requests[0].prompt == "Please refund order 1"
    assert (tool_results(run), service.requests) == (["recorded"], [])


async def test_later_turns_see_the_recorded_history_and_an_open_question_is_dropped(
    runtime, provider
):
    task = replaying(
        ("system", "The old instruction"),
        ("user", "a"),
        ("assistant", "recorded a"),
        ("user", "b"),
        ("assistant", "recorded b"),
        ("user", "Bye"),
    )
    run = await runtime.run(chat_agent(provider, instruction="New"), task, timeout=30)
    assert [text for _, text in said(provider.requests[-1])] == ["New", "a", "recorded a", "b"]
    assert [message.content for message in run.messages] == ["a", "a", "b", "b"]


async def test_a_replay_stops_at_the_tool_where_the_recording_does(replay, provider):
    run = await replay(calling("refund", ARGUMENTS), task=replaying(*REFUND[:2]))
    assert (run.failure, run.messages[-1].role, len(provider.requests)) == (None, "tool", 1)


async def test_an_agent_that_runs_its_own_tools_is_not_replayed(runtime, service):
    for agent in (HttpAgent(url=service.url), CommandAgent(run=["true"])):
        run = await runtime.run(agent, replaying(*REFUND), timeout=30)
        assert "sandboxed" in run.failure.message
    assert not service.requests


async def test_a_sandboxed_agent_is_handed_the_recorded_results(runtime, service):
    await runtime.run(HttpAgent(url=service.url, sandboxed=True), replaying(*REFUND), timeout=30)
    recorded = {"name": "refund", "arguments": ARGUMENTS, "result": "recorded", "is_error": False}
    assert service.requests[0].json["tool_results"] == [recorded]


async def test_real_conversations_replay_exactly_on_a_model_that_repeats_them(
    runtime, provider, reference_data
):
    lines = (reference_data / "tau-bench/runs.jsonl").read_text(encoding="utf-8").splitlines()
    agent = chat_agent(provider, max_steps=100)
    for line in lines[::4]:
        reference = recorded_run(read_messages(json.loads(line)["messages"]))
        answers = [write_message(m) for m in reference.messages if m.role == "assistant"]
        provider.handler = in_turn(*({"choices": [{"message": answer}]} for answer in answers))
        task = Task(reference_input(reference), reference=reference)
        run = await runtime.run(agent, task, timeout=60)
        assert (run.failure, tool_results(run)) == (None, tool_results(reference))

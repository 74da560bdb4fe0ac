"""tau-bench's 200 recorded airline conversations, replayed through the API."""

import copy
import json

import pytest

from agents.models import Transcript
from evalplatform_sdk.runtime.formats import read_messages, recorded_run
from tests.support import jobs
from tests.support.factories import TranscriptFactory
from tests.support.scripted import ScriptedServer


@pytest.fixture
def recordings(reference_data):
    lines = (reference_data / "tau-bench/runs.jsonl").read_text(encoding="utf-8").splitlines()
    conversations = [json.loads(line)["messages"] for line in lines]
    # Trials of one task often begin alike, and the scripted model must tell them apart.
    for number, messages in enumerate(conversations):
        messages[0]["content"] = f"{number} {messages[0]['content']}"
    return conversations


def repeating(recordings):
    def answer(request):
        messages = request.messages
        recording = recordings[int(messages[1]["content"].split()[0])]
        answers = [message for message in recording if message["role"] == "assistant"]
        return {"choices": [{"message": answers[sum(m["role"] == "assistant" for m in messages)]}]}

    return answer


def calls_in(messages):
    return [call for message in messages for call in message.get("tool_calls") or ()]


@pytest.mark.django_db(transaction=True)
def test_every_call_is_answered_from_its_recording_and_a_changed_one_diverges(
    api, agent, judge, server, recordings, reference_data
):
    runs = [recorded_run(read_messages(messages)) for messages in recordings]
    ids = [str(TranscriptFactory(agent=agent, run=run).pk) for run in runs]
    names = {call["function"]["name"] for messages in recordings for call in calls_in(messages)}
    path = f"task-agent/{agent.pk}"

    def replay(script):
        server.handler = repeating(script)
        started = api.post(f"{path}/eval/run", body)
        jobs.run_all()
        server.requests.clear()
        return api.get(f"{path}/eval/run/{started['id']}")["results"]

    with ScriptedServer({}) as tools:
        candidate = {
            "instruction": (reference_data / "tau-bench/system_prompt.txt").read_text("utf-8"),
            "tools": [{"name": name, "url": tools.url} for name in sorted(names)],
            "max_steps": 30,
        }
        revision = api.post(path, candidate)["revisions"][0]["id"]
        body = {"candidate_revision_id": revision, "task_agent_run_ids": ids}
        faithful = replay(recordings)

        changed = copy.deepcopy(recordings)
        call = calls_in(changed[0])[0]["function"]
        arguments = json.loads(call["arguments"])
        call["arguments"] = json.dumps(arguments | {next(iter(arguments)): "someone_else"})
        unfaithful = replay(changed)

    assert [result["verdict"] for result in faithful] == ["pass"] * 200
    replays = [Transcript.objects.get(pk=result["candidate_run_id"]).run for result in faithful]
    answered = [[m.content for m in run.messages if m.role == "tool"] for run in replays]
    assert answered == [[m["content"] for m in each if m["role"] == "tool"] for each in recordings]
    assert sum(map(len, answered)) == 1164
    assert [result["verdict"] for result in unfaithful] == [None] + ["pass"] * 199
    message = unfaithful[0]["error_message"]
    assert message.startswith("diverged") and "someone_else" in message
    assert next(iter(arguments.values())) in message
    assert tools.requests == []

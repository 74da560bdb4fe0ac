from uuid import UUID, uuid4

import pytest
from django.urls import reverse

from evalplatform_sdk.runtime.messages import Message, Run, ToolCall
from evals.cases.services.cases import update_case
from evals.models import Execution, JobResult, Review, TestCase
from tests.support import jobs
from tests.support.api import Api, faulty_places
from tests.support.factories import (
    AgentFactory,
    EvalSetFactory,
    LanguageModelFactory,
    TranscriptFactory,
    answered,
    member,
)
from tests.support.scripted import ScriptedServer, chat_reply, echo, tool_call
from tests.support.sessions import signed_in

pytestmark = pytest.mark.postgres
threaded = pytest.mark.django_db(transaction=True)

PUBLISHED = {
    *("id", "task_agent_id", "project_id", "candidate_revision_id", "eval_set_id", "status"),
    *("task_agent_run_ids", "pass_count", "fail_count", "error_count", "pass_rate", "created"),
    *("modified", "started_at", "completed_at", "last_activity_at", "error_message"),
    "created_by_user_id",
}


@pytest.fixture
def replays(agent, judge):
    return f"task-agent/{agent.pk}/eval/run"


@pytest.fixture
def sets(agent):
    return f"task-agent/{agent.pk}/eval/set"


def recorded(agent, *questions, **fields):
    return [str(TranscriptFactory(agent=agent, run=answered(q), **fields).pk) for q in questions]


def replayed(api, replays, body):
    started = api.post(replays, body, expect=201)
    jobs.run_all()
    return api.get(f"{replays}/{started['id']}")


@threaded
def test_a_replay_gives_a_verdict_for_each_run_with_metrics(api, agent, editor, replays, server):
    ids = recorded(agent, "right", "wrong!", "garbled")
    usage = {"prompt_tokens": 20, "completion_tokens": 10}
    server.handler = lambda request: chat_reply(request.prompt, usage=usage)

    started = api.post(replays, {"task_agent_run_ids": ids}, expect=201)
    waiting = api.get(f"{replays}/{started['id']}")
    jobs.run_all()
    ended = api.get(f"{replays}/{started['id']}")

    assert started.keys() == PUBLISHED
    assert {key for key, value in started.items() if value is None} == {
        *("eval_set_id", "pass_rate", "started_at", "completed_at", "last_activity_at"),
        "error_message",
    }
    assert (started["status"], started["created_by_user_id"]) == ("pending", str(editor.uuid))
    assert started["candidate_revision_id"] == str(agent.active_revision_id)
    judged_by = {"name": "judge", "provider": "Acme"}
    assert waiting == started | {"judge_model": judged_by, "results": [], "metrics": None}
    assert (ended["status"], ended["pass_rate"]) == ("completed", 1 / 3)
    assert ended["completed_at"].endswith("Z")
    passed, failed, errored = ended["results"]
    assert [result["reference_run_id"] for result in ended["results"]] == ids
    assert (passed["verdict"], failed["verdict"], errored["verdict"]) == ("pass", "fail", None)
    assert (passed["reasoning"], passed["judge_input_tokens"]) == ("Compared.", 10)
    assert errored["is_error"] and errored["error_message"]
    reference = {"total_tokens": 15, "duration_ms": 100, "charged_credits": "0"}
    assert passed["metrics"]["reference"] == reference
    tokens = {"reference_avg": 15, "candidate_avg": 30, "delta_pct": 100}
    assert (ended["metrics"]["token_cost"], ended["metrics"]["charged_credits"]) == (tokens, None)
    candidate = api.get(f"task-agent/{agent.pk}/run/{passed['candidate_run_id']}")
    assert (candidate["trigger_type"], candidate["total_tokens"]) == ("eval", 30)
    assert api.list(replays) == [{key: ended[key] for key in PUBLISHED}]


def test_last_n_takes_the_newest_completed_runs_that_the_caller_sees(api, agent, project, replays):
    ids = recorded(agent, *"abcdef")
    recorded(agent, "failed", status="failed")
    recorded(agent, "replay", trigger="eval")
    agent.run_visibility = "owner_only"
    agent.save()
    nulls = dict.fromkeys(["last_n", "eval_set_id", "task_agent_run_ids", "judge_model_id"])

    for body, count in [(None, 5), (nulls, 5), ({"last_n": 2}, 2), ({"last_n": 20}, 6)]:
        assert api.post(replays, body)["task_agent_run_ids"] == ids[::-1][:count]
    Api(member(project), project).post(replays, {}, expect=400)


@pytest.mark.parametrize("route", ["contract", "transcript/replay", "transcript/score"])
def test_a_retry_gets_the_first_launch_though_newer_runs_have_come(api, agent, replays, route):
    path = replays if route == "contract" else route
    body = {"last_n": 1, "revision_id": str(agent.active_revision_id), "functions": ["exact_match"]}
    once = {"headers": {"Idempotency-Key": "once"}}
    recorded(agent, "a")
    first = api.post(path, body, **once)
    recorded(agent, "b")

    assert api.post(path, body, **once)["id"] == first["id"]
    api.post(path, body | {"last_n": 2}, expect=409, **once)
    assert Execution.objects.count() == 1


def test_each_refusal_has_the_contracts_status_and_leaves_no_eval_run(api, agent, project, replays):
    (run,), (failed,) = recorded(agent, "a"), recorded(agent, "b", status="failed")
    other = AgentFactory(project=project)
    refusals = [
        *((422, {"last_n": n}) for n in (0, 21, 1.5, "many", True)),
        *((422, {"task_agent_run_ids": ids}) for ids in ([], [run, run], ["7"], run)),
        (422, {"last_n": 1, "task_agent_run_ids": [run]}),
        (422, {"tool_mode": "dry", "candidate_revision_id": str(uuid4())}),
        (404, {"candidate_revision_id": str(other.active_revision_id)}),
        (404, {"eval_set_id": str(EvalSetFactory(project=project, agent=other).pk)}),
        (404, {"task_agent_run_ids": [failed, *recorded(other, "c")]}),
        (404, {"judge_model_id": str(LanguageModelFactory().pk)}),
        (400, {"task_agent_run_ids": [run, failed]}),
    ]

    for status, body in refusals:
        api.post(replays, body, expect=status)

    assert faulty_places(api.post(replays, {"last_n": 0}, expect=422)) == ["body.last_n"]
    assert not Execution.objects.exists()


def test_a_project_without_a_judge_keeps_the_first_that_it_is_given(api, agent, project):
    recorded(agent, "a")
    path = f"task-agent/{agent.pk}/eval/run"

    assert "judge" in api.post(path, {}, expect=400)["detail"]
    api.post(path, {"judge_model_id": str(LanguageModelFactory(project=project).pk)})
    api.post(path, {})


def test_an_agent_that_runs_its_own_tools_is_replayed_only_if_sandboxed_or_live(
    api, agent, replays
):
    recorded(agent, "a")

    def candidate(**http):
        body = {"kind": "http", "http": {"url": "https://agent.invalid"} | http}
        revision = api.post(f"task-agent/{agent.pk}", body)["revisions"][0]
        return {"candidate_revision_id": revision["id"]}

    assert "sandboxed" in api.post(replays, candidate(), expect=422)["detail"]
    api.post(replays, candidate() | {"tool_mode": "live"})
    api.post(replays, candidate(sandboxed=True))


@threaded
@pytest.mark.parametrize(
    ("tool", "arguments", "mode", "real_calls", "diverges"),
    [
        ({}, {"order": 7, "why": "Late"}, None, 0, False),
        ({}, {"order": 7, "why": "Delayed"}, None, 0, True),
        ({"match_on": ["order"]}, {"order": 7, "why": "Delayed"}, None, 0, False),
        ({"read_only": True}, {"order": 8}, None, 1, False),
        ({}, {"order": 7, "why": "Late"}, "live", 1, False),
    ],
)
def test_a_tool_is_really_called_only_when_that_is_safe_or_asked_for(
    api, agent, replays, server, tool, arguments, mode, real_calls, diverges
):
    call = ToolCall(id="1", name="refund", arguments={"order": 7, "why": "Late"})
    question, answer = answered("Refund me.").messages
    called = Message(role="assistant", tool_calls=[call], generated=True)
    result = Message(role="tool", tool_call_id="1", name="refund", content="ok", generated=True)
    TranscriptFactory(agent=agent, run=Run(messages=[question, called, result, answer]))
    asks = chat_reply(tool_calls=[tool_call("refund", arguments)])
    server.handler = lambda r: echo(r) if r.messages[-1]["role"] == "tool" else asks

    with ScriptedServer({"refunded": True}) as shop:
        tools = [{"name": "refund", "url": shop.url} | tool]
        revision = api.post(f"task-agent/{agent.pk}", {"tools": tools})["revisions"][0]["id"]
        ended = replayed(api, replays, {"candidate_revision_id": revision, "tool_mode": mode})

    (result,) = ended["results"]
    assert (len(shop.requests), result["is_error"]) == (real_calls, diverges)
    if diverges:
        assert all(word in result["error_message"] for word in ("diverged", "Delayed", "Late"))
        assert result["judge_input_tokens"] == 0


@threaded
def test_a_continued_run_is_replayed_with_its_recorded_history(api, agent, replays, server):
    earlier = [Message(role="user", content="One"), Message(role="assistant", content="Recorded")]
    run = Run(messages=[*earlier, *answered("Two").messages])
    TranscriptFactory(agent=agent, run=run, session_id="chat", is_continuation=True)

    (result,) = replayed(api, replays, {})["results"]

    (request,) = server.requests
    assert [message["content"] for message in request.messages] == ["One", "Recorded", "Two"]
    path = f"task-agent/{agent.pk}/run/{result['candidate_run_id']}/events"
    assert api.get(path)["session_id"] != "chat"
    assert api.get(path, include_history="true")["events"][2:] == api.get(path)["events"]


def test_paused_shows_as_running_and_cancelled_as_failed(api, agent, replays):
    recorded(agent, "a")
    replay_id = api.post(replays)["id"]

    for verb, status, ended in [("pause", "running", False), ("cancel", "failed", True)]:
        api.post(f"execution/{replay_id}/{verb}")
        shown = api.get(f"{replays}/{replay_id}")
        assert (shown["status"], bool(shown["completed_at"])) == (status, ended)
        assert verb in shown["error_message"].lower()


def test_a_set_keeps_its_order_and_changing_it_changes_no_eval_run(api, agent, replays, sets):
    a, b, c = recorded(agent, *"abc")
    made = api.post(sets, {"name": "Refunds", "description": "x", "task_agent_run_ids": [b, a]})
    path = f"{sets}/{made['id']}"
    replay = api.post(replays, {"eval_set_id": made["id"]})
    assert made["task_agent_run_ids"] == replay["task_agent_run_ids"] == [b, a]
    assert replay["eval_set_id"] == made["id"]

    kept = api.post(path, {"name": None, "task_agent_run_ids": None})
    changed = api.post(path, {"description": None, "task_agent_run_ids": [c, a, b]})

    assert kept | {"modified": ""} == made | {"modified": ""}
    assert (changed["description"], changed["task_agent_run_ids"]) == (None, [c, a, b])
    assert api.post(path, {"task_agent_run_ids": [a]})["task_agent_run_ids"] == [a]
    api.delete(path, expect=409)
    api.post(f"execution/{replay['id']}/cancel")
    api.delete(path)
    after = api.get(f"{replays}/{replay['id']}")
    assert (after["eval_set_id"], after["task_agent_run_ids"]) == (None, [b, a])
    assert api.list(sets) == []


def test_a_refused_set_is_not_made(api, agent, sets):
    good = {"name": "Set", "task_agent_run_ids": recorded(agent, "a")}

    for status, fields in [
        (422, {"name": "x" * 65}),
        (422, {"description": "x" * 257}),
        (422, {"task_agent_run_ids": []}),
        (404, {"task_agent_run_ids": [str(uuid4())]}),
        (400, {"task_agent_run_ids": recorded(agent, "b", status="running")}),
    ]:
        api.post(sets, good | fields, expect=status)

    assert api.list(sets) == []


def test_more_than_twenty_runs_may_be_named(api, agent, replays, sets):
    body = {"name": "Many", "task_agent_run_ids": recorded(agent, *map(str, range(21)))}

    assert len(api.post(sets, body)["task_agent_run_ids"]) == 21
    assert len(api.post(replays, body)["task_agent_run_ids"]) == 21


def edit_the_case(editor):
    case = TestCase.objects.get()
    update_case(
        actor=editor, test_case=case, case=case.value.model_copy(update={"expected": "At 9."})
    )


def expect_this_instead(editor):
    client, said = signed_in(editor), {"verdict": "pass", "correction": "At 9."}
    client.post(reverse("review-result", args=[JobResult.objects.get().pk]), said)
    client.post(reverse("review-apply", args=[Review.objects.get().pk]))


@threaded
@pytest.mark.parametrize("correct", [edit_the_case, expect_this_instead])
def test_a_corrected_answer_decides_a_replay_and_a_rescore(
    api, agent, editor, replays, sets, correct
):
    bad = TranscriptFactory(agent=agent, run=answered("At 9.", "wrong!"))
    made = api.post(sets, {"name": "Kept", "task_agent_run_ids": [str(bad.pk)]}, expect=201)
    before = replayed(api, replays, {"eval_set_id": made["id"]})
    correct(editor)

    rescored = api.post(f"execution/{before['id']}/rescore", {}, 201)
    after = replayed(api, replays, {"eval_set_id": made["id"]})

    passed = dict(Execution.objects.values_list("pk", "pass_count"))
    assert [passed[UUID(each["id"])] for each in (before, rescored, after)] == [0, 1, 1]

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Transcript
from agents.services.conversations import fail_orphans
from tests.support.api import Api, read_stream
from tests.support.factories import (
    AgentFactory,
    LanguageModelFactory,
    RevisionFactory,
    TranscriptFactory,
    answered,
    member,
)
from tests.support.scripted import ScriptedServer, chat_reply, echo, error_reply, in_turn, tool_call
from tests.support.services import wait_until

pytestmark = pytest.mark.postgres
threaded = pytest.mark.django_db(transaction=True)


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


@pytest.fixture
def agent(editor, project, server):
    tools = [{"name": "order", "reply": {"total": 5}}, {"name": "stock", "reply": "3 left"}]
    return AgentFactory(
        project=project,
        created_by=editor,
        revision__url=server.base_url,
        revision__spec={"tools": tools},
        revision__max_turns=2,
    )


@pytest.fixture
def runs(agent):
    return f"task-agent/{agent.pk}/run"


@pytest.fixture
def say(api, runs):
    def send(message, session_id=None, **query):
        body = {"message": message, "session_id": session_id}
        headers = {"Accept": "text/event-stream"}
        return api.send("POST", runs, body, query=query, headers=headers)

    return send


def kinds(events):
    return [event["event_type"] for event in events]


@threaded
def test_a_run_streams_its_events_and_keeps_them(api, editor, runs, say, server):
    calls = [tool_call("order", {"id": 7}), tool_call("stock")]
    server.handler = in_turn(chat_reply(tool_calls=calls), chat_reply("It is\n\non its way."))

    events = read_stream(say("Where is it?"))

    first, called, results, text, done = events
    assert kinds(events) == ["session_id", "tool_call", "tool_result", "text", "done"]
    assert called["tool_calls"][0] == {"name": "order", "args": {"id": 7}}
    assert [r["result"] for r in results["tool_results"]] == [{"total": 5}, {"result": "3 left"}]
    assert text["content"] == "It is\n\non its way."
    run = api.get(f"{runs}/{done['metadata']['run_id']}")
    assert run["session_id"] == first["metadata"]["session_id"]
    assert (run["status"], run["total_tokens"], run["trigger_type"]) == ("completed", 30, "api")
    assert (run["user_id"], run["is_error"]) == (str(editor.uuid), False)
    kept = api.get(f"{runs}/{run['id']}/events")["events"]
    assert kinds(kept) == ["user_message", *kinds(events)[1:-1]]
    assert kept[2]["tool_results"] == results["tool_results"]


@threaded
def test_a_conversation_keeps_its_history_its_revision_and_its_limit(api, agent, runs, say, server):
    session = read_stream(say("One"))[0]["metadata"]["session_id"]
    other = RevisionFactory(agent=agent)
    assert say("Two", session, revision_id=other.pk).status_code == 400
    api.post(f"task-agent/{agent.pk}", {"active_revision_id": str(other.pk)})

    run_id = read_stream(say("Two", session))[-1]["metadata"]["run_id"]

    assert [m["content"] for m in server.requests[-1].messages] == ["One", "One", "Two"]
    assert [run["is_continuation"] for run in api.list(runs, session_id=session)] == [True, False]
    own = api.get(f"{runs}/{run_id}/events")["events"]
    whole = api.get(f"{runs}/{run_id}/events", include_history="true")["events"]
    assert [event["content"] for event in whole] == ["One", "One", "Two", "Two"]
    assert whole[2:] == own
    assert say("Three", session).status_code == 400


def test_refusals_come_as_json_before_any_stream(agent, project, say):
    theirs = TranscriptFactory(agent=agent, created_by=member(project), session_id="theirs")
    foreign = AgentFactory(project=project).active_revision_id

    assert say("Hi", "unknown").json() == {"detail": "There is no such conversation."}
    assert say("Hi", theirs.session_id).status_code == 403
    assert say("Hi", revision_id=foreign).status_code == 404
    assert say("Hi", revision_id="7").status_code == 422
    assert say(None).status_code == say("x" * 2**21).status_code == 422
    assert Transcript.objects.count() == 1


@threaded
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error_reply(400, "Too long", code="context_length_exceeded"), "CONTEXT_WINDOW_EXCEEDED"),
        (error_reply(401, "Wrong key"), "EXECUTION_ERROR"),
    ],
)
def test_a_failure_ends_the_stream_and_the_message_can_be_sent_again(
    api, runs, say, server, reply, code
):
    server.handler = reply

    _, error = read_stream(say("Hello"))

    assert (error["event_type"], error["metadata"]["error_code"]) == ("error", code)
    (run,) = api.list(runs, is_error="true")
    assert run["termination_reason"] == error["metadata"]["termination_reason"]
    assert kinds(api.get(f"{runs}/{run['id']}/events")["events"]) == ["user_message", "error"]
    server.handler = echo
    assert kinds(read_stream(say("Again", run["session_id"]))) == ["session_id", "text", "done"]
    assert len(server.requests[-1].messages) == 1


@threaded
def test_the_fallback_model_answers_and_the_run_says_so(api, agent, project, runs, say, server):
    spare = LanguageModelFactory(project=project, name="spare", base_url=server.base_url)
    changed = api.post(f"task-agent/{agent.pk}", {"fallback_llm_model_id": str(spare.pk)})
    server.handler = lambda r: echo(r) if r.json["model"] == "spare" else error_reply(400)

    closing = read_stream(say("Hi", revision_id=changed["revisions"][0]["id"]))[-1]["metadata"]

    assert (closing["used_fallback_model"], closing["fallback_model_id"]) == (True, str(spare.pk))
    (run,) = api.list(runs)
    assert (run["used_fallback_model"], run["fallback_llm_model_id"]) == (True, str(spare.pk))


@threaded
def test_a_slow_run_outlives_its_client_and_the_sweeper(api, runs, say, server, settings):
    settings.LEASE_SECONDS = 0.6
    release = threading.Event()
    server.handler = lambda request: release.wait(60) and echo(request)
    say("Hello").close()
    run = Transcript.objects.get()

    assert say("More", run.session_id).status_code == 409
    silent_until = run.created_at + timedelta(seconds=1.3)
    wait_until(lambda: Transcript.objects.get().updated_at > silent_until)
    fail_orphans()
    assert api.get(f"{runs}/{run.pk}")["status"] == "running"
    release.set()

    wait_until(lambda: Transcript.objects.filter(status="completed", output="Hello").exists())


def test_a_run_whose_process_died_is_ended_and_keeps_what_it_had(api, agent, runs):
    lost = TranscriptFactory(agent=agent, status="running", finished_at=None)
    Transcript.objects.update(updated_at=timezone.now() - timedelta(minutes=5))

    fail_orphans()

    run = api.get(f"{runs}/{lost.pk}")
    assert (run["status"], run["termination_reason"]) == ("failed", "interrupted")
    assert kinds(api.get(f"{runs}/{lost.pk}/events")["events"]) == ["user_message", "text", "error"]


def test_another_agents_run_is_not_found_under_this_one(api, agent, runs):
    other = TranscriptFactory(agent__project=agent.project, created_by=agent.created_by)
    api.get(f"task-agent/{other.agent_id}/run/{other.pk}/events")
    for path in (f"{runs}/{other.pk}", f"{runs}/{other.pk}/events"):
        assert api.send("GET", path).status_code == 404


def test_runs_are_filtered(api, agent, runs):
    day = timezone.now() - timedelta(days=1)
    TranscriptFactory(agent=agent, created_at=day - timedelta(seconds=1))
    wanted = TranscriptFactory(
        agent=agent,
        revision=RevisionFactory(agent=agent),
        run=answered(duration_ms=900),
        trigger="manual",
        status="failed",
        created_at=day,
    )

    for query in (
        {"session_id": wanted.pk},
        {"status": "failed"},
        {"is_error": "true"},
        {"task_agent_revision_id": wanted.revision_id},
        {"trigger_type": "manual"},
        {"created_after": day.isoformat()},
        {"created_after": day.isoformat(), "created_before": day.isoformat()},
        {"min_duration_ms": 900},
    ):
        assert [run["id"] for run in api.list(runs, **query)] == [str(wanted.pk)], query
    assert api.list(runs, status="waiting_for_human") == []
    for name in ("status", "is_error", "created_after", "min_duration_ms"):
        api.get(runs, expect=422, **{name: "-1"})


@pytest.mark.parametrize(
    ("visibility", "seen_by_editor", "seen_by_viewer"),
    [("owner_only", 1, 0), ("editors_and_owners", 2, 0), ("all_viewers", 2, 2)],
)
def test_run_visibility_says_who_sees_others_runs(
    api, agent, project, viewer, runs, visibility, seen_by_editor, seen_by_viewer
):
    colleague = member(project)
    TranscriptFactory(agent=agent)
    TranscriptFactory(agent=agent, created_by=colleague)

    api.post(f"task-agent/{agent.pk}", {"task_agent_run_visibility": visibility})

    seen = [len(Api(user, project).list(runs)) for user in (agent.created_by, colleague, viewer)]
    assert seen == [2, seen_by_editor, seen_by_viewer]

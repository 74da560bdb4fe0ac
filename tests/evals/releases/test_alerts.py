import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connections
from django.utils import timezone

from agents.models import Transcript
from agents.services.revisions import activate_revision
from evals.models import Alert, Monitor, MonitorRollup, Notice
from evals.production.services.monitors import silence, store
from evals.production.services.monitors.intake import tend_monitors
from evals.production.services.monitors.periodic_alerts import update_alerts
from evals.releases.services.deliveries import deliver_due
from evals.releases.services.notices import announce_due
from tests.support import jobs
from tests.support.api import Api
from tests.support.factories import LanguageModelFactory, RevisionFactory, answered, member
from tests.support.scripted import ScriptedServer, chat_reply, error_reply

pytestmark = pytest.mark.django_db(transaction=True)

GOOD, BAD = "Yes, please.", "No."
HOUR = timedelta(hours=1)


@pytest.fixture
def monitor(api, agent, receiver):
    api.post("channel", {"name": "Ours", "kind": "webhook", "url": receiver.url})
    functions = [{"id": "contains", "config": {"value": "please"}}]
    made = api.post("monitor", {"agent_id": str(agent.pk), "name": "@all", "functions": functions})
    return Monitor.objects.get(pk=made["id"])


@pytest.fixture
def say(agent):
    def record(answer, count, **fields):
        columns = Transcript.columns(answered(answer=answer)) | {"trigger": "api"} | fields
        Transcript.objects.bulk_create(
            Transcript(project=agent.project, agent=agent, **columns) for _ in range(count)
        )
        tend_monitors()
        jobs.run_all()

    return record


@pytest.fixture
def news(receiver):
    """The messages since it was last called."""
    seen = []

    def read():
        for step in (update_alerts, update_alerts, announce_due, deliver_due):
            step()
        new = [json.loads(request.body) for request in receiver.requests[len(seen) :]]
        seen.extend(new)
        return new

    return read


def kinds(messages):
    return [(each["type"], each["data"]["alert"]["kind"]) for each in messages]


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_drop_is_told_once_with_its_cause_and_so_is_its_end(api, monitor, say, news, client):
    say(GOOD, 60)
    assert news() == []
    began = timezone.now()
    say(BAD, 10), say(BAD, 5)
    [dropped] = news()
    assert dropped["type"] == "monitor.dropped"
    assert dropped["data"]["title"].startswith("The pass rate dropped: [at]all")
    title = 'contains: The answer does not contain "please"'
    assert dropped["data"]["causes"] == [{"title": title, "count": 15, "new": True}]
    assert dropped["data"]["text"].startswith("The rate fell to ")
    assert f"New cause of 15 failures: {title}" in dropped["data"]["text"]
    [alert] = api.get(f"monitor/{monitor.pk}/alert?open=true")["results"]
    assert (alert["passes"], alert["reference_passes"], alert["reference_count"]) == (0, 60, 60)
    assert datetime.fromisoformat(alert["began_at"]) > began
    assert api.get(f"monitor/{monitor.pk}")["alerting"] is True
    client.force_login(monitor.owner)
    for tab in ("", "/alerts"):
        assert alert["summary"] in client.get(monitor.get_absolute_url() + tab).text

    say(GOOD, 75)
    assert kinds(news()) == [("monitor.recovered", "drop")]
    assert api.get(f"monitor/{monitor.pk}")["alerting"] is False
    api.post(f"monitor/{monitor.pk}/alert/{alert['id']}/accept", expect=409)


def test_a_crash_while_saving_neither_loses_nor_repeats_an_alert(
    api, monitor, say, news, monkeypatch
):
    def notify_then_crash(*event):
        notify(*event)
        if Notice.objects.exists():
            monkeypatch.undo()
            crashes.append(event)
            raise OSError

    say(GOOD, 40)
    notify, crashes = store.notify, []
    monkeypatch.setattr(store, "notify", notify_then_crash)
    say(BAD, 10)
    assert (len(crashes), kinds(news())) == (1, [("monitor.interrupted", "scoring")])
    api.post(f"monitor/{monitor.pk}/resume")
    jobs.run_all()
    assert sorted(kinds(news())) == [("monitor.dropped", "drop"), ("monitor.recovered", "scoring")]


def test_an_accepted_rate_or_a_new_version_ends_an_alert_without_a_message(api, monitor, say, news):
    say(GOOD, 40), say(BAD, 10)
    assert len(news()) == 1
    path = f"monitor/{monitor.pk}/alert/{monitor.alerts.get().pk}/accept"
    assert [api.post(path)["ending"] for _ in range(2)] == ["accepted"] * 2
    say(BAD, 10)
    assert news() == []

    say(GOOD, 60), say(BAD, 30)
    assert len(news()) == 1
    assert api.post(f"monitor/{monitor.pk}", {"pass_threshold": 60})["alerting"] is False
    say(BAD, 10)
    assert news() == []


def test_the_past_makes_the_reference_but_raises_no_alert(api, monitor, say, news):
    long_ago = {"created_at": timezone.now() - 72 * HOUR, "awaits_monitors": False}
    say(GOOD, 40, **long_ago)
    api.post(f"monitor/{monitor.pk}/backfill", {"since": "2020-01-01T00:00:00Z"})
    say(GOOD, 0), say(GOOD, 1)
    say(BAD, 10, created_at=timezone.now() - 96 * HOUR)  # An old log is imported.
    assert news() == []
    say(BAD, 10)
    assert kinds(news()) == [("monitor.dropped", "drop")]


def test_a_channel_hears_nothing_of_a_monitor_that_its_owner_may_not_see(
    monitor, agent, project, receiver, say, news
):
    type(agent).objects.filter(pk=agent.pk).update(rights_mode="private")
    other = {"name": "Theirs", "kind": "webhook", "url": f"{receiver.url}/theirs"}
    Api(member(project), project).post("channel", other)
    say(GOOD, 40), say(BAD, 10), news()
    assert [request.path for request in receiver.requests] == ["/"]


def test_a_bad_release_is_one_message_that_links_to_the_roll_back(
    api, monitor, agent, say, news, client
):
    last, new = agent.active_revision, RevisionFactory(agent=agent)
    say(GOOD, 30, revision=last)
    api.get(f"monitor/{monitor.pk}/release", expect=404)
    activate_revision(actor=monitor.owner, revision=new)
    assert api.get(f"monitor/{monitor.pk}/release")["verdict"] == "unclear"
    say(BAD, 2, revision=new), say(GOOD, 6, revision=new)
    say(GOOD, 40, revision=last)  # Both serve, so the rate as a whole has not dropped yet.
    say(BAD, 2, revision=new)
    [worse] = news()
    release = agent.releases.latest("created_at")
    assert worse["data"]["roll_back_url"].endswith(release.get_absolute_url())
    assert worse["data"]["text"].startswith(
        "Revision 2 passed 60.0% (6 of 10), against 100.0% (70 of 70)"
    )
    say(BAD, 8, revision=new)
    assert news() == []
    assert api.get(f"monitor/{monitor.pk}/release")["after"] == [6, 18]

    client.force_login(monitor.owner)
    assert "Roll back" in client.get(monitor.get_absolute_url()).text
    client.post(f"/releases/{release.pk}/roll-back")
    assert news() == []
    say(GOOD, 75, revision=last)
    assert kinds(news()) == [("monitor.recovered", "drop")]
    assert dict(Alert.objects.values_list("kind", "ending")) == {
        "release": "superseded",
        "drop": "recovered",
    }


def test_an_open_alert_hides_no_later_release_that_is_worse_still(monitor, agent, say, news):
    last, new = agent.active_revision, RevisionFactory(agent=agent)
    say(GOOD, 60, revision=last), say(BAD, 10, revision=last)
    assert kinds(news()) == [("monitor.dropped", "drop")]
    activate_revision(actor=monitor.owner, revision=new)
    say(BAD, 10, revision=new)
    assert kinds(news()) == [("monitor.dropped", "release")]


def test_traces_that_all_come_incomplete_are_told_once(monitor, say, news):
    gap = {"incomplete": "No message was recorded."}
    say(GOOD, 30, **gap), say(GOOD, 1), say(GOOD, 49, **gap)
    assert news() == []
    say(GOOD, 1, **gap)
    assert kinds(news()) == [("monitor.interrupted", "scoring")]
    say(GOOD, 1)
    assert kinds(news()) == [("monitor.recovered", "scoring")]


@pytest.mark.postgres
def test_silence_is_told_once_by_many_workers_and_so_is_its_end(api, monitor, say, news):
    def update(_):
        update_alerts()
        connections.close_all()

    api.post(f"monitor/{monitor.pk}", {"max_silence_minutes": 30})
    assert news() == []
    Monitor.objects.update(created_at=timezone.now() - HOUR)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(4)))
    assert kinds(news()) == [("monitor.interrupted", "silence")]
    say(GOOD, 1)
    assert kinds(news()) == [("monitor.recovered", "silence")]


@pytest.mark.parametrize(
    ("last", "now", "expected"),
    [
        ((12, 16), (13, 8), None),  # A night.
        ((16, 16), (19, 8), None),  # A weekend.
        ((13, 10), (13, 12), None),  # One empty hour could be chance.
        ((13, 10), (13, 13), 30),
        ((16, 16), (19, 11), 30),  # Monday does not begin.
        ((6, 16), (7, 8), None),  # A night, with less than a week to go by.
        ((7, 10), (7, 13), 30),
    ],
)
def test_silence_is_held_against_the_same_hours_earlier(monitor, monkeypatch, last, now, expected):
    first, last, now = (datetime(2026, 1, *at, tzinfo=UTC) for at in ((5, 9), last, now))
    hours = (first + n * HOUR for n in range((last - first) // HOUR + 1))
    MonitorRollup.objects.bulk_create(
        MonitorRollup(monitor=monitor, hour=hour, version=1, volume=15)
        for hour in hours
        if hour.weekday() < 5 and 9 <= hour.hour < 17
    )
    monitor.created_at = first
    monkeypatch.setattr(timezone, "now", lambda: now)
    assert silence.unusual_silence(monitor) == (expected and (last, expected))


def test_a_judge_that_fails_is_no_drop_but_is_told_once(api, monitor, project, say, news):
    fine = chat_reply('{"reasoning": "Fine.", "verdict": "pass", "score": 100}')
    replies = [error_reply(401)]
    with ScriptedServer(lambda request: replies[-1]) as server:
        judge = LanguageModelFactory(project=project, base_url=server.base_url)
        functions = [{"id": "llm_as_judge", "config": {"prompt": "Is it polite?"}}]
        api.post(f"monitor/{monitor.pk}", {"functions": functions, "judge_id": str(judge.pk)})
        say(GOOD, 8)
        [halted] = news()
        assert "401" in halted["data"]["text"]
        replies.append(fine)
        api.post(f"monitor/{monitor.pk}/resume")
        jobs.run_all()
        assert kinds(news()) == [("monitor.recovered", "scoring")]
        replies.append(chat_reply("I would rather not."))
        say(GOOD, 12)
        assert kinds(news()) == [("monitor.interrupted", "scoring")]

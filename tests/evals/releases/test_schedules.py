from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from agents.models import LanguageModel
from agents.services.revisions import add_revision, draft_of
from evalplatform.accounts.models import Membership
from evalplatform.accounts.services.members import enrol, remove_member
from evals.executions.services import control
from evals.models import Delivery, Execution, Schedule, Tick
from evals.releases.services.channels import create_channel
from evals.releases.services.deliveries import deliver_due
from evals.releases.services.notices import announce_due
from evals.releases.services.retention import forget_old
from evals.releases.services.ticks import fire_due
from tests.support.api import Api
from tests.support.factories import AgentFactory, TranscriptFactory
from tests.support.running import start

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def schedule(api, eval_run):
    body = {"eval_run_id": str(eval_run.pk), "cron": "0 3 1 1 *", "on_new_revision": True}
    return Schedule.objects.get(pk=api.post("schedule", body)["id"])


@pytest.fixture
def notices(admin, project, receiver):
    """Gives the texts that an admin's channel is to get."""
    create_channel(actor=admin, project=project, kind="slack", name="Ours", url=receiver.url)

    def texts():
        announce_due()
        broken = Delivery.objects.filter(payload__type="schedule.broken")
        return [delivery.payload["data"]["text"] for delivery in broken]

    return texts


def come_due(days_ago=0):
    Schedule.objects.update(next_run_at=timezone.now() - timedelta(days=days_ago))
    fire_due()


def end_all(actor):
    for execution in Execution.objects.unfinished():
        control.cancel(actor=actor, execution=execution)


def revise(agent):
    return add_revision(actor=agent.created_by, agent=agent, draft=draft_of(agent.active_revision))


def test_it_shows_three_times_and_a_refused_change_loses_nothing(api, schedule):
    path = f"schedule/{schedule.pk}"
    shown = api.post(path, {"cron": "@daily", "time_zone": "asia/tokyo"})
    assert [moment[10:] for moment in shown["next_times"]] == ["T00:00:00+09:00"] * 3
    preview = api.get("schedule/preview", cron="@daily", time_zone="Asia/Tokyo")
    assert preview["next_times"] == shown["next_times"]
    for change, cause in [
        ({"cron": "0 25 * * *"}, "hour field"),
        ({"time_zone": "Tokyo"}, "Did you mean Asia/Tokyo"),
        ({"cron": "", "on_new_revision": False}, "Give a cron expression"),
        ({"transcript_count": 0}, "transcript_count"),
    ]:
        assert cause in str(api.post(path, change, expect=422))
    assert api.get(path) == shown


def test_after_downtime_it_catches_up_once(api, schedule, editor):
    fire_due()
    assert not Execution.objects.exists()
    come_due(days_ago=2000)
    end_all(editor)
    fire_due()
    [tick] = api.list(f"schedule/{schedule.pk}/tick")
    execution = Execution.objects.get()
    assert (tick["execution_id"], execution.created_by) == (str(execution.pk), editor)


@pytest.mark.django_db(transaction=True)
def test_servers_that_look_at_the_same_moment_fire_once_and_tell_once(
    schedule, api, editor, receiver
):
    def race(task):
        together = Barrier(4)

        def run(_):
            with closing(connection):
                connection.ensure_connection()
                together.wait()
                task()

        with ThreadPoolExecutor(together.parties) as pool:
            list(pool.map(run, range(together.parties)))

    channel = {"name": "Ours", "kind": "slack", "url": receiver.url}
    api.post("channel", channel | {"events": ["execution.finished"]})
    Schedule.objects.update(next_run_at=timezone.now())
    race(fire_due)
    assert (Tick.objects.count(), Execution.objects.count()) == (1, 1)
    end_all(editor)
    race(announce_due)
    race(deliver_due)
    assert len(receiver.requests) == 1


def test_it_never_overlaps_and_the_times_missed_meanwhile_make_one_tick(api, schedule, editor):
    for _ in range(3):
        come_due()
    assert api.post(f"schedule/{schedule.pk}/run")["state"] == "waiting"
    assert Execution.objects.count() == 1
    for _ in range(2):
        end_all(editor)
        fire_due()
    assert Execution.objects.count() == 2


def test_each_new_revision_runs_unless_it_already_has(schedule, eval_run, agent, editor):
    second, third, fourth = (revise(agent) for _ in range(3))
    fire_due()
    control.cancel(actor=editor, execution=Execution.objects.get(revision=second))
    start(eval_run, revision=third)
    fire_due()
    fire_due()
    ticks = schedule.ticks.order_by("created_at")
    assert [tick.state for tick in ticks] == ["launched", "skipped", "launched"]
    assert ticks.last().execution.revision == fourth


def test_a_paused_schedule_makes_up_for_nothing(api, schedule, agent):
    assert api.post(f"schedule/{schedule.pk}/pause")["next_times"] == []
    revise(agent)
    api.post(f"schedule/{schedule.pk}/run", expect=409)
    assert len(api.post(f"schedule/{schedule.pk}/resume")["next_times"]) == 3
    fire_due()
    assert not Execution.objects.exists()


@pytest.mark.parametrize("loss", ["demoted", "removed", "deactivated"])
def test_it_stops_with_a_notice_when_its_owner_loses_the_right(
    schedule, editor, admin, project, notices, loss
):
    if loss == "deactivated":
        editor.is_active = False
        editor.save()
    elif loss == "removed":
        Membership.objects.filter(user=editor).delete()
    else:
        Membership.objects.filter(user=editor).update(role="viewer")
    come_due()
    come_due()
    api, path = Api(admin, project), f"schedule/{schedule.pk}"
    assert (api.get(path)["state"], Execution.objects.count()) == ("stopped", 0)
    [text] = notices()
    assert "may no longer launch it" in text

    assert api.post(f"{path}/resume")["owner_user_id"] == str(admin.uuid)
    come_due()
    assert Execution.objects.get().created_by == admin


def test_a_replay_tells_its_problem_once_and_then_takes_the_latest(api, agent, notices):
    LanguageModel.objects.update(is_default_judge=True)
    body = {"agent_id": str(agent.pk), "cron": "@yearly", "transcript_count": 2}
    path = f"schedule/{api.post('schedule', body)['id']}"
    come_due()
    come_due()
    [text] = notices()
    assert "no completed run" in text
    assert api.get(path)["problem"] == text

    _, *latest = TranscriptFactory.create_batch(3, agent=agent)
    come_due()
    assert set(Execution.objects.get().reference_ids) == {str(each.pk) for each in latest}
    assert not api.get(path)["problem"]


def test_old_ticks_are_forgotten_but_not_one_that_still_runs(schedule, editor):
    come_due()
    end_all(editor)
    come_due()
    Tick.objects.update(updated_at=timezone.now() - timedelta(days=91))
    forget_old()
    assert Tick.objects.get().execution.finished_at is None


def test_a_removed_members_schedule_and_channel_stay_off_when_they_rejoin(
    schedule, editor, admin, project, api, receiver
):
    body = {"name": "Mine", "kind": "slack", "url": receiver.url}
    channel = f"channel/{api.post('channel', body)['id']}"
    remove_member(actor=admin, membership=editor.memberships.get())
    enrol(admin, project, editor, "editor")
    come_due()
    api = Api(editor, project)
    assert api.get(channel)["enabled"] is False
    assert (api.get(f"schedule/{schedule.pk}")["state"], Execution.objects.count()) == (
        "stopped",
        0,
    )


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (None, "nothing to replay its transcripts on"),
        ({"kind": "recorded"}, "nothing to replay its transcripts on"),
        ({"kind": "http", "url": "https://agent.invalid"}, "runs its own tools"),
    ],
)
def test_a_replay_that_has_nothing_to_run_on_is_refused(api, project, editor, spec, cause):
    revision = {"revision__content": spec} if spec else {"revision": None}
    agent = AgentFactory(project=project, created_by=editor, **revision)
    refused = api.send("POST", "schedule", {"agent_id": str(agent.pk), "cron": "@daily"})
    assert cause in refused.text
    assert not Schedule.objects.exists()


def test_a_stored_replay_can_be_edited_though_it_has_nothing_to_run_on(api, agent):
    made = api.post("schedule", {"agent_id": str(agent.pk), "cron": "@daily"}, 201)
    agent.active_revision = None
    agent.save()
    assert api.send("POST", f"schedule/{made['id']}", {"cron": "@hourly"}).status_code == 200


def test_saving_a_replay_says_what_it_still_lacks(client, editor, agent):
    client.force_login(editor)
    form = {"agent": agent.pk, "transcript_count": 5, "pass_threshold": 80, "time_zone": "UTC"}
    saved = client.post("/schedules/new?agent=", form | {"cron": "@daily"}, follow=True)
    assert "It cannot run yet. The agent has no completed run" in saved.text

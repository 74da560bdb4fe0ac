import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.utils import timezone

from agents.models import Transcript
from agents.services.revisions import activate_revision
from evalplatform_sdk.runtime.messages import Failure
from evals.models import Monitor, MonitorRollup, ReviewItem
from evals.production.services.monitors.control import backfill, create_monitor, update_monitor
from evals.production.services.monitors.history import PERIODS, Totals
from evals.production.services.monitors.intake import tend_monitors
from evals.reviews.services.reviews import review_item
from tests.support import jobs
from tests.support.factories import AgentFactory, RevisionFactory, answered
from tests.support.html_forms import Form, form_at, rows
from tests.support.pages import queries, words

POLITE = [{"id": "contains", "config": {"value": "please"}}]


@pytest.fixture
def agent(transactional_db, project, editor, client):
    client.force_login(editor)
    return AgentFactory(project=project, created_by=editor, name="shop")


@pytest.fixture
def monitor(agent, editor):
    return create_monitor(actor=editor, agent=agent, name="Polite", functions=POLITE)


def say(agent, answer="Yes, please.", *, failure=None, days_ago=0, **fields):
    columns = Transcript.columns(answered(answer=answer, failure=failure, duration_ms=100))
    columns |= {"trigger": "api", "revision": agent.active_revision} | fields
    began = timezone.now() - timedelta(days=days_ago)
    return Transcript.objects.create(
        project=agent.project, agent=agent, created_at=began, **columns
    )


def work():
    tend_monitors()
    jobs.run_all()


def listed(response):
    return set(re.findall(r'href="/transcripts/([0-9a-f-]{36})"', response.text))


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_monitor_is_made_corrected_paused_and_filled_in_from_its_forms(client, agent):
    say(agent, days_ago=2, metadata={"plan": "pro"})
    asked = {"name": "Polite", "metadata": "plan=pro"}
    needy = rows("functions", {}, kind="exact_match")
    refused = form_at(client, "/monitors/new").send(asked | needy)
    assert "which a live transcript does not have" in words(refused)
    assert refused.text.index("-setting_value") < refused.text.index("More settings")
    made = Form(refused).send(rows("functions", {"setting_value": "please"}, kind="contains"))
    assert "No traffic" in words(made)
    url = Monitor.objects.get().get_absolute_url()

    first, second = form_at(client, f"{url}/edit"), form_at(client, f"{url}/edit")
    form_at(client, f"{url}/backfill").send()
    work()
    assert "anew" not in words(first.send(sample_percent="7"))
    assert "someone changed this" in words(second.send(name="Kind"))
    assert form_at(client, f"{url}/edit")["sample_percent"] == "7.0"
    assert "1 of 1 passed" in words(client.get(url))

    changed = words(form_at(client, f"{url}/edit").send(metadata=""))
    assert "stay under version 1" in changed
    assert "1 of 1 passed" not in changed
    assert "1 of 1 passed" in words(client.get(url, {"version": 1}))
    assert "Paused by" in words(client.post(f"{url}/pause", follow=True))
    assert "Resume it first" in words(form_at(client, f"{url}/backfill").send())
    assert "No monitors yet" in words(client.post(f"{url}/delete", follow=True))


@pytest.mark.postgres
@pytest.mark.sqlite
def test_each_point_and_revision_opens_just_its_transcripts(client, monitor, agent, editor):
    old = {str(say(agent, answer, days_ago=2).pk) for answer in ("Yes, please.", "<b>No.</b>")}
    second = RevisionFactory(project=agent.project, agent=agent, created_by=editor)
    activate_revision(actor=editor, revision=second)
    crashed = say(agent, failure=Failure(kind="agent", message="It broke."), revision=None)
    new = {str(each.pk) for each in (say(agent, revision=second), crashed)}
    say(agent, days_ago=8), say(agent, days_ago=4, incomplete="No question.")
    work()
    url = monitor.get_absolute_url()
    page = client.get(url)
    assert "Watching: 50% passed in the last 24 hours" in words(page)
    assert "Skipped1: The transcript is incomplete." in words(page)
    points = re.findall(r'<a href="([^"]+)"[^>]*><title>([^<]*95% interval[^<]*)', page.text)
    assert [listed(client.get(unescape(link))) for link, _ in points] == [old, new]
    assert ["released r2" in title for _, title in points] == [False, True]
    assert points[0][1].endswith("50%, 1 of 2 passed, 95% interval 9.5% to 90.5%")
    by_revision = [(n, each.rate) for n, each in page.context["history"].revisions]
    assert by_revision == [(2, 1), (1, 0.5), (None, 0)]
    assert listed(client.get(f"{url}/results", {"revision": 0})) == {str(crashed.pk)}
    assert "<b>" not in client.get(f"{url}/results").text
    assert "Polite Error It broke." in " ".join(
        re.sub("<[^>]+>", " ", client.get(crashed.get_absolute_url()).text).split()
    )
    for wrong in ("?period=year", "?version=" + "9" * 30, "/results?since=0001-01-01T00:00%2B14"):
        assert client.get(url + wrong).status_code == 400


def test_home_and_the_list_show_live_health_at_a_fixed_cost(client, monitor, agent, editor):
    say(agent), say(agent, "No."), say(agent, days_ago=2)
    work()
    paths = "/", "/monitors"
    for path in paths:
        assert "1 of 2 passed in the last 24 hours" in words(client.get(path))
    before = [queries(client, path) for path in paths]
    other = create_monitor(actor=editor, agent=agent, name="Other", functions=POLITE)
    backfill(actor=editor, monitor=other, since=timezone.now() - timedelta(days=1))
    work()
    assert [queries(client, path) for path in paths] == before

    update_monitor(actor=editor, monitor=other, pass_threshold=60)
    MonitorRollup.objects.filter(monitor=monitor).update(error_count=9)
    home = words(client.get("/"))
    assert all(text in home for text in ("Scoring fails", "No traffic", "1 of 2 passed"))


def test_a_monitor_that_no_worker_serves_says_so_and_its_past_can_be_dropped(
    client, monitor, agent, editor
):
    url = monitor.get_absolute_url()
    say(agent, days_ago=1)
    Transcript.objects.update(updated_at=monitor.created_at - timedelta(days=1))
    backfill(actor=editor, monitor=monitor, since=timezone.now() - timedelta(days=2))
    say(agent)
    tend_monitors()
    assert "filling in the past" in words(client.get(url))
    assert "Backlog1 waiting" in words(client.post(f"{url}/cancel", follow=True))
    monitor.results.update(created_at=timezone.now() - timedelta(minutes=16))
    for path in (url, "/", agent.get_absolute_url()):
        assert "Behind" in words(client.get(path))
    jobs.run_all()
    assert "Behind" not in words(client.get(url))
    # With no worker at all, a transcript never reaches the backlog.
    Transcript.objects.filter(pk=say(agent).pk).update(
        updated_at=timezone.now() - timedelta(hours=1)
    )
    assert "Behind" in words(client.get("/"))


def test_results_are_reviewed_and_the_page_gives_the_corrected_rate(
    client, monitor, agent, reviewer
):
    url = monitor.get_absolute_url()
    assert "no pass or fail" in words(form_at(client, f"{url}/sample").send())
    transcripts = [say(agent, answer) for answer in ["Yes, please."] * 9 + ["No."] * 3]
    work()
    assert "A sample of 10 waits" in words(form_at(client, f"{url}/sample").send(size=10))
    for item in ReviewItem.objects.all():
        review_item(actor=reviewer, item=item, verdict="fail")
    page = client.get(url)
    assert "75% of 12 passes and fails Corrected rate" in words(page)
    assert page.context["audit"].corrected_pass_rate < 0.2
    chosen = f"{url}/review?id={transcripts[0].pk}"
    assert "Added 1 to" in words(client.post(chosen, follow=True))
    assert "no pass or fail to add" in words(client.post(chosen))
    home = client.get("/")
    assert home.context["standings"][0][1] == []
    assert [(each.verdict, each.score) for each in home.context["recent"]] == [("", None)] * 2
    assert "Passed" not in words(home)
    assert "copied for review" in words(client.get(home.context["recent"][1].get_absolute_url()))


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "Europe/London", "America/St_Johns"])
def test_a_period_has_whole_hours_and_ends_with_now_across_a_change_of_clocks(zone, monkeypatch):
    for step in range(96):
        now = datetime(2026, 3, 28, 12, 10, tzinfo=UTC) + timedelta(minutes=30 * step)
        monkeypatch.setattr(timezone, "now", lambda now=now: now)
        for period in PERIODS.values():
            with timezone.override(zone):
                edges = period.edges()
            assert edges[-2] <= now < edges[-1]
            assert (edges, {edge.minute for edge in edges}) == (sorted(set(edges)), {0})


def test_the_95th_percentile_is_the_bound_of_its_bucket():
    totals = Totals()
    assert totals.p95_ms is None
    totals.durations.update({"1024": 5, "108": 95})
    assert totals.p95_ms == 108
    totals.durations.update({"1024": 1})
    assert totals.p95_ms == 1024

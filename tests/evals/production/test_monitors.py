from datetime import timedelta
from itertools import count
from threading import Event
from types import SimpleNamespace

import pytest
from django.db.models import F
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from agents.models import Transcript
from evalplatform.accounts.models import Membership
from evalplatform_sdk.runtime.messages import Failure
from evalplatform_sdk.scoring.functions.text import Contains
from evalplatform_sdk.scoring.protocol import FieldScore, Score
from evals.executions.services.launch import launch
from evals.models import (
    Alert,
    Monitor,
    MonitorResult,
    MonitorRollup,
    MonthlySpend,
    Notice,
    ReviewItem,
)
from evals.production.services.monitors import intake
from evals.production.services.monitors.filters import is_sampled
from evals.production.services.monitors.store import MonitorStore
from evals.production.services.policy import set_policy
from evals.production.services.retention import purge
from evals.reviews.services.reviews import review_item
from tests.support import jobs, spans
from tests.support.api import Api
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    LanguageModelFactory,
    TestCaseFactory,
    answered,
    member,
)
from tests.support.scripted import ScriptedServer, chat_reply, error_reply

pytestmark = [pytest.mark.django_db(transaction=True)]


def on_both(test):
    return pytest.mark.postgres(pytest.mark.sqlite(test))


POLITE = [{"id": "contains", "config": {"value": "please"}}]
JUDGED = [{"id": "llm_as_judge", "config": {"prompt": "Is it polite?"}}]
LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture
def agent(project, editor):
    return AgentFactory(project=project, created_by=editor, name="shop")


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


@pytest.fixture
def watch(api, agent):
    def create(expect=201, **fields):
        body = {"agent_id": str(agent.pk), "name": "Polite", "functions": POLITE} | fields
        answer = api.post("monitor", body, expect)
        return f"monitor/{answer['id']}" if expect == 201 else answer

    return create


@pytest.fixture
def say(agent):
    def record(answer="Yes, please.", *, failure=None, **fields):
        columns = Transcript.columns(answered(answer=answer, failure=failure, duration_ms=100))
        fields = {"trigger": "api", "revision": agent.active_revision} | fields
        return Transcript.objects.create(project=agent.project, agent=agent, **columns | fields)

    return record


@pytest.fixture
def judge(project):
    """Each call costs one dollar."""
    script = SimpleNamespace(reply=verdict("Fine."), answer=lambda request: script.reply)
    with ScriptedServer(lambda request: script.answer(request)) as server:
        prices = {"input": 0, "output": 1_000_000}
        model = LanguageModelFactory(project=project, base_url=server.base_url, prices=prices)
        script.server, script.fields = server, {"functions": JUDGED, "judge_id": str(model.pk)}
        yield script


def verdict(reasoning):
    text = f'{{"reasoning": "{reasoning}", "verdict": "pass", "score": 100}}'
    return chat_reply(text, usage={"prompt_tokens": 1, "completion_tokens": 1})


def work():
    intake.tend_monitors()
    jobs.run_all()


def figures(api, path):
    """Those of its counts that are not 0."""
    shown = api.get(path)
    names = [name for name in shown if name.endswith("_count")]
    counts = {name.removesuffix("_count"): shown[name] for name in (*names, "backlog")}
    assert sum(counts.values()) == shown["volume"]
    return {name: count for name, count in (counts | shown["skipped"]).items() if count}


@on_both
def test_each_new_transcript_gets_one_outcome_and_only_a_whole_answer_passes(api, watch, say):
    say()
    path = watch()
    say(), say("No."), say(trigger="eval"), say(status="running")
    say(failure=Failure(kind="agent", message="It broke."))
    say(incomplete="No span says what the user asked.")
    work()
    Transcript.objects.update(awaits_monitors=True)
    work()
    assert figures(api, path) == {"pass": 1, "fail": 1, "error": 1, "skipped": 1, "incomplete": 1}
    results = api.list(f"{path}/result")
    assert [(r["outcome"], r["sequence"]) for r in results] == [
        *(("skipped", None), ("error", 3), ("fail", 2), ("pass", 1))
    ]
    assert (results[1]["reason"], results[1]["agent_failed"]) == ("It broke.", True)
    durations = [rollup.durations["108"] for rollup in MonitorRollup.objects.all()]
    assert sum(durations) == 4


@on_both
def test_a_transcript_that_commits_after_later_ones_is_still_scored(api, watch, say):
    path = watch()
    first = say()
    work()
    Transcript.objects.filter(pk=say().pk).update(updated_at=first.updated_at - timedelta(0, 0, 1))
    work()
    assert figures(api, path) == {"pass": 2}


def test_a_trace_is_scored_once_its_spans_stop_and_not_again(api, watch, editor, settings):
    path, exporter = watch(), spans.Exporter(editor)
    exporter.send(spans.span(1, {"gen_ai.operation.name": "invoke_agent"}))
    work()
    assert figures(api, path) == {}
    settings.MONITOR_SETTLE_SECONDS = 0
    work()
    assert figures(api, path) == {"skipped": 1, "incomplete": 1}
    asked = [spans.says("user", "Hi")]
    exporter.send(spans.span(2, spans.chat(asked, spans.says("assistant", "Yes, please."))))
    work()
    assert not api.list(f"{path}/result")[0]["transcript_changed"]
    exporter.send(spans.span(3, spans.chat(asked, spans.says("assistant", "No."))))
    work()
    assert figures(api, path) == {"pass": 1}
    assert api.list(f"{path}/result")[0]["transcript_changed"]


@given(st.text(), st.floats(0, 1), st.floats(0, 1))
def _a_higher_rate_takes_all_that_a_lower_one_does(key, a, b):
    assert is_sampled(key, min(a, b)) <= is_sampled(key, max(a, b))
    assert (is_sampled(key, 0), is_sampled(key, 1)) == (False, True)


def test_sampling_takes_its_share_and_a_higher_rate_takes_all_that_a_lower_one_does():
    assert 900 < sum(is_sampled(str(n), 0.1) for n in range(10_000)) < 1100
    _a_higher_rate_takes_all_that_a_lower_one_does()


@on_both
def test_filling_in_the_past_scores_what_was_left_out_once(api, watch, say, monkeypatch):
    monkeypatch.setattr(intake, "BATCH_SIZE", 2)
    now, pro = timezone.now(), {"plan": "pro"}
    for _ in range(3):
        say(created_at=now, metadata=pro)
    path = watch(sample_rate=0, filter={"metadata": "plan=pro"})
    say(metadata=pro), say()
    work()
    assert (figures(api, path), api.list(f"{path}/result")) == ({"unsampled": 1}, [])
    api.post(path, {"sample_rate": 1})
    api.post(f"{path}/backfill", {"since": LONG_AGO})
    intake.tend_monitors()
    api.post(f"{path}/backfill", {"since": LONG_AGO}, 409)
    assert api.post(f"{path}/cancel-backfill")["backlog"] == 0
    for _ in range(2):
        api.post(f"{path}/backfill", {"since": LONG_AGO})
        work(), work(), work()
        assert figures(api, path) == {"pass": 4}
    assert all(result["backfilled"] for result in api.list(f"{path}/result"))


def test_what_could_not_be_scored_live_is_refused_with_the_reason(watch):
    for fields, status, reason in [
        ({"functions": ["exact_match"]}, 422, "exact_match needs an expected value"),
        ({"functions": ["reference_judge"]}, 422, "which a live transcript does not have"),
        ({"functions": ["scorers.py:brief"]}, 422, "make it a plugin or a webhook"),
        ({"functions": []}, 422, "functions"),
        ({"functions": JUDGED}, 400, "needs a judge"),
        ({"filter": {"colour": "red"}}, 422, "colour"),
        ({"sample_rate": 2}, 422, "sample_rate"),
    ]:
        assert reason in str(watch(status, **fields))
    assert not Monitor.objects.exists()


def test_new_functions_start_a_version_and_leave_history_alone(api, watch, say):
    path = watch()
    say()
    work()
    assert api.post(path, {"name": "Kind", "functions": POLITE})["version"] == 1
    say()
    intake.tend_monitors()
    api.post(path, {"functions": [{"id": "contains", "config": {"value": "thanks"}}]})
    work()
    assert [(r["version"], r["outcome"]) for r in api.list(f"{path}/result")] == [
        *((2, "fail"), (1, "pass"))
    ]
    counted = MonitorRollup.objects.exclude(volume=0).order_by("version")
    assert list(counted.values_list("volume", "pass_count")) == [(1, 1), (1, 0)]


def test_a_pause_keeps_the_backlog_and_skips_what_arrives(api, watch, say):
    path = watch()
    say()
    intake.tend_monitors()
    api.post(f"{path}/pause")
    say()
    work()
    assert figures(api, path) == {"backlog": 1, "skipped": 1, "paused": 1}
    api.post(f"{path}/resume")
    work()
    assert figures(api, path) == {"pass": 1, "skipped": 1, "paused": 1}


@on_both
def test_a_daily_cap_stops_it_until_it_is_raised_or_the_day_ends(
    api, watch, say, judge, monkeypatch
):
    monkeypatch.setattr(MonitorStore, "concurrency", 1)
    path = watch(**judge.fields, max_cost_per_day=1)
    say(), say(), say()
    work(), work()
    assert (api.get(path)["state"], figures(api, path)) == (
        "over_budget",
        {"pass": 1, "backlog": 2},
    )
    api.post(path, {"max_cost_per_day": 2})
    work()
    assert (api.get(path)["cost_today"], figures(api, path)["backlog"]) == (2, 1)

    Monitor.objects.update(day=timezone.localdate() - timedelta(days=1))
    MonitorResult.objects.update(created_at=F("created_at") - timedelta(days=1))
    say()
    work()
    assert figures(api, path) == {"pass": 3, "skipped": 1, "over_budget": 1}
    assert (api.get(path)["cost_today"], MonthlySpend.objects.get().cost) == (1, 3)


def test_the_past_leaves_half_of_each_days_budget_to_live_transcripts(
    api, watch, say, judge, monkeypatch
):
    monkeypatch.setattr(MonitorStore, "concurrency", 1)
    say(), say(), say()
    path = watch(**judge.fields, max_cost_per_day=3)
    api.post(f"{path}/backfill", {"since": LONG_AGO})
    work(), work()
    assert figures(api, path) == {"pass": 2, "backlog": 1}
    live = say()
    work()
    assert live.monitor_results.get().outcome == "pass"
    Monitor.objects.update(day=timezone.localdate() - timedelta(days=1))
    work()
    assert figures(api, path) == {"pass": 4}


def test_calls_under_way_are_saved_when_the_past_is_held_back(api, watch, say, judge, monkeypatch):
    fine, turns, held_back = judge.reply, count(), Event()
    complete = MonitorStore._complete_if_done

    def reply(_):
        if next(turns):
            held_back.wait(30)
        return fine

    def completing(store, monitor):
        is_done = complete(store, monitor)
        if monitor.holds_back_past and not is_done:
            held_back.set()
        return is_done

    judge.answer = reply
    monkeypatch.setattr(MonitorStore, "_complete_if_done", completing)
    say(), say()
    path = watch(**judge.fields, max_cost_per_day=2)
    api.post(f"{path}/backfill", {"since": LONG_AGO})
    work()
    assert (figures(api, path), api.get(path)["cost_today"]) == ({"pass": 2}, 2)


def test_a_spent_budget_is_one_alert_until_scoring_goes_on(api, watch, say, judge, project):
    api.post("channel", {"name": "Ours", "kind": "webhook", "url": judge.server.url})
    path = watch(**judge.fields, max_cost_per_day=1)
    say(), work(), say(), work(), work()
    assert (api.get(path)["state"], api.get(path)["alerting"]) == ("over_budget", True)
    [told] = Notice.objects.all()
    assert told.event == "monitor.interrupted"
    assert "Today's budget of $1" in told.message
    for cap, endings in ((1, [""]), (None, ["recovered"])):
        type(project).objects.update(monthly_max_cost=cap)
        Monitor.objects.update(day=timezone.localdate() - timedelta(days=1), max_cost_per_day=9)
        work()
        assert [alert.ending for alert in Alert.objects.filter(kind="scoring")] == endings
    assert Notice.objects.latest("created_at").event == "monitor.recovered"


def test_a_wrong_key_halts_it_with_the_cause_and_nothing_is_lost(api, watch, say, judge):
    path, judge.reply = watch(**judge.fields), error_reply(401, "Bad key")
    say()
    work()
    say()
    work()
    shown = api.get(path)
    assert (shown["state"], figures(api, path)) == ("halted", {"backlog": 2})
    assert "key" in shown["message"]
    judge.reply = verdict("Fine.")
    api.post(f"{path}/resume")
    work()
    assert figures(api, path) == {"pass": 2}


def test_it_makes_one_call_at_a_time_while_an_execution_has_work(watch, judge, agent, editor):
    watch(**judge.fields)
    store = MonitorStore(Monitor.objects.get())
    store.record.lease_id = store._lease_id
    assert store._free_slots(store.record) == 16
    eval_run = EvalRunFactory(project=agent.project, created_by=editor, agent=agent)
    TestCaseFactory(project=agent.project, eval_set=eval_run.eval_set)
    launch(actor=editor, eval_run=eval_run)
    assert store._free_slots(store.record) == 1


def test_it_halts_when_its_owner_leaves_until_someone_takes_it_over(watch, say, editor, admin):
    path, api = watch(), Api(admin, Monitor.objects.get().project)
    Membership.objects.filter(user=editor).delete()
    say()
    work()
    assert (api.get(path)["state"], figures(api, path)) == ("halted", {"backlog": 1})
    assert api.post(f"{path}/resume")["owner_user_id"] == str(admin.uuid)
    work()
    assert figures(api, path) == {"pass": 1}


def test_whoever_sees_only_their_own_runs_gets_no_monitor_or_count(watch, agent, project):
    path, other = watch(), Api(member(project), project)
    assert other.get(path)
    agent.run_visibility = "owner_only"
    agent.save()
    assert other.list("monitor") == []
    other.get(f"{path}/result", 404)
    other.post("monitor", {"agent_id": str(agent.pk), "name": "A", "functions": POLITE}, 403)


@on_both
def test_results_are_masked_and_go_with_their_transcripts_but_the_counts_stay(
    api, watch, say, judge, admin, project
):
    set_policy(actor=admin, project=project, mask=["email"], retention_days=1)
    path, judge.reply = watch(**judge.fields), verdict("It names bo@example.com.")
    say("Write to al@example.com.", created_at=timezone.now() - timedelta(days=2))
    work()
    (result,) = api.list(f"{path}/result")
    assert "@example.com" not in str(result)
    assert all("[email]" in result["functions"][0][key] for key in ("prompt", "reply", "reason"))
    purge()
    assert (api.list(f"{path}/result"), figures(api, path)) == ([], {"pass": 1})
    say(created_at=timezone.now() - timedelta(days=2))  # The same log is imported again.
    work()
    assert figures(api, path) == {"pass": 1}


def test_masking_covers_the_fields_that_a_plugin_scores(
    api, watch, say, admin, project, monkeypatch
):
    async def score(*_):
        return Score(value=0, fields={"to": FieldScore(score=0, reason="It is al@example.com.")})

    monkeypatch.setattr(Contains, "score", score)
    set_policy(actor=admin, project=project, mask=["email"])
    path = watch()
    say()
    work()
    (result,) = api.list(f"{path}/result")
    assert result["functions"][0]["fields"]["to"]["reason"] == "It is [email]."


@on_both
def test_a_reviewed_sample_gives_the_corrected_rate_of_all_results(
    api, watch, say, reviewer, client
):
    path = watch()
    for answer in ["Yes, please."] * 9 + ["No."] * 3:
        say(answer)
    work()
    api.get(f"{path}/audit", 404)
    review = api.post(f"{path}/review", {"size": 10})
    assert (review["count"], jobs.pending) == (10, [])
    client.force_login(reviewer)
    assert client.get(ReviewItem.objects.first().get_absolute_url()).status_code == 200
    for item in ReviewItem.objects.all():
        assert item.result.outcome == item.result.transcript.monitor_results.get().outcome
        review_item(actor=reviewer, item=item, verdict="fail")
    audit = api.get(f"{path}/audit")
    assert (audit["scored"], audit["judge_pass_rate"]) == (12, 0.75)
    assert audit["corrected_pass_rate"] < 0.2

    chosen = {"result_ids": [r["id"] for r in api.list(f"{path}/result", outcome="fail")]}
    assert api.post(f"{path}/review", chosen)["count"] == 3
    api.post(f"{path}/review", chosen, 409)
    api.delete(path)
    assert ReviewItem.objects.count() == 13

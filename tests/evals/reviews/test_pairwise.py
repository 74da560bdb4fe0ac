from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.utils import timezone

from agents.models import LanguageModel
from evalplatform.accounts.models import Project
from evalplatform_sdk.lib.errors import Conflict, NotEvaluable, Refused
from evals.engine.sweeper import sweep
from evals.executions.services.budgets import set_monthly_budget
from evals.jobs import judge as judge_job
from evals.models import MonthlySpend, PairwiseJudgement
from evals.reviews.services.judge_tasks import resume, stop
from evals.reviews.services.pairwise import judge_pairwise, pairwise_report
from tests.support import jobs
from tests.support.factories import finished
from tests.support.reviewing import keyword_judge, rows_of, run_recorded
from tests.support.scripted import HANG, chat_reply, error_reply
from tests.support.services import wait_until

pytestmark = pytest.mark.postgres


@pytest.fixture
def sides(judged, judge, admin):
    baseline = judged(["long answer", "short", "short", "equal"])
    candidate = judged(["short", "long answer", "long answer", "alike"])
    judge.requests.clear()
    return {"actor": admin, "baseline": baseline, "candidate": candidate}


def settled(judgement):
    jobs.run_all()
    return PairwiseJudgement.objects.get(pk=judgement.pk)


def report_of(judgement):
    return pairwise_report(actor=judgement.created_by, judgement=settled(judgement))


def test_a_choice_that_follows_the_position_is_a_tie_and_is_reported(sides, judge):
    before = MonthlySpend.objects.get().tokens
    report = report_of(judge_pairwise(**sides))
    assert (report.candidate_wins, report.baseline_wins, report.ties) == (2, 1, 1)
    assert (report.consistent, report.chose_first, report.chose_second) == (3, 1, 0)
    assert (report.win_rate, report.preferred) == (0.625, "neither")
    assert len(judge.requests) == 8
    assert MonthlySpend.objects.get().tokens - before == 8 * 15


def test_added_and_edited_cases_are_left_unpaired(sides, judge, project, tmp_path):
    rows = rows_of(["a", "b", "c", "d", "e"])
    rows[0]["input"] = "Reworded?"
    candidate = run_recorded(sides["actor"], project, tmp_path, rows, judge.base_url)
    report = report_of(judge_pairwise(**sides | {"candidate": candidate}))
    assert (report.judged, report.unpaired) == (3, 2)


def test_it_takes_two_executions_an_answered_case_and_a_judge(project, editor):
    baseline = finished(["pass"], project=project, created_by=editor)
    others = [finished([outcome], baseline.eval_run) for outcome in ("error", "fail")]
    for candidate, cause in zip([baseline, *others], ["same", "share no", "no judge"], strict=True):
        with pytest.raises(Refused, match=cause):
            judge_pairwise(actor=editor, baseline=baseline, candidate=candidate)


def test_an_unreadable_choice_is_an_error_and_resuming_retries_only_that(sides, judge):
    judge.handler = lambda sent: (
        chat_reply("Both.") if "alike" in sent.prompt else keyword_judge(sent)
    )
    judgement = judge_pairwise(**sides)
    report = report_of(judgement)
    assert (report.errors, report.ties, report.judged) == (1, 0, 3)

    judge.handler, judge.requests = keyword_judge, []
    report = report_of(resume(actor=sides["actor"], task=judgement))
    assert (report.errors, report.judged, len(judge.requests)) == (0, 4, 2)


def test_a_wrong_key_stops_it_and_starting_again_continues_it(sides, judge):
    judge.handler = error_reply(401, "Incorrect API key")
    stopped = settled(judge_pairwise(**sides))
    assert (stopped.status, stopped.done_count) == ("stopped", 0)
    assert "Incorrect API key" in stopped.message

    judge.handler = keyword_judge
    again = settled(judge_pairwise(**sides))
    assert (again.pk, again.status, again.message) == (stopped.pk, "completed", "")


def test_a_stopped_judgement_makes_no_call(sides, judge):
    judgement = stop(actor=sides["actor"], task=judge_pairwise(**sides))
    assert (settled(judgement).status, judge.requests) == ("stopped", [])


@pytest.fixture
def hung(sides, judge):
    """A judgement whose every call hangs, and the job that waits for them."""
    judge.handler = HANG
    judgement = judge_pairwise(**sides)
    _, arguments = jobs.pending.pop()
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(judge_job, *arguments)
        wait_until(lambda: len(judge.requests) == 4)
        judge.handler = keyword_judge
        yield judgement, job
        PairwiseJudgement.objects.update(lease_id=None)


def test_stopping_breaks_off_calls_that_hang(hung, admin):
    judgement, job = hung
    stop(actor=admin, task=judgement)
    wait_until(job.done)
    assert (job.result(), jobs.pending) == (None, [])
    assert (settled(judgement).status, settled(judgement).done_count) == ("stopped", 0)


@pytest.mark.parametrize("by", ["a person", "the budget"])
def test_resuming_does_not_wait_for_calls_that_hang(hung, admin, by):
    judgement, job = hung
    with transaction.atomic():  # The old job gets no look between the two.
        if by == "a person":
            stop(actor=admin, task=judgement)
        else:
            PairwiseJudgement.objects.update(status="stopped")
        resume(actor=admin, task=judgement)
    jobs.pending.clear()  # As when the worker takes the new job for a copy of the old one.
    wait_until(job.done)
    assert (settled(judgement).status, report_of(judgement).judged) == ("completed", 4)


def test_a_job_queued_by_the_released_version_still_runs(sides):
    judgement = judge_pairwise(**sides)
    jobs.pending[:] = [("evals.jobs.judge", ("evals.PairwiseJudgement", str(judgement.pk)))]
    assert settled(judgement).status == "completed"


def test_it_waits_while_the_projects_queue_is_paused(sides, judge):
    judgement = judge_pairwise(**sides)
    Project.objects.update(queue_paused=True)
    assert (settled(judgement).status, judge.requests) == ("running", [])
    Project.objects.update(queue_paused=False)
    PairwiseJudgement.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    sweep()
    assert settled(judgement).status == "completed"


def test_a_fault_of_our_own_stops_it_instead_of_being_tried_for_ever(sides, monkeypatch):
    monkeypatch.setattr("evals.reviews.services.stores.judge_pair", None)
    stopped = settled(judge_pairwise(**sides))
    assert (stopped.status, stopped.done_count, stopped.lease_id) == ("stopped", 0, None)
    assert "unexpected TypeError" in stopped.message


def test_a_job_delivered_twice_pays_once(sides, judge):
    assert judge_pairwise(**sides) == judge_pairwise(**sides)
    jobs.run_all()
    assert len(judge.requests) == 8


@pytest.mark.parametrize("lease_id", [None, uuid4()], ids=["lost job", "dead worker"])
def test_the_sweeper_wakes_a_worker_only_once_the_lease_has_lapsed(sides, lease_id):
    judgement = judge_pairwise(**sides)
    jobs.pending.clear()
    PairwiseJudgement.objects.update(lease_id=lease_id)
    sweep()
    assert jobs.pending == []
    PairwiseJudgement.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    sweep()
    sweep()
    assert len(jobs.pending) == 1
    assert settled(judgement).status == "completed"


def test_a_worker_that_lost_its_lease_saves_nothing(sides, judge):
    def take_the_lease(request):
        with closing(connection):
            PairwiseJudgement.objects.update(lease_id=uuid4())
        return keyword_judge(request)

    judge.handler = take_the_lease
    assert not settled(judge_pairwise(**sides)).items.exclude(outcome="").exists()


def test_it_stops_at_the_monthly_budget(judged, admin, project):
    sides = {"actor": admin, "baseline": judged(["a"] * 40), "candidate": judged(["b"] * 40)}
    cap = MonthlySpend.objects.get().tokens + 1
    set_monthly_budget(actor=admin, project=project, max_cost=None, max_tokens=cap)
    sides["candidate"].refresh_from_db()
    judgement = settled(judge_pairwise(**sides))
    assert (judgement.status, judgement.done_count) == ("stopped", 16)
    with pytest.raises(Conflict, match="budget"):
        resume(actor=admin, task=judgement)


def test_a_server_does_not_read_a_key_from_its_environment(sides):
    LanguageModel.objects.update(api_key_env="JUDGE_KEY")
    with pytest.raises(NotEvaluable, match="command line"):
        judge_pairwise(**sides, judge=LanguageModel.objects.get())
    assert not PairwiseJudgement.objects.exists()

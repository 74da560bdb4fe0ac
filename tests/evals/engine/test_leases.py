from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Transcript
from evalplatform.accounts.models import Project
from evalplatform_sdk.scoring.results import CaseScore
from evals.engine.items import Report, Request
from evals.engine.result_store import ResultStore
from evals.engine.sweeper import sweep
from evals.executions.services import control
from evals.models import Execution, Lease
from tests.support import jobs
from tests.support.factories import EvalRunFactory, answered
from tests.support.running import start

pytestmark = [pytest.mark.django_db, pytest.mark.postgres, pytest.mark.sqlite]

LONG_AGO = timezone.now() - timedelta(hours=1)


@pytest.fixture
def execution():
    execution = start(EvalRunFactory(cases=12, concurrency=4))
    jobs.pending.clear()
    return execution


def lease(execution, slots, ahead=0):
    store = ResultStore(execution)
    assert store.acquire()
    return store, store.exchange(Report(), Request(slots=slots, ahead=ahead))


def passing(works):
    for work in works:
        work.run, work.score = answered(), CaseScore(outcome="pass", score=100)
        work.started_at = work.finished_at = timezone.now()
    return Report(ended=works)


def lapse():
    Lease.objects.update(expires_at=LONG_AGO)
    sweep()


def test_jobs_share_an_executions_concurrency_and_no_result(execution):
    assignments = [lease(execution, 3)[1] for _ in range(3)]
    assert [assigned.slots for assigned in assignments] == [3, 1, 0]
    assert [assigned.needs_help for assigned in assignments] == [True, False, False]
    assert len({work.id for assigned in assignments for work in assigned.claimed}) == 4


def test_a_job_never_holds_over_twice_its_slots(execution):
    assert len(lease(execution, 4, ahead=100)[1].claimed) == 8


@pytest.mark.parametrize("cap", ["execution", "project"])
def test_under_a_cap_jobs_hold_no_more_than_may_run(execution, cap):
    if cap == "execution":
        Execution.objects.update(max_tokens=16)
    else:
        Project.objects.update(monthly_max_tokens=16)
    (first, one), (second, other) = (lease(execution, 2, ahead=2) for _ in range(2))
    # Neither job hears of the other's spending, so whatever it holds it may start.
    assert len(one.claimed) + len(other.claimed) == 4
    for store, assigned in (first, one), (second, other):
        after = store.exchange(passing(assigned.claimed), Request(slots=2, ahead=2))
        assert (after.go, after.claimed) == (False, [])


def test_a_save_by_a_job_that_lost_its_lease_is_dropped(execution):
    store, assigned = lease(execution, 4)
    lapse()
    assert len(jobs.pending) == 1
    assert not store.exchange(passing(assigned.claimed), Request(slots=4)).held
    assert execution.results.filter(state="waiting", lease_id=None).count() == 12
    assert not Transcript.objects.exists()


def test_an_exchange_that_is_repeated_after_a_lost_reply_counts_once(execution):
    store, assigned = lease(execution, 4)
    report = passing(assigned.claimed)
    for _ in range(2):
        assigned = store.exchange(report, Request(slots=4))
    execution.refresh_from_db()
    assert (execution.pass_count, execution.tokens, Transcript.objects.count()) == (4, 60, 4)
    assert execution.results.exclude(lease_id=None).count() == len(assigned.claimed) == 4


@pytest.mark.parametrize("ending", ["lapse", "cancel"])
def test_a_case_that_made_an_unsafe_call_is_not_run_again_unless_asked(execution, ending):
    store, assigned = lease(execution, 4)
    held = Request(keep={work.id for work in assigned.claimed}, slots=4)
    store.exchange(Report(unsafe=assigned.claimed[:1]), held)
    arguments = {"actor": execution.created_by, "execution": execution}
    lapse() if ending == "lapse" else control.cancel(**arguments)
    assert control.resume(**arguments).error_count == 1
    assert "unsafe to repeat" in execution.results.get(outcome="error").reason
    assert control.resume(**arguments, retry_unsafe=True).error_count == 0


def test_an_answer_that_was_saved_survives_its_lease_even_after_an_unsafe_call(execution):
    store, assigned = lease(execution, 1)
    (work,) = passing(assigned.claimed).ended
    held = Request(keep={work.id}, slots=1)
    store.exchange(Report(unsafe=[work]), held)
    store.exchange(Report(answered=[work]), held)
    lapse()
    (again,) = lease(execution, 1)[1].claimed
    assert (again.id, again.run) == (work.id, work.run)


def test_the_sweeper_queues_a_lost_job_once_but_not_while_its_launch_may_be_undone(execution):
    sweep()
    assert jobs.pending == []
    Execution.objects.update(queued_at=LONG_AGO)
    sweep()
    sweep()
    assert jobs.pending == [("evals.jobs.drain", (str(execution.pk),))]


def test_the_sweeper_pauses_what_only_a_vanished_command_could_run(execution):
    Execution.objects.update(queued_at=LONG_AGO, updated_at=LONG_AGO, needs_environment=True)
    sweep()
    execution.refresh_from_db()
    assert (execution.status, jobs.pending) == ("paused", [])
    assert f"evalplatform resume {execution.pk}" in execution.message

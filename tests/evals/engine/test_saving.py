import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection, connections, transaction
from django.db.models.functions import Now

from agents.models import Transcript
from evals.engine.result_store import ResultStore
from evals.engine.sweeper import sweep
from evals.models import Lease
from tests.evals.engine.test_drain import GOOD_MARK, Turnstile, judged_by, on
from tests.support.running import run, start
from tests.support.scripted import chat_reply
from tests.support.services import wait_until

pytestmark = pytest.mark.django_db(transaction=True)

# Each raises what its database does for a value that is too large.
TRIGGERS = {
    "sqlite": [
        "CREATE TRIGGER refuse BEFORE {event} ON {table} WHEN {when} "
        "BEGIN SELECT zeroblob(9000000000); END",
    ],
    "postgresql": [
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN RAISE program_limit_exceeded; END'",
        "CREATE TRIGGER refuse BEFORE {event} ON {table} FOR EACH ROW WHEN ({when}) "
        "EXECUTE FUNCTION refuse()",
    ],
}
UNDO = {"sqlite": "DROP TRIGGER refuse", "postgresql": "DROP FUNCTION refuse CASCADE"}


@contextmanager
def refusing(event, table, when):
    with connection.cursor() as cursor:
        for statement in TRIGGERS[connection.vendor]:
            cursor.execute(statement.format(event=event, table=table, when=when))
        try:
            yield
        finally:
            cursor.execute(UNDO[connection.vendor])


@pytest.mark.parametrize("judged", [False, True])
@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_transcript_that_cannot_be_stored_is_one_error_and_is_paid_for_once(serve, judged):
    model = serve()
    eval_run = judged_by(serve(GOOD_MARK), model, cases=6) if judged else on(model, cases=6)
    with refusing("INSERT", "agents_transcript", "NEW.output = 'Question 2'"):
        execution = run(eval_run)
    assert (execution.status, execution.pass_count, execution.error_count) == ("completed", 5, 1)
    error = execution.results.get(outcome="error")
    assert (error.case.key, error.score, error.transcript) == ("case-2", None, None)
    assert "could not store" in error.reason
    assert (len(model.requests), Transcript.objects.count()) == (6, 5)
    assert execution.tokens == 6 * 15 * (1 + judged)


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_score_that_cannot_be_stored_is_one_error_that_keeps_its_answer(serve):
    with refusing("UPDATE", "evals_jobresult", "NEW.position = 2 AND NEW.outcome = 'pass'"):
        execution = run(on(serve(), cases=6))
    assert (execution.status, execution.pass_count, execution.error_count) == ("completed", 5, 1)
    assert execution.results.get(outcome="error").transcript.output == "Question 2"


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_write_that_can_never_work_stops_the_execution_and_is_not_waited_out(serve):
    with refusing("UPDATE", "evals_jobresult", "NEW.outcome <> ''"):
        execution = run(on(serve(chat_reply("Hi")), cases=2))
    assert (execution.status, execution.verdict) == ("failed", "inconclusive")


@pytest.mark.parametrize("rival", ["sweeper", "job"])
def test_a_write_that_locks_sqlite_for_longer_than_a_lease_costs_no_answer(
    serve, drain_in_background, settings, rival
):
    settings.LEASE_SECONDS = 1
    turnstile = Turnstile(0)
    model = serve(turnstile)
    execution = start(on(model, cases=4, concurrency=4))
    job = drain_in_background(execution)
    wait_until(lambda: len(model.requests) == 4)

    def take_over():
        store = ResultStore(execution)
        sweep() if rival == "sweeper" else store.acquire()
        connections.close_all()

    with ThreadPoolExecutor() as threads:
        with transaction.atomic():
            turnstile.opened.set()
            wait_until(Lease.objects.filter(expires_at__lt=Now()).exists)
            # A newcomer tries the lock more often than a writer that has waited long.
            taking_over = threads.submit(take_over)
            time.sleep(0.02)
        taking_over.result()
    job.result()
    execution.refresh_from_db()
    assert (execution.pass_count, len(model.requests)) == (4, 4)

"""`manage.py rqworker`, as someone who knows django-rq would start it."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.faults import CASES, LEASE, launch_and_leave, outcomes, wait_for_end
from tests.support.installation import ROOT

pytestmark = pytest.mark.team


@contextmanager
def rqworker(installation, *arguments):
    command = [sys.executable, ROOT / "manage.py", "rqworker", *arguments]
    env = installation.env | LEASE
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_it_finishes_what_a_killed_worker_left_and_stops_when_asked(team, start_model):
    model, first = start_model(latency_ms=100), team.worker(**LEASE)
    launch_and_leave(team, team.write_suite(model.url, CASES, concurrency=16), model)
    first.kill()

    with rqworker(team, "default") as worker:
        wait_for_end(team)
        worker.terminate()
        assert worker.wait() == 0
    assert outcomes(team) == (CASES, 0)


def test_a_burst_ends_once_no_job_waits(team):
    with rqworker(team, "--burst") as worker:
        assert worker.wait(60) == 0


def test_embedded_it_says_what_it_needs(embedded):
    with rqworker(embedded) as worker:
        assert "needs DATABASE_URL and REDIS_URL" in worker.stderr.read()
        assert worker.wait() == 1

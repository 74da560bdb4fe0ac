"""Runs executions to their end in the test's own process."""

from evals.executions.services.launch import launch
from tests.support import jobs


def start(eval_run, **keywords):
    return launch(actor=eval_run.created_by, eval_run=eval_run, **keywords)


def drained(execution):
    jobs.run_all()
    execution.refresh_from_db()
    return execution


def run(eval_run, **keywords):
    return drained(start(eval_run, **keywords))

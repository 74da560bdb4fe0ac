"""Runs a team server's jobs."""

import time
from functools import partial
from importlib import import_module

import click
from django.conf import settings
from django.db import connections

from evalplatform.cli.signals import POLL_SECONDS, stop_on_signals
from evalplatform.lib.dispatch import join_threads, start_thread, stop_deadline, stopping
from evalplatform.lib.periodic import start_periodic_tasks
from evalplatform_sdk.lib.errors import Refused
from evals.engine.capacity import capacity

CONCURRENCY = 256
# Loaded up front, so that the first job starts at once.
NEEDED_BY_JOBS = ("evals.engine.job", "evals.engine.result_store", "aiohttp", "redis.asyncio")


@click.command()
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=CONCURRENCY,
    show_default=True,
    help="The most cases that this worker runs at once.",
)
def worker(concurrency: int) -> None:
    """Run executions for a team server. Start as many as you like, on any machines."""
    require_queue()
    run_worker(concurrency)


def require_queue() -> None:
    if not settings.REDIS_URL:
        raise Refused("A worker needs DATABASE_URL and REDIS_URL. Embedded, `serve` does its work.")


def run_worker(concurrency: int, *, burst: bool = False) -> None:
    """Run jobs and periodic tasks until a signal or, in a burst, until no job waits."""
    from evalplatform.lib.workers import work

    for module in NEEDED_BY_JOBS:
        import_module(module)
    capacity.limit = concurrency
    stop_on_signals()
    threads = [
        start_thread(partial(work, burst=burst), f"rq-{number}")
        for number in range(settings.WORKER_JOBS)
    ]
    start_periodic_tasks()
    click.echo(f"Working on up to {concurrency} cases at once.", err=True)
    connections.close_all()  # This thread checked the schema, and only waits from here on.
    # Not `stopping.wait`: a signal's handler runs on this thread, and would find the lock held.
    while not stopping.is_set() and any(thread.is_alive() for thread in threads):
        time.sleep(POLL_SECONDS)
    stopping.set()
    join_threads(stop_deadline())

"""Hands a function to a worker: through RQ on a team server, on a thread when embedded.

The queue only wakes workers, and may lose a job. Callers keep their state in the database, pass
ids, and have a periodic task pick up whatever was lost.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import connections
from django.utils.module_loading import import_string

from evalplatform_sdk.lib.errors import QueueUnavailable

if TYPE_CHECKING:
    from rq import Queue

logger = logging.getLogger(__name__)

# Set when the process is asked to stop. Long jobs watch it and hand their work back.
stopping = threading.Event()

SAVING_SECONDS = 5

_threads: set[threading.Thread] = set()

Backend = Callable[[str, tuple[str, ...]], None]


def enqueue(function: str, *args: str) -> None:
    """Have a worker call the function at this dotted path. Raises `QueueUnavailable`."""
    backend: Backend = import_string(settings.DISPATCH_BACKEND)
    backend(function, args)


def to_thread(function: str, args: tuple[str, ...]) -> None:
    def work() -> None:
        try:
            import_string(function)(*args)
        except Exception:
            logger.exception("The job %s failed", function)

    start_thread(work, function)


def start_thread(work: Callable[[], None], name: str) -> threading.Thread:
    """Background work that a stopping process waits for."""

    def run() -> None:
        _threads.add(thread)
        try:
            work()
        finally:
            connections.close_all()
            _threads.discard(thread)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread


def stop_deadline() -> float:
    """When a stop that begins now gives up: the grace, and time to save what it cut short."""
    return time.monotonic() + float(settings.STOP_GRACE_SECONDS) + SAVING_SECONDS


def join_threads(deadline: float) -> None:
    """Wait for this process's background work, which ends soon once `stopping` is set."""
    for thread in list(_threads):
        thread.join(max(0, deadline - time.monotonic()))


def to_redis(function: str, args: tuple[str, ...]) -> None:
    from redis import RedisError

    try:
        # No time limit: RQ enforces one by raising inside the job, and leases do it better.
        queue().enqueue(function, *args, job_timeout=-1, result_ttl=0, failure_ttl=86_400)
    except RedisError as error:
        raise QueueUnavailable("The queue cannot be reached. Try again shortly.") from error


def backlog() -> int:
    """How many jobs wait for a free worker."""
    return _ask_redis(lambda: queue().count)


def worker_count() -> int:
    def count() -> int:
        from rq import Worker

        return Worker.count(queue=queue())

    return _ask_redis(count)


def queue() -> "Queue":
    return _queue(settings.RQ_QUEUES["default"]["URL"])


@cache
def _queue(url: str) -> "Queue":
    """Kept, since django-rq opens new connections for each queue that it hands out."""
    from django_rq import get_queue

    return get_queue()


def _ask_redis(question: Callable[[], int]) -> int:
    if not settings.REDIS_URL:
        return 0
    from redis import RedisError

    try:
        return question()
    except RedisError:
        return 0

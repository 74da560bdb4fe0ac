"""Runs several RQ workers as threads, so that one process can drain several executions."""

import logging
import threading
from contextlib import suppress
from typing import Any

from django.db import connections
from django_rq import get_worker
from redis import RedisError
from rq import Queue, SimpleWorker, worker_registration
from rq.executions import Execution
from rq.job import Job
from rq.timeouts import TimerDeathPenalty

from evalplatform.lib.dispatch import stopping

logger = logging.getLogger(__name__)

# A worker stops listening this often, in seconds, to see whether it should stop.
LISTEN_SECONDS = 1
HEARTBEAT_SECONDS = 10
# RQ forgets a silent worker a minute after this.
WORKER_TTL = 30


class ThreadWorker(SimpleWorker):
    # Signals reach only the main thread.
    death_penalty_class = TimerDeathPenalty

    def _install_signal_handlers(self) -> None:
        pass

    def subscribe(self) -> None:
        """No commands come by pub/sub: a job is stopped through the database."""

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> Any:
        listen = timeout and LISTEN_SECONDS  # A burst has no timeout, and waits for nothing.
        while not stopping.is_set():
            if not self.connection.sismember(self.redis_workers_keys, self.key):
                raise RedisError("Redis no longer knows this worker.")
            if (found := super().dequeue_job_and_maintain_ttl(listen, listen)) or not listen:
                return found
        return None

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0.0) -> int:
        return self.worker_ttl + 60

    def perform_job(self, job: Job, queue: Queue, execution: Execution) -> bool:
        """`SimpleWorker` is silent during a job, so RQ would take a long one for a crash."""
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(HEARTBEAT_SECONDS):
                with suppress(RedisError):
                    self.maintain_heartbeats(job, execution)
                    worker_registration.register(self)  # Redis may have been flushed.

        heartbeat = threading.Thread(target=beat, name="rq-heartbeat", daemon=True)
        heartbeat.start()
        try:
            return super().perform_job(job, queue, execution)
        finally:
            ended.set()
            heartbeat.join()
            connections.close_all()


def work(*, burst: bool = False) -> None:
    """Run jobs on this thread until the process stops or, in a burst, until none waits."""
    # A worker ends when Redis goes away or forgets it. A new one then registers afresh.
    while not stopping.is_set():
        try:
            worker = get_worker(worker_class=f"{__name__}.ThreadWorker", worker_ttl=WORKER_TTL)
            worker.work(burst=burst, logging_level="WARNING")
            if burst:
                return
        except RedisError as error:
            logger.warning("Waiting for Redis: %s", error)
        stopping.wait(1)

import threading

import pytest
from rq import Worker

from evalplatform.lib import dispatch, workers
from tests.support.services import wait_until

released = threading.Event()


def long_job():
    released.wait(60)


@pytest.fixture
def busy_worker(redis_queue, monkeypatch):
    monkeypatch.setattr(workers, "HEARTBEAT_SECONDS", 0.05)
    released.clear()
    dispatch.to_redis(f"{__name__}.long_job", ())
    thread = threading.Thread(target=workers.work, kwargs={"burst": True})
    thread.start()
    wait_until(lambda: redis_queue.started_job_registry.count)
    yield Worker.all(queue=redis_queue)[0]
    released.set()
    thread.join()


def test_a_worker_in_a_long_job_renews_itself_and_the_job(redis_queue, busy_worker):
    redis, started = redis_queue.connection, redis_queue.started_job_registry
    [(job, expiry)] = redis.zrange(started.key, 0, -1, withscores=True)
    redis.expire(busy_worker.key, 30)

    wait_until(lambda: redis.ttl(busy_worker.key) > 30, 10)
    wait_until(lambda: redis.zscore(started.key, job) > expiry, 10)
    started.cleanup(expiry)
    assert (started.count, redis_queue.failed_job_registry.count) == (1, 0)


def test_a_busy_worker_is_counted_again_after_redis_is_flushed(redis_server, busy_worker):
    redis_server.flush()
    assert wait_until(dispatch.worker_count, 10) == 1

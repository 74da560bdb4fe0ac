"""django-rq's pages, behind our access rule."""

import pytest
from django.urls import reverse
from rq import Worker

from evalplatform.admin import rq
from evalplatform.lib import dispatch
from tests.support.pages import words

HOME = "/admin/django-rq/"


@pytest.fixture
def owner(staff, admin):
    admin.is_superuser = True
    return staff(admin)


@pytest.fixture
def job(redis_queue):
    dispatch.to_redis("evals.jobs.drain", ("an-execution",))
    return redis_queue.jobs[0]


def test_no_page_opens_or_acts_for_staff_who_do_not_own_the_installation(staff, admin, job):
    client = staff(admin)
    for route in rq.urlpatterns:
        values = {name: job.id if name == "job_id" else 0 for name in route.pattern.converters}
        path = reverse(
            f"admin:{route.name}",
            kwargs=values,
        )
        assert (client.get(path).status_code, client.post(path).status_code) == (403, 403), path
    assert dispatch.backlog() == 1
    assert HOME not in client.get("/admin/queue/").text + client.get("/admin/").text


def test_the_owner_sees_the_jobs_and_the_workers(owner, redis_queue, job):
    page = owner.get("/admin/queue/")
    assert HOME in page.text and "No worker is running" in words(page)
    Worker([redis_queue], "first-worker").register_birth()

    assert "No worker is running" not in words(owner.get("/admin/queue/"))
    assert "evalplatform admin" in words(owner.get(HOME))
    assert owner.get(f"{HOME}stats.json").json()["queues"][0]["jobs"] == 1
    assert "first-worker" in words(owner.get(f"{HOME}workers/0/"))
    assert "evals.jobs.drain" in words(owner.get(f"{HOME}queues/0/"))
    assert "an-execution" in words(owner.get(f"{HOME}queues/0/{job.id}/"))


def test_what_is_gone_or_cannot_be_done_is_said(owner, redis_server, job):
    for gone in ("queues/7/", "queues/0/gone/delete/", "workers/0/rq:worker:gone/"):
        assert owner.get(HOME + gone).status_code == 404
    assert "cancel its execution" in owner.post(f"{HOME}queues/0/{job.id}/stop/").text

    redis_server.stop()
    assert owner.get(HOME).status_code == 503
    assert "Redis cannot be reached" in words(owner.get("/admin/queue/"))


def test_only_these_pages_may_hold_styles_and_none_may_hold_scripts(owner, redis_queue):
    theirs, ours = (owner.get(path)["Content-Security-Policy"] for path in (HOME, "/admin/queue/"))
    added = set(theirs.split("; ")) - set(ours.split("; "))
    assert [set(each.split()) for each in added] == [{"style-src", "'self'", "'unsafe-inline'"}]

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.db import connections
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from evalplatform.accounts.models import AuditEvent, Membership
from evals.models import Delivery
from evals.releases.services.deliveries import AT_ONCE_PER_CHANNEL, RETRY_AFTER, deliver_due
from evals.releases.services.notices import announce_due
from evals.releases.services.payloads import inert
from tests.support.api import Api
from tests.support.factories import EvalRunFactory, RevisionFactory, finished, member
from tests.support.running import run
from tests.support.scripted import Reply, ScriptedServer, closed_port, in_turn
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

PASSES, FAILS = ["pass"] * 8, ["fail"] * 8


def add(api, url, kind="webhook", **fields):
    return api.post("channel", {"name": "Ours", "kind": kind, "url": url, **fields})


def send_all():
    announce_due()
    deliver_due()


def retry_now():
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
    deliver_due()


def tried(api, channel):
    """The path of a test notification that has had its first attempt."""
    delivery = api.post(f"channel/{channel['id']}/test")
    deliver_due()
    return f"delivery/{delivery['id']}"


def verified(channel, request):
    return Webhook(channel["signing_secret"]).verify(request.body, dict(request.headers))


def test_a_channel_hears_only_bad_news_unless_it_asks_and_each_once(api, receiver, eval_run):
    channel = add(api, f"{receiver.url}/bad")
    add(api, f"{receiver.url}/all", events=["execution.finished"])
    baseline = finished(PASSES, eval_run)
    send_all()
    assert [request.path for request in receiver.requests] == ["/all"]

    finished(FAILS, eval_run, RevisionFactory(agent=eval_run.agent))
    send_all()
    send_all()
    assert sorted(request.path for request in receiver.requests) == ["/all", "/all", "/bad"]
    body = verified(channel, next(each for each in receiver.requests if each.path == "/bad"))
    comparison = body["data"]["comparison"]
    assert body["type"] == "comparison.worse"
    assert (comparison["regressed"], comparison["baseline_id"]) == (8, str(baseline.pk))


def test_a_channel_hears_nothing_of_other_agents_or_of_what_its_owner_may_not_see(
    api, receiver, agent, project, admin
):
    add(api, f"{receiver.url}/owner")
    add(Api(member(project), project), f"{receiver.url}/colleague")
    other = EvalRunFactory(project=project).agent
    add(Api(admin, project), f"{receiver.url}/other-agent", agent_id=str(other.pk))
    finished(["fail"], agent=agent, rights_mode="private")
    send_all()
    assert [(r.path, r.json["type"]) for r in receiver.requests] == [("/owner", "execution.failed")]


def test_a_retry_is_not_sent_once_the_channels_owner_has_left(api, receiver, eval_run, editor):
    receiver.handler = Reply(status=500)
    add(api, receiver.url)
    finished(FAILS, eval_run)
    send_all()
    Membership.objects.filter(user=editor).delete()
    retry_now()
    assert (len(receiver.requests), Delivery.objects.get().state) == (1, "failed")


def test_a_delivery_is_retried_logged_and_sent_again_under_one_id(api, receiver):
    attempts = len(RETRY_AFTER) + 1
    receiver.handler = in_turn(*[Reply("Busy at s3cret-path-of-ours", 503)] * attempts, {})
    channel = add(api, f"{receiver.url}/s3cret-path-of-ours")
    path = tried(api, channel)
    deliver_due()
    assert len(receiver.requests) == 1
    for _ in range(attempts):
        retry_now()
    assert api.get(path)["state"] == "failed"

    api.post(f"{path}/send-again")
    deliver_due()
    log = api.get(path)
    assert log["state"] == "delivered"
    assert [attempt["status"] for attempt in log["attempts"]] == [503] * attempts + [200]
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1
    shown = str([log, api.list("channel"), list(AuditEvent.objects.values("detail"))])
    assert "s3cret" not in shown
    assert channel["signing_secret"] not in shown


@pytest.mark.parametrize(
    ("asked", "wait"),
    [
        ("900", 900),
        ("1", 5),
        ("soon", 5),
        ("1e30", 86_400),
        ("Fri, 31 Dec 2100 23:59:59 GMT", 86_400),
    ],
)
def test_the_next_attempt_waits_as_the_receiver_asks_up_to_a_day(api, receiver, asked, wait):
    receiver.handler = in_turn(Reply("Slow down", 429, headers={"Retry-After": asked}))
    tried(api, add(api, receiver.url))
    delivery = Delivery.objects.get()
    attempted = datetime.fromisoformat(delivery.attempts[0]["at"])
    assert delivery.due_at - attempted == timedelta(seconds=wait)


def test_a_receiver_that_asks_for_a_wait_is_spared_its_backlog_too(api, receiver):
    receiver.handler = lambda _: Reply("Slow down", 429, headers={"Retry-After": "900"})
    channel = add(api, receiver.url)
    for _ in range(AT_ONCE_PER_CHANNEL + 2):
        api.post(f"channel/{channel['id']}/test")
    deliver_due()
    deliver_due()
    assert len(receiver.requests) == AT_ONCE_PER_CHANNEL


def test_a_replaced_secret_signs_nothing_more(api, receiver):
    channel = add(api, receiver.url)
    replaced = api.post(f"channel/{channel['id']}/replace-secret")
    tried(api, channel)
    assert verified(replaced, receiver.requests[0])["type"] == "channel.test"
    with pytest.raises(WebhookVerificationError):
        verified(channel, receiver.requests[0])


def test_a_redirect_is_no_delivery_and_gone_switches_the_channel_off(api, receiver):
    receiver.handler = in_turn(Reply(status=302, headers={"Location": "/moved"}), Reply(status=410))
    channel = add(api, receiver.url)
    path = tried(api, channel)
    assert (api.get(path)["state"], len(receiver.requests)) == ("pending", 1)
    retry_now()
    assert api.get(f"channel/{channel['id']}")["enabled"] is False
    api.post(f"{path}/send-again", expect=409)


def test_addresses_obey_the_outbound_rule(api, receiver, settings):
    settings.OUTBOUND_ALLOW = ""
    body = {"name": "Ours", "kind": "webhook", "url": receiver.url}
    assert "EVALPLATFORM_OUTBOUND_ALLOW" in str(api.post("channel", body, expect=422))
    by_name = add(api, receiver.url.replace("127.0.0.1", "localhost"))
    log = api.get(tried(api, by_name))
    assert (log["state"], receiver.requests) == ("failed", [])
    assert "EVALPLATFORM_OUTBOUND_ALLOW" in log["attempts"][0]["error"]


def test_a_wrong_channel_is_refused_with_the_cause(api, receiver, settings):
    mail = {"name": "Ours", "kind": "email", "recipients": ["team@example.com"]}
    assert "EVALPLATFORM_EMAIL_HOST" in str(api.post("channel", mail, expect=400))
    settings.EMAIL_HOST = "127.0.0.1"
    hook = {"name": "Ours", "kind": "webhook", "url": receiver.url}
    for body, field in [
        (hook | {"url": "not an address"}, "url"),
        (hook | {"url": None}, "url"),
        (hook | {"name": " "}, "name"),
        (hook | {"events": []}, "events"),
        (hook | {"events": ["lunch"]}, "events"),
        (mail | {"recipients": []}, "recipients"),
        (mail | {"recipients": ["a@example.com\nBcc: b@example.com"]}, "recipients"),
    ]:
        assert field in str(api.post("channel", body, expect=422))
    assert api.list("channel") == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("@channel <@U1>", "[at]channel <[at]U1>"),
        ("https://example.com/a", "https[:]//example[.]com/a"),
        ("example\u200b.com example\u0301.com", "example[.]com exampl\u00e9[.]com"),
        ("192.0.2.1/a", "192[.]0[.]2.1/a"),
        ("[here](/a)", "[here] (/a)"),
        ("one\r\nBcc: two", "one Bcc: two"),
        ("It fell by 4.3 points. Look.", "It fell by 4.3 points. Look."),
    ],
)
def test_text_is_made_to_mention_no_one_and_link_nowhere(text, shown):
    assert inert(text) == shown


def test_chat_and_mail_link_only_to_us(api, receiver, eval_run, settings, mailoutbox):
    settings.EMAIL_HOST = "127.0.0.1"
    add(api, receiver.url, "slack")
    add(api, None, "email", recipients=["team@example.com"])
    loud = "<!channel> @here <https://example.org|here>"
    finished(FAILS, eval_run, RevisionFactory(agent=eval_run.agent, label=f"{loud}\nBcc: x"))
    send_all()
    [request], [mail] = receiver.requests, mailoutbox
    chat = request.json["text"]
    assert "&lt;!channel&gt;" in chat
    assert (chat.count("<"), mail.recipients()) == (1, ["team@example.com"])
    for text in (chat, f"{mail.subject} {mail.body}"):
        assert ("@" in text, text.count("://"), settings.BASE_URL in text) == (False, 1, True)


def test_a_dead_receiver_or_mail_server_is_logged_and_tried_later(api, settings):
    with closed_port() as dead:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = dead.getsockname()
        hook = add(api, f"http://127.0.0.1:{settings.EMAIL_PORT}")
        for channel in (hook, add(api, None, "email", recipients=["team@example.com"])):
            log = api.get(tried(api, channel))
            assert (log["state"], bool(log["next_attempt_at"])) == ("pending", True)
            assert log["attempts"][0]["error"].startswith(("Could not connect", "The mail server"))


@pytest.mark.django_db(transaction=True)
def test_an_execution_runs_and_tells_of_its_budget_while_a_receiver_hangs(api, receiver, agent):
    release = threading.Event()
    receiver.handler = lambda request: {"released": release.wait(60)}
    api.post(f"channel/{add(api, receiver.url)['id']}/test")
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(deliver_due)
        pool.submit(connections.close_all)
        wait_until(lambda: receiver.requests)
        execution = run(EvalRunFactory(agent=agent, cases=8, concurrency=1, max_tokens=1))
        assert (execution.pass_count, sending.done()) == (1, False)
        release.set()
    send_all()
    assert [each.json["type"] for each in receiver.requests] == ["channel.test", "budget.spent"]


@pytest.mark.django_db(transaction=True)
def test_what_comes_due_while_one_receiver_hangs_is_sent_at_once(api, receiver):
    with ScriptedServer(lambda request: {}) as healthy, ThreadPoolExecutor(1) as pool:
        release = threading.Event()
        receiver.handler = lambda request: {"released": release.wait(60)}
        hanging, other = add(api, receiver.url), add(api, healthy.url)
        held = api.post(f"channel/{hanging['id']}/test")
        pool.submit(deliver_due)
        pool.submit(connections.close_all)
        wait_until(lambda: receiver.requests)
        api.post(f"channel/{other['id']}/test")
        try:
            wait_until(Delivery.objects.filter(state="delivered").exists)
            assert Delivery.objects.get(pk=held["id"]).attempts == []
        finally:
            release.set()

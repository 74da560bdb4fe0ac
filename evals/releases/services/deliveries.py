"""Sends deliveries, retries them and logs each attempt.

It runs on a periodic thread of its own, never in a job, so a slow receiver holds no worker.
"""

import logging
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta
from http import HTTPStatus

from django.db import transaction
from django.db.models import Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from agents.models import Secret
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_editable, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.dispatch import stopping
from evalplatform.lib.frozen import give_way_if_frozen
from evalplatform_sdk.lib.errors import Conflict, DomainError, Refused
from evals.models import Channel, Delivery
from evals.releases.services import payloads
from evals.releases.services.outbox import claim
from evals.releases.services.transports import Notification, Outcome, send

logger = logging.getLogger(__name__)

# The waits, in seconds, before each further attempt.
RETRY_AFTER = (5, 60, 300, 1800, 7200, 18_000, 36_000)
# The most that a receiver's Retry-After can put an attempt off.
MAX_WAIT_SECONDS = 86_400
AT_ONCE = 32
# So that one dead receiver's backlog cannot crowd out the other channels.
AT_ONCE_PER_CHANNEL = 4
KEPT_ATTEMPTS = 50
# How often to look for more to send, while a receiver keeps us waiting.
POLL_SECONDS = 1.0


def send_test(*, actor: User, channel: Channel) -> Delivery:
    _require_sendable(actor, channel)
    return channel.deliveries.create(payload=payloads.trial(channel))


@transaction.atomic
def send_again(*, actor: User, delivery: Delivery) -> Delivery:
    """Under the same id, and with a full set of retries."""
    require_visible(actor, delivery)
    _require_sendable(actor, delivery.channel)
    fresh = {"state": Delivery.State.PENDING, "failures": 0, "due_at": timezone.now()}
    Delivery.objects.filter(pk=delivery.pk).update(**fresh)
    audit(actor, delivery.channel.project_id, "delivery.sent_again", delivery.channel)
    delivery.refresh_from_db()
    return delivery


def _require_sendable(actor: User, channel: Channel) -> None:
    require_editable(actor, channel)
    if not channel.enabled:
        raise Conflict("The channel is switched off. Switch it on first.")


def deliver_due() -> None:
    sending: dict[Future[Outcome], Delivery] = {}
    with ThreadPoolExecutor(AT_ONCE, "delivery") as pool:
        while True:
            for delivery in () if stopping.is_set() else _claim_due(list(sending.values())):
                try:
                    sending[pool.submit(_attempt, _parcel(delivery))] = delivery
                except DomainError as error:
                    _log(delivery, Outcome(str(error), worth_retrying=False))
            for future in wait(sending, POLL_SECONDS).done:
                _log(sending.pop(future), future.result())
            if not sending:
                return


def _claim_due(under_way: Collection[Delivery]) -> Iterator[Delivery]:
    busy = {delivery.channel_id for delivery in under_way}
    due = Delivery.objects.filter(due_at__lte=timezone.now()).exclude(channel__in=busy)
    in_turn = due.annotate(turn=Window(RowNumber(), partition_by="channel", order_by="due_at"))
    batch = in_turn.filter(turn__lte=AT_ONCE_PER_CHANNEL).order_by("turn")
    return filter(claim, batch[: AT_ONCE - len(under_way)])


def _parcel(delivery: Delivery) -> Notification:
    channel = delivery.channel
    if not channel.enabled:
        raise Refused("Not sent: the channel is switched off.")
    if not Delivery.objects.visible_to(channel.owner).contains(delivery):
        raise Refused("Not sent: the channel's owner may no longer see what it is about.")
    return Notification(
        id=f"msg_{delivery.pk.hex}",
        kind=channel.kind,
        payload=delivery.payload,
        recipients=channel.recipients,
        url=_reveal(channel.address),
        signing_key=_reveal(channel.signing_key),
    )


def _reveal(secret: Secret | None) -> str:
    return secret.reveal().api_key if secret else ""


def _attempt(notification: Notification) -> Outcome:
    try:
        return send(notification)
    except Exception:  # The rest of the batch was sent, and must be logged as sent.
        logger.exception("Delivery %s broke", notification.id)
        return Outcome("Something went wrong on the server. Its log has the cause.")


@transaction.atomic
def _log(claimed: Delivery, outcome: Outcome) -> None:
    give_way_if_frozen()
    if not (delivery := Delivery.objects.select_for_update().filter(pk=claimed.pk).first()):
        return
    now = timezone.now()
    attempt = {"at": now.isoformat(), "status": outcome.status, "error": outcome.error}
    delivery.attempts = [*delivery.attempts, attempt][-KEPT_ATTEMPTS:]
    # By the Standard Webhooks scheme, this is how a receiver unsubscribes.
    gone = outcome.status == HTTPStatus.GONE
    if gone:
        Channel.objects.filter(pk=delivery.channel_id).update(enabled=False)
    not_before = now + timedelta(seconds=min(outcome.retry_after, MAX_WAIT_SECONDS))
    if outcome.retry_after:
        sooner = Delivery.objects.filter(channel=delivery.channel_id, due_at__lt=not_before)
        free = sooner.select_for_update(skip_locked=True).values("pk")
        Delivery.objects.filter(pk__in=free).update(due_at=not_before)
    if not outcome.error:
        delivery.state, delivery.due_at = Delivery.State.DELIVERED, None
    elif delivery.due_at != claimed.due_at:
        pass  # It was sent again, or taken over, meanwhile. That attempt decides.
    elif outcome.worth_retrying and not gone and delivery.failures < len(RETRY_AFTER):
        delivery.due_at = max(now + timedelta(seconds=RETRY_AFTER[delivery.failures]), not_before)
        delivery.failures += 1
    else:
        delivery.state, delivery.due_at = Delivery.State.FAILED, None
    delivery.save()

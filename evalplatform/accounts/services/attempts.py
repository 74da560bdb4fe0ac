"""Limits how often a password may be guessed, or a reset asked for."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from evalplatform.accounts.models import Attempt
from evalplatform.accounts.models.credentials import hash_secret
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.limits import LIMITS, variable

WINDOW_MINUTES = 15
# A whole office may share one address.
ACCOUNTS_PER_ADDRESS = 10


class TooManyAttempts(Refused):
    pass


def client_address(request: HttpRequest | None) -> str:
    if request is None:
        return ""
    # Our own proxies wrote the last entries. The client may have made up any before them.
    hops = [hop.strip() for hop in request.headers.get("X-Forwarded-For", "").split(",")]
    if 0 < settings.PROXY_COUNT <= len(hops):
        return hops[-settings.PROXY_COUNT]
    return request.META.get("REMOTE_ADDR", "")


def begin_attempt(purpose: str, account: str, address: str) -> list[Attempt]:
    """Count a try before it is judged, so that tries made at once cannot pass the limit."""
    Attempt.objects.filter(
        created_at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)
    ).delete()
    limit = LIMITS.max_sign_in_failures
    limits = {
        hash_secret(f"{purpose} account {account.casefold()}"): limit,
        hash_secret(f"{purpose} address {address}"): limit * ACCOUNTS_PER_ADDRESS,
    }
    attempt = [Attempt.objects.create(key=key) for key in limits]
    if any(Attempt.objects.filter(key=key).count() > most for key, most in limits.items()):
        forgive(attempt)
        raise TooManyAttempts(
            f"Too many attempts. Wait {WINDOW_MINUTES} minutes, then try again. "
            f"({variable('max_sign_in_failures')} sets the limit.)"
        )
    return attempt


def forgive(attempt: list[Attempt]) -> None:
    Attempt.objects.filter(pk__in=[row.pk for row in attempt]).delete()

"""One-time links that sign a person in. Only the local command line makes them."""

from datetime import timedelta

from django.utils import timezone

from evalplatform.accounts.models import SignInLink, User
from evalplatform.accounts.models.credentials import hash_secret, new_secret
from evalplatform_sdk.lib.errors import InvalidToken, Refused

LIFETIME = timedelta(hours=24)


def create_link(user: User) -> str:
    """The link's path."""
    if user.is_machine or not user.is_active:
        raise Refused(f"{user.username} is deactivated or a machine account, so cannot sign in.")
    now, secret = timezone.now(), new_secret()
    SignInLink.objects.filter(expires_at__lte=now).delete()
    SignInLink.objects.create(user=user, secret_hash=hash_secret(secret), expires_at=now + LIFETIME)
    # Written out, since `evalplatform user` would have to load every page to reverse it.
    return f"/sign-in/{secret}"


def redeem_link(secret: str) -> User:
    links = SignInLink.objects.filter(secret_hash=hash_secret(secret))
    link = links.filter(expires_at__gt=timezone.now(), user__is_active=True).first()
    # Of two requests that race, only one deletes the row.
    if link is None or not links.delete()[0]:
        raise InvalidToken("This sign-in link has been used or has expired.")
    return link.user

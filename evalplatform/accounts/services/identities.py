"""Links people to their subjects at OIDC issuers."""

from django.conf import settings

from evalplatform.accounts.models import Identity, User
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Conflict, Invalid, NotFound, Refused


def require_known_issuer(issuer: str) -> None:
    if issuer not in settings.OIDC_ISSUERS:
        known = ", ".join(settings.OIDC_ISSUERS) or "none"
        raise Invalid(
            f"The issuer must be one of those in EVALPLATFORM_OIDC_ISSUERS: {known}.",
            field="issuer",
        )


def user_of_identity(issuer: str, subject: str) -> User | None:
    return User.objects.filter(identities__issuer=issuer, identities__subject=subject).first()


def link_identity(user: User, issuer: str, subject: str) -> Identity:
    """The caller has proof that the subject is this user's, or is the local command line."""
    require_known_issuer(issuer)
    validate(Identity(issuer=issuer, subject=subject))
    identity, _ = Identity.objects.get_or_create(
        issuer=issuer, subject=subject, defaults={"user": user}
    )
    if identity.user_id != user.pk:
        raise Conflict("That identity is already linked to another account here.")
    return identity


def unlink_identity(*, actor: User, identity: Identity) -> None:
    if identity.user_id != actor.pk:
        raise NotFound("There is no such identity.")
    if not actor.has_usable_password() and actor.identities.count() == 1:
        raise Refused("This is your only way to sign in. Set a password first.")
    identity.delete()

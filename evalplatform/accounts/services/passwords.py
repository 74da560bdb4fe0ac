"""Links that let someone choose a new password."""

import logging
from uuid import UUID

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse

from evalplatform.accounts.models import Membership, RoleName, User
from evalplatform.accounts.services.access import require_editable
from evalplatform.accounts.services.attempts import begin_attempt
from evalplatform.accounts.services.audit import audit
from evalplatform_sdk.lib.errors import Forbidden, NotFound, Refused

logger = logging.getLogger(__name__)


def email_reset_link(email: str, address: str) -> None:
    """Returns the same way whether or not anyone has this e-mail address."""
    begin_attempt("reset", email, address)
    for user in User.objects.filter(email__iexact=email, is_active=True, is_machine=False):
        # A password would let someone stay in after their issuer has shut them out.
        if user.has_usable_password() or not user.identities.exists():
            link = settings.BASE_URL + _reset_path(user)
            body = render_to_string("accounts/reset_email.txt", {"user": user, "link": link})
            try:
                send_mail("Choose a new evalplatform password", body, None, [user.email])
            except OSError:
                logger.exception("Could not send a password reset e-mail")


def create_reset_link(*, actor: User, membership: Membership) -> str:
    """The path of a link for an admin to hand over, where there is no e-mail."""
    require_editable(actor, membership)
    user = membership.user
    if user.is_machine or not user.is_active:
        raise Refused(f"{user} is deactivated or a machine account, so cannot sign in.")
    # The link opens the whole account, so it must open nothing that the admin lacks.
    beyond = user.project_roles.projects() - actor.project_roles.projects(RoleName.ADMIN)
    if beyond or ((user.is_superuser or user.is_staff) and not actor.is_superuser):
        raise Forbidden(
            f"{user} has access beyond the projects that you administer. "
            "Ask the installation's owner for the link."
        )
    audit(actor, membership.project_id, "member.reset_link_created", user)
    return _reset_path(user)


def user_of_reset_link(user_uuid: UUID, secret: str) -> User:
    """The link stops working once the password changes or the user signs in."""
    user = User.objects.filter(uuid=user_uuid, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, secret):
        raise NotFound("This reset link has been used or has expired. Ask for a new one.")
    return user


def _reset_path(user: User) -> str:
    return reverse("reset-password", args=[user.uuid, default_token_generator.make_token(user)])

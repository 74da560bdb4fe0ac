"""One-time links that let someone join a project."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from evalplatform.accounts.models import Invitation, Membership, Project, RoleName, User
from evalplatform.accounts.models.credentials import hash_secret, new_secret
from evalplatform.accounts.services.access import require_editable, require_role
from evalplatform.accounts.services.audit import audit
from evalplatform.accounts.services.members import enrol
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import NotFound

LIFETIME = timedelta(days=7)
GONE = "This invitation has been used, withdrawn or has expired. Ask for a new one."


@transaction.atomic
def invite(*, actor: User, project: Project, role: str, note: str = "") -> tuple[Invitation, str]:
    """The invitation, and its link's path, which is not kept."""
    require_role(actor, project, RoleName.ADMIN)
    secret = new_secret()
    invitation = Invitation(
        project=project,
        created_by=actor,
        role=role,
        note=note.strip(),
        secret_hash=hash_secret(secret),
        expires_at=timezone.now() + LIFETIME,
    )
    validate(invitation)
    invitation.save()
    audit(actor, project.pk, "invitation.created", invitation, role=role)
    return invitation, reverse("join", args=[secret])


@transaction.atomic
def withdraw_invitation(*, actor: User, invitation: Invitation) -> None:
    require_editable(actor, invitation)
    audit(actor, invitation.project_id, "invitation.withdrawn", invitation)
    invitation.delete()


def find_invitation(secret: str) -> Invitation:
    invitations = Invitation.objects.open().select_related("project__organization", "created_by")
    found = invitations.filter(secret_hash=hash_secret(secret), created_by__is_active=True).first()
    if found is None:
        raise NotFound(GONE)
    return found


@transaction.atomic
def accept_invitation(*, actor: User, secret: str) -> Membership:
    invitation = find_invitation(secret)
    # Of two requests that race, only one deletes the row.
    if not invitation.delete()[0]:
        raise NotFound(GONE)
    inviter = str(invitation.created_by)
    return enrol(actor, invitation.project, actor, invitation.role, invited_by=inviter)

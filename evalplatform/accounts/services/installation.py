"""What only the installation's owner does: organizations, and people's accounts."""

from typing import Any

from django.db import IntegrityError, transaction

from evalplatform.accounts.models import Organization, RoleName, User
from evalplatform.accounts.services.audit import audit
from evalplatform.accounts.services.local import set_active
from evalplatform.accounts.services.members import enrol
from evalplatform.accounts.services.projects import default_project
from evalplatform.lib.models import assign, validate
from evalplatform_sdk.lib.errors import Forbidden, Invalid, Refused

ORGANIZATION_FIELDS = ("name", "contact_email", "evals_enabled")
ACCOUNT_FIELDS = ("first_name", "last_name", "email", "is_staff")


@transaction.atomic
def create_organization(*, actor: User, **fields: Any) -> Organization:
    """With a first project, since an organization is reached through its projects."""
    _require_owner(actor)
    organization = _save(Organization(), fields)
    project = default_project(organization.name)
    audit(actor, project.pk, "project.created", project)
    enrol(actor, project, actor, RoleName.ADMIN)
    return organization


@transaction.atomic
def update_organization(*, actor: User, organization: Organization, **changes: Any) -> None:
    _require_owner(actor)
    _save(organization, changes)
    for project_id in organization.projects.values_list("pk", flat=True):
        audit(actor, project_id, "organization.changed", organization, **changes)


@transaction.atomic
def update_account(*, actor: User, user: User, **changes: Any) -> None:
    _require_owner(actor)
    assign(user, changes, ACCOUNT_FIELDS)
    if "is_staff" in changes and user.is_superuser and not user.is_staff:
        raise Invalid("The installation's owner is always staff.", field="is_staff")
    if user.is_staff and user.is_machine:
        raise Invalid("A machine account cannot sign in, so cannot be staff.", field="is_staff")
    validate(user)
    user.save(update_fields=[*changes, "updated_at"])
    for project_id in user.memberships.values_list("project", flat=True):
        audit(actor, project_id, "member.account_changed", user, **changes)


def deactivate(*, actor: User, user: User) -> None:
    _require_owner(actor)
    if user == actor:
        raise Refused("You cannot deactivate yourself.")
    set_active(user, active=False, actor=actor)


def reactivate(*, actor: User, user: User) -> None:
    _require_owner(actor)
    set_active(user, active=True, actor=actor)


def _save(organization: Organization, values: dict[str, Any]) -> Organization:
    assign(organization, values, ORGANIZATION_FIELDS)
    validate(organization)
    try:
        with transaction.atomic():
            organization.save()
    except IntegrityError:
        raise Invalid("Another organization has this name.", field="name") from None
    return organization


def _require_owner(actor: User) -> None:
    if not actor.is_superuser:
        raise Forbidden("Only the installation's owner can do that.")

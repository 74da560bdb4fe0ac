"""What the local command line does with accounts, as the installation's owner."""

from django.db import transaction

from evalplatform.accounts.models import Membership, Project, User
from evalplatform.accounts.services.audit import audit
from evalplatform.accounts.services.members import change_role, create_user, enrol
from evalplatform.accounts.services.projects import default_project, ensure_owner
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import NotFound, Refused


def user_named(name: str) -> User:
    ensure_owner()
    user = User.objects.filter(username__iexact=name.strip()).first()
    if user is None:
        raise NotFound(f"There is no user named {name}. `evalplatform user add` makes one.")
    return user


@transaction.atomic
def add_user(name: str, role: str, organization: str | None, email: str | None) -> Membership:
    """Safe to repeat: an existing user gets this role, and this address if one is given."""
    owner, project = ensure_owner()
    if organization is not None:
        project = default_project(organization.strip())
    try:
        user = user_named(name)
    except NotFound:
        user = create_user(name)
    if user.is_machine or not user.is_active:
        raise Refused(f"{user.username} is deactivated or a machine account.")
    if email is not None:
        user.email = email.strip()
        validate(user)
        user.save(update_fields=["email", "updated_at"])
    if membership := user.memberships.filter(project=project).first():
        return change_role(actor=owner, membership=membership, role=role)
    return enrol(owner, project, user, role)


def project_of(user: User, organization: str | None, name: str | None) -> Project:
    """The first project that the user joined, of those that the names allow."""
    if not user.is_active:
        raise Refused(f"{user.username} is deactivated.")
    memberships = user.memberships.order_by("created_at")
    if organization is not None:
        memberships = memberships.filter(project__organization__name=organization)
    if name is not None:
        memberships = memberships.filter(project__name=name)
    if (membership := memberships.first()) is None:
        raise NotFound(f"{user.username} is a member of no such project.")
    return membership.project


@transaction.atomic
def set_active(user: User, *, active: bool, actor: User | None = None) -> None:
    """A deactivated user keeps their records, and their sessions and tokens stop working."""
    owner, _ = ensure_owner()
    if user == owner:
        raise Refused("The installation's owner is always active.")
    user.is_active = active
    user.save(update_fields=["is_active", "updated_at"])
    action = "member.reactivated" if active else "member.deactivated"
    for project_id in user.memberships.values_list("project", flat=True):
        audit(actor or owner, project_id, action, user)

"""Who is in a project, and with what role."""

from collections.abc import Collection
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalplatform.accounts.models import (
    ApiToken,
    Invitation,
    Membership,
    Project,
    RoleName,
    Team,
    User,
)
from evalplatform.accounts.services.access import find, lock, require_editable, require_role
from evalplatform.accounts.services.audit import audit
from evalplatform.accounts.services.sharing import drop_grants
from evalplatform.lib.listeners import notify
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Conflict, Invalid, NotFound

# Kept for the installation's owner, since `ensure_owner` makes whoever has it a superuser.
OWNER_NAME = "owner"


def create_user(username: str, *, password: str | None = None, **fields: object) -> User:
    """An account with no access to anything yet."""
    username = User.normalize_username(username.strip())
    user = User(username=username, password=make_password(password), **fields)
    validate(user)
    taken = Invalid(f"The name {username} is taken. Choose another.", field="username")
    if name_is_taken(username):
        raise taken
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        raise taken from None
    return user


def name_is_taken(username: str) -> bool:
    return username.lower() == OWNER_NAME or User.objects.filter(username__iexact=username).exists()


def update_profile(*, actor: User, name: str, email: str) -> None:
    # One name, since not everyone's splits into a first and a last.
    actor.first_name, actor.last_name, actor.email = name, "", email
    validate(actor)
    actor.save(update_fields=["first_name", "last_name", "email", "updated_at"])


def users_in(project: Project) -> QuerySet[User]:
    return User.objects.filter(memberships__project=project).order_by("username")


def users_by_uuid(users: QuerySet[User], uuids: Collection[UUID]) -> list[User]:
    known = users.in_bulk(uuids, field_name="uuid")
    if missing := set(uuids) - known.keys():
        raise NotFound(f"There is no such user: {min(missing)}.")
    return list(known.values())


def colleagues(actor: User, project: Project) -> QuerySet[User]:
    """People whom the actor knows from the organization's other projects."""
    known = Membership.objects.visible_to(actor).filter(
        project__organization=project.organization_id
    )
    people = User.objects.filter(pk__in=known.values("user"), is_active=True, is_machine=False)
    return people.exclude(memberships__project=project).order_by("username")


@transaction.atomic
def add_member(*, actor: User, project: Project, user: User, role: str) -> Membership:
    """Add a colleague. Anyone else joins by accepting an invitation."""
    require_role(actor, project, RoleName.ADMIN)
    find(colleagues(actor, project), user.pk)
    return enrol(actor, project, user, role)


def enrol(actor: User, project: Project, user: User, role: str, **detail: str) -> Membership:
    """The caller has checked that the user may join."""
    validate(Membership(role=role))
    if user.is_superuser:
        role = RoleName.ADMIN
    membership, created = Membership.objects.get_or_create(
        project=project, user=user, defaults={"role": role}
    )
    if not created:
        raise Conflict(f"{user} is already a member of {project}.")
    audit(actor, project.pk, "member.added", user, role=role, **detail)
    return membership


@transaction.atomic
def change_role(*, actor: User, membership: Membership, role: str) -> Membership:
    membership.project.lock()
    require_editable(actor, membership)
    validate(Membership(role=role))
    if role != RoleName.ADMIN:
        _refuse_owner(membership.user)
    lock(membership)
    if role != (before := membership.role):
        _step_down(membership)
        membership.role = role
        membership.save(update_fields=["role", "updated_at"])
        detail = {"role": role, "before": before}
        audit(actor, membership.project_id, "member.role_changed", membership.user, **detail)
    return membership


@transaction.atomic
def remove_member(*, actor: User, membership: Membership) -> None:
    """Nothing of their access is left to come back to life if they join again."""
    project, user = membership.project, membership.user
    project.lock()
    require_editable(actor, membership)
    _refuse_owner(user)
    membership.refresh_from_db(fields=["role"])
    _step_down(membership)
    tokens = ApiToken.objects.filter(project=project, user=user, revoked_at=None)
    tokens.update(revoked_at=timezone.now())
    user.oidc_clients.filter(project=project).delete()
    user.teams.remove(*Team.objects.filter(project=project))
    drop_grants(user, project)
    membership.delete()
    if user.is_machine:
        # It belongs to this project alone. Its row stays, as the maker of what it made.
        user.is_active = False
        user.save(update_fields=["is_active", "updated_at"])
    audit(actor, project.pk, "member.removed", user, role=membership.role)
    notify("member_removed", project, user)


def _refuse_owner(user: User) -> None:
    if user.is_superuser and user.is_active:
        raise Conflict(
            f"{user} owns this installation, and so is an admin of every project. "
            "They cannot be removed or given another role."
        )


def _step_down(membership: Membership) -> None:
    """Refuse to lose the last admin, and end the invitations of one who stops being an admin."""
    if membership.role != RoleName.ADMIN:
        return
    # A machine account cannot sign in to put things right.
    admins = membership.project.memberships.filter(
        role=RoleName.ADMIN, user__is_active=True, user__is_machine=False
    )
    if list(admins) == [membership]:
        raise Conflict(
            f"{membership.user} is this project's last admin. Make someone else an admin first."
        )
    Invitation.objects.filter(project=membership.project, created_by=membership.user).delete()

"""Named groups of a project's members, to share things with."""

from collections.abc import Collection
from typing import Any

from django.contrib.auth.models import Group
from django.db import transaction

from evalplatform.accounts.models import Project, RoleName, Team, User
from evalplatform.accounts.services.access import lock_to_change, require_editable, require_role
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Invalid


@transaction.atomic
def create_team(
    *,
    actor: User,
    project: Project,
    name: str,
    description: str = "",
    members: Collection[User] = (),
) -> Team:
    require_role(actor, project, RoleName.ADMIN)
    team = Team(project=project, name=name, description=description)
    team.group = Group.objects.create(name=f"team:{team.pk}")
    _save(actor, team, members, "team.created")
    return team


@transaction.atomic
def update_team(
    *,
    actor: User,
    team: Team,
    name: str | None = None,
    description: str | None = None,
    members: Collection[User] | None = None,
) -> Team:
    """What is None stays. `members` replaces them all."""
    lock_to_change(actor, team)
    if name is not None:
        team.name = name
    if description is not None:
        team.description = description
    _save(actor, team, members, "team.changed")
    return team


@transaction.atomic
def delete_team(*, actor: User, team: Team) -> None:
    require_editable(actor, team)
    audit(actor, team.project_id, "team.deleted", team)
    # The team and its grants go with the group.
    team.group.delete()


def _save(actor: User, team: Team, members: Collection[User] | None, action: str) -> None:
    team.name = team.name.strip()
    validate(team)
    team.project.lock()
    if team.project.teams.filter(name=team.name).exclude(pk=team.pk).exists():
        raise Invalid(f"This project already has a team named {team.name}.", field="name")
    team.save()
    detail: dict[str, Any] = {}
    if members is not None:
        in_project = set(team.project.memberships.values_list("user", flat=True))
        if any(user.pk not in in_project for user in members):
            raise Invalid("A team holds only members of its project.", field="members")
        team.members.set(members)
        detail["members"] = sorted(user.username for user in members)
    audit(actor, team.project_id, action, team, **detail)

"""Who else may read or change an agent or an eval run."""

from typing import Any, Literal
from uuid import UUID

from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from pydantic import Field

from evalplatform.accounts.models import Project, RightsMode, Role, Shared, Team, User
from evalplatform.accounts.services.access import lock, require_manager
from evalplatform.accounts.services.audit import audit
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Value

Rights = Literal["read", "write"]
ACTIONS: dict[Rights, str] = {"read": "view", "write": "change"}

# For `prefetch_related`, so that `grants_of` costs a list no queries of its own.
GRANT_RELATIONS = (
    "user_grants__permission",
    "group_grants__permission",
    "group_grants__group__role",
    "group_grants__group__team",
)


class Grants(Value):
    """Rights by id. Only the kind that the record's `rights_mode` names has any effect."""

    users: dict[int, Rights] = Field(default_factory=dict)
    roles: dict[UUID, Rights] = Field(default_factory=dict)
    teams: dict[UUID, Rights] = Field(default_factory=dict)


def grants_of(record: Any) -> Grants:
    def rights(grant: Any) -> Rights:
        return "write" if grant.permission.codename.startswith("change_") else "read"

    groups = record.group_grants.all()
    return Grants(
        users={grant.user_id: rights(grant) for grant in record.user_grants.all()},
        roles={g.group.role.pk: rights(g) for g in groups if hasattr(g.group, "role")},
        teams={g.group.team.pk: rights(g) for g in groups if hasattr(g.group, "team")},
    )


@transaction.atomic
def share(
    *, actor: User, record: Shared, rights_mode: str | None = None, grants: Grants | None = None
) -> None:
    """Set the mode, replace all grants, or both."""
    require_manager(actor, record)
    lock(record)
    if rights_mode is not None:
        if rights_mode not in RightsMode.values:
            choices = ", ".join(RightsMode.values)
            raise Invalid(f"rights_mode must be one of {choices}.", field="rights_mode")
        record.rights_mode = rights_mode
        record.save(update_fields=["rights_mode", "updated_at"])
    if grants is not None:
        _replace_grants(record, grants)
    detail = {"rights_mode": record.rights_mode, **_by_name(grants_of(record))}
    audit(actor, record.project_id, "access.shared", record, **detail)


def drop_grants(user: User, project: Project) -> None:
    shared: list[Any] = [model for model in apps.get_models() if issubclass(model, Shared)]
    for model in shared:
        grants = model._meta.get_field("user_grants").related_model
        grants.objects.filter(user=user, content_object__project=project).delete()


def _by_name(grants: Grants) -> dict[str, dict[str, Rights]]:
    """For the audit log, which people read and which outlives a team."""
    holders: dict[str, Any] = {
        "users": User.objects.values_list("pk", "username"),
        "roles": Role.objects.values_list("pk", "name"),
        "teams": Team.objects.values_list("pk", "name"),
    }
    return {
        kind: {name: rights[pk] for pk, name in holders[kind].filter(pk__in=rights)}
        for kind, rights in grants
        if rights
    }


def _replace_grants(record: Any, grants: Grants) -> None:
    members = User.objects.filter(memberships__project=record.project_id)
    _check_known("users", grants.users, set(members.values_list("pk", flat=True)))
    groups: dict[int, Rights] = {}
    for kind, model, wanted in (("roles", Role, grants.roles), ("teams", Team, grants.teams)):
        known = dict(model.objects.filter(project=record.project_id).values_list("pk", "group"))
        _check_known(kind, wanted, set(known))
        groups |= {known[pk]: rights for pk, rights in wanted.items()}

    own = Permission.objects.filter(content_type=ContentType.objects.get_for_model(record))
    permissions = {
        rights: own.get(codename=f"{action}_{record._meta.model_name}")
        for rights, action in ACTIONS.items()
    }
    record.user_grants.all().delete()
    record.group_grants.all().delete()
    record._prefetched_objects_cache = {}
    for user_id, rights in grants.users.items():
        record.user_grants.create(user_id=user_id, permission=permissions[rights])
    for group_id, rights in groups.items():
        record.group_grants.create(group_id=group_id, permission=permissions[rights])


def _check_known(kind: str, wanted: dict[Any, Rights], known: set[Any]) -> None:
    if unknown := wanted.keys() - known:
        raise Invalid(f"{kind}: {unknown.pop()} is not in this project.", field=kind)

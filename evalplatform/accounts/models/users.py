import threading
from dataclasses import replace
from typing import Any, Self
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

from django.apps import apps
from django.contrib.auth.models import AbstractUser
from django.db import models

from evalplatform.accounts.models.grants import read_grants
from evalplatform.accounts.models.roles import ProjectRoles, RoleName
from evalplatform.lib.prepared import rows_of


class _Remembering(threading.local):
    def __init__(self) -> None:
        # By `id`, since two objects for one user are equal.
        self.users: WeakValueDictionary[int, User] = WeakValueDictionary()


_remembering = _Remembering()


def _roles(is_superuser: bool, user_id: int, only: UUID | None) -> models.QuerySet[Any, Any]:
    projects: models.QuerySet[Any] = apps.get_model("accounts", "Project").objects.order_by()
    if only:
        projects = projects.filter(pk=only)
    if is_superuser:
        projects = projects.annotate(role=models.Value(RoleName.ADMIN.value))
    else:
        projects = projects.filter(memberships__user=user_id)
        projects = projects.annotate(role=models.F("memberships__role"))
    return projects.values_list("pk", "role", "organization__evals_enabled")


def forget_roles(**_: Any) -> None:
    """Those whose roles this thread remembered read them at each use again."""
    for user in _remembering.users.values():
        user._remembered = None
    _remembering.users.clear()


class User(AbstractUser):
    """A person or a machine account. A superuser owns the installation and is admin everywhere."""

    # GraphQL knows a user by `id`, and REST by this.
    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    is_machine = models.BooleanField("machine account", default=False)
    updated_at = models.DateTimeField(auto_now=True)

    # Set while the user acts through a token that belongs to one project.
    token_project_id: UUID | None = None
    _remembered: ProjectRoles | None = None

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    @property
    def project_roles(self) -> ProjectRoles:
        return self._remembered or self._read_roles()

    def is_machine_of(self, project_id: UUID) -> bool:
        return self.is_machine and project_id in self.project_roles.by_project

    def remember_roles(self, known: ProjectRoles | None = None, *, grants: bool = False) -> Self:
        """Read the roles once. They are kept until the view returns, or itself changes a right.

        `grants` is for requests that only read: a write may wait long before its last check.
        """
        roles = known or self._read_roles()
        if grants and roles.projects() != roles.projects(RoleName.ADMIN):
            roles = replace(roles, grants=read_grants(self.pk))
        self._remembered = roles
        _remembering.users[id(self)] = self
        return self

    def _read_roles(self) -> ProjectRoles:
        if not self.is_active:
            return ProjectRoles()
        rows = rows_of(_roles, self.is_superuser, user_id=self.pk, only=self.token_project_id)
        return ProjectRoles(
            by_project={pk: role for pk, role, _ in rows},
            entitled=frozenset(pk for pk, _, entitled in rows if entitled),
        )

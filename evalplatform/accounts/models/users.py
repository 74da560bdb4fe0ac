from typing import Self
from uuid import UUID, uuid4

from django.apps import apps
from django.contrib.auth.models import AbstractUser
from django.db import models

from evalplatform.accounts.models.roles import ProjectRoles, RoleName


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

    def remember_roles(self, known: ProjectRoles | None = None) -> Self:
        """Read the roles once, for an object that lives no longer than one request."""
        self._remembered = known or self._read_roles()
        return self

    def _read_roles(self) -> ProjectRoles:
        if not self.is_active:
            return ProjectRoles()
        projects = apps.get_model("accounts", "Project").objects.order_by()
        if self.token_project_id:
            projects = projects.filter(pk=self.token_project_id)
        if self.is_superuser:
            projects = projects.annotate(role=models.Value(RoleName.ADMIN.value))
        else:
            projects = projects.filter(memberships__user=self)
            projects = projects.annotate(role=models.F("memberships__role"))
        rows = list(projects.values_list("pk", "role", "organization__evals_enabled"))
        return ProjectRoles(
            by_project={pk: role for pk, role, _ in rows},
            entitled=frozenset(pk for pk, _, entitled in rows if entitled),
        )

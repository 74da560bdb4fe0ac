"""The access rule that every record of a project shares."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Q

from evalplatform.accounts.models.roles import ProjectRoles, RoleName
from evalplatform.accounts.models.tenancy import Project
from evalplatform.accounts.models.users import User
from evalplatform.lib.models import Record

M = TypeVar("M", bound=models.Model)


class ScopedQuerySet(models.QuerySet[M]):
    """Members need a role, and must then meet the model's own rule. Admins need only the role.

    Rules nest in one another, and SQLite before 3.46 parses only 100 pending tokens deep. A term
    costs less of that when it comes first in its AND or OR, so rules put their deepest first.
    """

    project_path: ClassVar[str] = "project"
    read_role: ClassVar[str] = RoleName.VIEWER
    write_role: ClassVar[str] = RoleName.EDITOR
    needs_entitlement: ClassVar[bool] = False
    # Deleting such a record only sets `deleted_at`, so that history keeps what it points to.
    soft_deleted: ClassVar[bool] = False

    def read_rule(self, actor: User) -> Q:
        return Q()

    def write_rule(self, actor: User) -> Q:
        return self.read_rule(actor)

    def visible_to(self, actor: User) -> Self:
        return self.ever_visible_to(actor).alive()

    def editable_by(self, actor: User) -> Self:
        return self.ever_editable_by(actor).alive()

    def ever_visible_to(self, actor: User) -> Self:
        """Deleted records too: the history that they leave still follows their rule."""
        return self.allowed(actor, self.read_role, self.read_rule)

    def ever_editable_by(self, actor: User) -> Self:
        return self.allowed(actor, self.write_role, self.write_rule)

    def alive(self) -> Self:
        return self.filter(deleted_at=None) if self.soft_deleted else self

    def allowed(self, actor: User, role: str, rule: Callable[[User], Q]) -> Self:
        """A rule reads no rows as it is built, and so is built once for an actor's roles."""
        roles, key = actor.project_roles, (self.model, role, rule.__qualname__)
        if key not in roles.conditions:
            roles.conditions[key] = self.condition(roles, role, partial(rule, actor))
        return self.filter(roles.conditions[key])

    def condition(self, roles: ProjectRoles, role: str, rule: Callable[[], Q]) -> Q:
        projects = roles.projects(role, entitled=self.needs_entitlement)
        administered = projects & roles.projects(RoleName.ADMIN)
        lookup = f"{self.project_path}__in"
        allowed = Q((lookup, administered))
        if projects != administered:
            allowed = rule() & Q((lookup, projects - administered)) | allowed
        return allowed


class ProjectRecord(Record):
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    created_by = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )

    class Meta:
        abstract = True

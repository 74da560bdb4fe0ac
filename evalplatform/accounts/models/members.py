"""Who is in a project. Roles and teams each stand for a group, which guardian's grants name."""

from django.contrib.auth.models import Group
from django.db import models

from evalplatform.accounts.models.roles import RoleName
from evalplatform.accounts.models.scoping import M, ScopedQuerySet
from evalplatform.accounts.models.tenancy import Project
from evalplatform.accounts.models.users import User
from evalplatform.lib.fields import CharField, TextField
from evalplatform.lib.models import Record


class AdministeredQuerySet(ScopedQuerySet[M]):
    """Every member reads these, and admins change them."""

    write_role = RoleName.ADMIN


class Membership(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=RoleName)

    objects = AdministeredQuerySet["Membership"].as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="member_once")]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"


class Role(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="roles")
    name = models.CharField(max_length=16, choices=RoleName)
    group = models.OneToOneField(Group, models.CASCADE, related_name="role", editable=False)

    objects = AdministeredQuerySet["Role"].as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="role_once")]

    def __str__(self) -> str:
        return self.name


class Team(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="teams")
    name = CharField(max_length=255)
    description = TextField(blank=True)
    members = models.ManyToManyField(User, related_name="teams", blank=True)
    group = models.OneToOneField(Group, models.CASCADE, related_name="team", editable=False)

    objects = AdministeredQuerySet["Team"].as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="team_name_once")]

    def __str__(self) -> str:
        return self.name

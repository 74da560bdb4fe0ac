from django.db import models

from evalplatform.accounts.models.roles import RoleName
from evalplatform.accounts.models.scoping import ProjectRecord, ScopedQuerySet
from evalplatform.lib.fields import JsonField, TextField


class AuditEventQuerySet(ScopedQuerySet["AuditEvent"]):
    read_role = write_role = RoleName.ADMIN


class AuditEvent(ProjectRecord):
    """Who did what. It copies its target's name, so that it outlives the target."""

    action = models.CharField(max_length=64)
    target_type = models.CharField(max_length=64)
    target_id = models.CharField(max_length=64)
    target_name = TextField()
    detail = JsonField(default=dict, blank=True)

    objects = AuditEventQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["project", "-created_at"])]

    def __str__(self) -> str:
        return f"{self.action}: {self.target_name}"

    @property
    def summary(self) -> str:
        """The action in words: "member.role_changed" is "Member role changed"."""
        return self.action.replace(".", " ").replace("_", " ").capitalize()

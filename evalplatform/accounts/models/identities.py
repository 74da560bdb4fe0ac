"""Who the subjects and clients of an OIDC issuer are here."""

from django.db import models

from evalplatform.accounts.models.roles import RoleName
from evalplatform.accounts.models.scoping import ProjectRecord, ScopedQuerySet
from evalplatform.accounts.models.users import User
from evalplatform.lib.fields import CharField
from evalplatform.lib.models import Record


class Identity(Record):
    """Opens all of a person's projects, so no project's admin may make one."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = CharField(max_length=255)
    subject = CharField(max_length=255)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="subject_once")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class OidcClientQuerySet(ScopedQuerySet["OidcClient"]):
    read_role = write_role = RoleName.ADMIN


class OidcClient(ProjectRecord):
    """A client whose own tokens act as a machine account."""

    user = models.ForeignKey(User, models.CASCADE, related_name="oidc_clients")
    issuer = CharField(max_length=255)
    client_id = CharField(max_length=255)

    objects = OidcClientQuerySet.as_manager()

    class Meta:
        verbose_name = "OIDC client"
        constraints = [models.UniqueConstraint(fields=["issuer", "client_id"], name="client_once")]

    def __str__(self) -> str:
        return self.client_id

"""Secrets that prove who someone is. Only their hashes are stored."""

import hashlib
import secrets
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from evalplatform.accounts.models.roles import RoleName
from evalplatform.accounts.models.scoping import ProjectRecord, ScopedQuerySet
from evalplatform.accounts.models.users import User
from evalplatform.lib.fields import CharField
from evalplatform.lib.models import Record


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def hash_secret(secret: str) -> str:
    # 256 random bits cannot be guessed, so they need neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()


class ApiTokenQuerySet(ScopedQuerySet["ApiToken"]):
    write_role = RoleName.VIEWER

    def read_rule(self, actor: User) -> Q:
        return Q(user=actor)


class ApiToken(ProjectRecord):
    """Acts as its user, in its project alone."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = CharField(max_length=255)
    # The first few characters, by which people tell their tokens apart.
    prefix = models.CharField(max_length=16, editable=False)
    secret_hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)
    last_used_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = ApiTokenQuerySet.as_manager()

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class InvitationQuerySet(ScopedQuerySet["Invitation"]):
    read_role = write_role = RoleName.ADMIN

    def open(self) -> Self:
        return self.filter(expires_at__gt=timezone.now())


class Invitation(ProjectRecord):
    """Lets whoever holds its link join the project. Accepting it deletes it."""

    role = models.CharField(max_length=16, choices=RoleName)
    note = CharField(max_length=255, blank=True)
    secret_hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    objects = InvitationQuerySet.as_manager()

    def __str__(self) -> str:
        return self.note or f"Invitation as {self.role}"


class SignInLink(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    secret_hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    class Meta:
        verbose_name = "sign-in link"

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"


class Attempt(models.Model):
    """One try at something that is rate-limited. Rows count the same in every process."""

    key = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Attempt at {self.created_at}"

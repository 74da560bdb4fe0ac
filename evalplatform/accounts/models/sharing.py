"""Records whose maker chooses who else may read or change them."""

from collections import defaultdict
from functools import lru_cache
from typing import Any, Self

from django.db import models
from django.db.models import Q

from evalplatform.accounts.models.grants import grants_in, holders
from evalplatform.accounts.models.scoping import M, ProjectRecord, ScopedQuerySet
from evalplatform.accounts.models.tenancy import Project
from evalplatform.accounts.models.users import User


class RightsMode(models.TextChoices):
    PRIVATE = "private", "Only its creator"
    PUBLIC = "public", "Everyone in the project"
    USERS = "users", "Chosen people"
    ROLES = "roles", "Chosen roles"
    TEAMS = "teams", "Chosen teams"


class SharedQuerySet(ScopedQuerySet[M]):
    """The model's guardian tables must be related to it as `user_grants` and `group_grants`."""

    def read_rule(self, actor: User) -> Q:
        return _shared_with(self.model, actor, writing=False)

    def write_rule(self, actor: User) -> Q:
        return _shared_with(self.model, actor, writing=True)

    def managed_by(self, actor: User) -> Self:
        """What the actor may share: an editor's own records, and all of them for an admin."""
        return self.allowed(actor, self.write_role, lambda user: Q(created_by=user)).alive()

    def private_to_others(self, actor: User) -> Self:
        """An admin may open these, but does not mean one by a name that it happens to have."""
        return self.filter(rights_mode=RightsMode.PRIVATE).exclude(created_by=actor)

    def named(self, actor: User, project: Project, name: str) -> M | None:
        """The oldest record that this name can mean for the actor."""
        named = self.visible_to(actor).filter(project=project, name=name)
        meant = named.exclude(pk__in=self.private_to_others(actor).values("pk"))
        return meant.order_by("created_at").first()


def _shared_with(model: Any, actor: User, *, writing: bool) -> Q:
    """Most other rules hold this one, so it is what the database spends its time planning."""
    without_grant = Q(rights_mode=RightsMode.PUBLIC) | Q(created_by=actor.pk)
    grants = actor.project_roles.grants
    if grants is None:
        return _joined_grants(model, actor.pk, writing=writing) | without_grant
    by_mode = defaultdict(list)
    for grant in sorted(grants):
        if grant.model == model._meta.label and (grant.writes or not writing):
            by_mode[grant.mode].append(grant.record_id)
    granted = (Q(rights_mode=mode, pk__in=ids) for mode, ids in by_mode.items())
    return Q(*granted, without_grant, _connector=Q.OR)


@lru_cache(maxsize=256)
def _joined_grants(model: Any, user_id: int, *, writing: bool) -> Q:
    rights = Q(permission__codename__startswith="change_") if writing else Q()

    def granted(mode: str, table: str, holder: Q) -> Q:
        grants = grants_in(model, table).filter(holder, rights)
        return Q(rights_mode=mode, pk__in=grants.values("content_object"))

    return Q(*(granted(*each) for each in holders(user_id)), _connector=Q.OR)


class Shared(ProjectRecord):
    rights_mode = models.CharField(max_length=16, choices=RightsMode, default=RightsMode.PUBLIC)

    class Meta:
        abstract = True

from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from evalplatform.accounts.models import RoleName, Shared, SharedQuerySet, User, ids_under
from evalplatform.lib.fields import CharField


class RunVisibility(models.TextChoices):
    """Who sees all of an agent's runs. Its other readers see only their own."""

    OWNER_ONLY = "owner_only", "Its owner"
    EDITORS_AND_OWNERS = "editors_and_owners", "Those who may change it"
    ALL_VIEWERS = "all_viewers", "Everyone who sees it"


class AgentQuerySet(SharedQuerySet["Agent"]):
    soft_deleted = True

    def with_runs_open_to(self, actor: User) -> Self:
        def rule(user: User) -> Q:
            as_editor = Q(
                run_visibility=RunVisibility.EDITORS_AND_OWNERS,
                project__in=user.project_roles.projects(RoleName.EDITOR),
            )
            return (
                Q(created_by=user)
                | Q(run_visibility=RunVisibility.ALL_VIEWERS) & self.read_rule(user)
                | as_editor & self.write_rule(user)
            )

        return self.allowed(actor, RoleName.VIEWER, rule)


def follows_run_visibility(actor: User, agent: str = "agent", owner: str = "created_by") -> Q:
    """The rule for what belongs to an agent's runs, given the paths to its agent and its maker."""
    own = Q((owner, actor), (f"{agent}__in", ids_under(Agent.objects.ever_visible_to, actor)))
    return own | Q((f"{agent}__in", ids_under(Agent.objects.with_runs_open_to, actor)))


class Agent(Shared):
    name = CharField(max_length=255)
    run_visibility = models.CharField(
        max_length=32, choices=RunVisibility, default=RunVisibility.ALL_VIEWERS
    )
    # Null for an agent that is known only from its traces.
    active_revision = models.ForeignKey(
        "agents.Revision", models.PROTECT, null=True, blank=True, related_name="+"
    )
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = AgentQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.pk])


class AgentUserGrant(UserObjectPermissionBase):
    content_object = models.ForeignKey(Agent, models.CASCADE, related_name="user_grants")


class AgentGroupGrant(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Agent, models.CASCADE, related_name="group_grants")

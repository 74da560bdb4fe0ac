from django.db import models
from django.db.models import Q
from django.urls import reverse

from agents.models import Agent, Revision
from evalplatform.accounts.models import ProjectRecord, RoleName, ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import JsonField, TextField
from evalplatform.lib.models import Record
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN
from evals.models.eval_runs import EvalRun


class OfAgentQuerySet(ScopedQuerySet):
    # A rule that an editor could change would not bind editors.
    write_role = RoleName.ADMIN
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return Q(agent__in=ids_under(Agent.objects.visible_to, actor))


class PromotionRule(ProjectRecord):
    """What a revision must show before it may become its agent's active one."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="promotion_rule")
    eval_runs: "models.ManyToManyField[EvalRun, Requirement]" = models.ManyToManyField(
        EvalRun, through="Requirement", related_name="promotion_rules"
    )
    # A check against the active revision must also say `ship`, in each eval run.
    require_ship = models.BooleanField(default=False)
    # It must also be `better` or `no_worse` than the active revision, in each eval run.
    require_no_worse = models.BooleanField(default=True)
    margin_points = models.FloatField(default=DEFAULT_MARGIN)

    objects = OfAgentQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Promotion rule of {self.agent}"

    def get_absolute_url(self) -> str:
        return reverse("releases", args=[self.agent_id])


class Requirement(Record):
    rule = models.ForeignKey(PromotionRule, models.CASCADE, related_name="+", db_index=False)
    # Deleting an eval run must not be a way around the rule.
    eval_run = models.ForeignKey(EvalRun, models.RESTRICT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "eval_run"], name="required_once")]

    def __str__(self) -> str:
        return str(self.eval_run)


class Release(ProjectRecord):
    """One activation of a revision, with what was known about it then."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="releases")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    previous = models.ForeignKey(Revision, models.CASCADE, null=True, blank=True, related_name="+")
    # Set on a rollback.
    undoes = models.OneToOneField(
        "self", models.CASCADE, null=True, blank=True, related_name="undone_by"
    )
    # Whether the agent had a promotion rule.
    guarded = models.BooleanField(default=False)
    override_reason = TextField(blank=True)
    # Copied, so that it outlives the executions. `releases.services.releases` says who sees what.
    evidence = JsonField(default=list, blank=True)

    objects = OfAgentQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Release of {self.revision}"

    @property
    def followed_changes(self) -> bool:
        """Whether a required eval run, or its cases, had been changed."""
        return any(each.get("changes") for each in self.evidence)

    def get_absolute_url(self) -> str:
        return reverse("releases", args=[self.agent_id])

from django.db import models
from django.db.models import Q
from django.urls import reverse

from agents.models.agents import Agent, follows_run_visibility
from evalplatform.accounts.models import ProjectRecord, ScopedQuerySet, User
from evalplatform.lib.fields import CharField, JsonField, TextField


class EvalSetQuerySet(ScopedQuerySet["EvalSet"]):
    needs_entitlement = True
    soft_deleted = True

    def read_rule(self, actor: User) -> Q:
        return Q(agent=None) | Q(shared=True) | follows_run_visibility(actor)


class EvalSet(ProjectRecord):
    name = CharField(max_length=255)
    description = TextField(null=True, blank=True)
    # A set of one agent's runs is as restricted as those runs, until it is shared.
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="eval_sets"
    )
    shared = models.BooleanField(default=False)
    # From a part of a case to the column that was chosen for it in an import.
    import_columns = JsonField(default=dict, blank=True, editable=False)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = EvalSetQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("set", args=[self.pk])

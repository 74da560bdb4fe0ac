from django.apps import apps
from django.db import models
from django.db.models import Q
from django.urls import reverse

from agents.models.agents import Agent, follows_run_visibility
from evalplatform.accounts.models import ProjectRecord, ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import CharField, JsonField, TextField


class EvalSetQuerySet(ScopedQuerySet["EvalSet"]):
    needs_entitlement = True
    soft_deleted = True

    def read_rule(self, actor: User) -> Q:
        return self._rule(actor, "visible_to")

    def write_rule(self, actor: User) -> Q:
        return self._rule(actor, "editable_by")

    def _rule(self, actor: User, right: str) -> Q:
        eval_runs = getattr(apps.get_model("evals.EvalRun").objects, right)
        by_eval_run = (
            Q(source_eval_run_id__in=ids_under(eval_runs, actor))
            | Q(source_eval_run_id=None)
            | Q(created_by=actor)
        )
        return by_eval_run & (Q(agent=None) | Q(shared=True) | follows_run_visibility(actor))


class EvalSet(ProjectRecord):
    name = CharField(max_length=255)
    description = TextField(null=True, blank=True)
    # A set of one agent's runs is as restricted as those runs, until it is shared.
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="eval_sets"
    )
    # A private suite's set is as restricted as its eval run, which it may outlive.
    source_eval_run_id = models.UUIDField(null=True, blank=True, editable=False)
    shared = models.BooleanField(default=False)
    # From a part of a case to the column that was chosen for it in an import.
    import_columns = JsonField(default=dict, blank=True, editable=False)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = EvalSetQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("set", args=[self.pk])

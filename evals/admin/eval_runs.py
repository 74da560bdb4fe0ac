"""Eval runs, and launching them."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.loader import render_to_string

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform.admin.actions import Action, ActionForm, delete
from evalplatform.admin.sharing import GroupGrantAdmin, SharedAdmin, UserGrantAdmin
from evalplatform.admin.site import site
from evalplatform_sdk.lib.errors import DomainError
from evalplatform_sdk.scoring.options import RunOptions
from evals.eval_runs.services import create_eval_run, delete_eval_run, update_eval_run
from evals.executions.services.forecast import forecast_launch
from evals.executions.services.launch import launch
from evals.models import EvalRun, EvalRunGroupGrant, EvalRunUserGrant

OPTIONS = [name for name in RunOptions.model_fields if name not in ("functions", "config")]
SETTINGS = ("name", "agent", "eval_set", "judge", "functions", *OPTIONS)


class LaunchForm(ActionForm):
    # The same in both posts of a double click, so that it launches once.
    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)
    # The id of the revision whose forecast the page showed. Empty is the active one.
    forecast_for = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, *, actor: User, records: Sequence[EvalRun]) -> None:
        super().__init__(data, actor=actor, records=records)
        if len(agents := {eval_run.agent_id for eval_run in records}) == 1:
            revisions = Revision.objects.visible_to(actor).filter(agent__in=agents)
            self.fields["revision"] = forms.ModelChoiceField(
                revisions.defer("content").order_by("-number"),
                required=False,
                empty_label="The active one",
            )

    def clean(self) -> None:
        """Nothing is launched on a revision whose forecast has not been shown."""
        revision = self.cleaned_data.get("revision")
        chosen = str(revision.pk) if revision else ""
        if chosen != self.cleaned_data.get("forecast_for"):
            self.data = {**dict(self.data.items()), "forecast_for": chosen}
            self.add_error(None, "The forecast is now for your choice. Read it, then launch.")

    def note_on(self, record: EvalRun) -> str:
        revision = self.cleaned_data.get("revision") if self.is_bound else None
        try:
            forecast = forecast_launch(actor=self.actor, eval_run=record, revision=revision)
        except DomainError as error:
            return f"It cannot be launched on {revision or 'the active revision'}. {error}"
        return render_to_string("admin/forecast.html", {"forecast": forecast, "revision": revision})

    def arguments(self, record: EvalRun) -> dict[str, Any]:
        given = self.cleaned_data
        return {"revision": given.get("revision"), "idempotency_key": f"{given['key']}:{record.pk}"}


@admin.register(EvalRun, site=site)
class EvalRunAdmin(SharedAdmin):
    list_display = ["name", "agent", "eval_set", "pass_threshold", "rights_mode", "project"]
    details = [*SETTINGS, "config", "case_ids"]
    list_filter = ["project", "agent", "eval_set", "rights_mode", "scoring_method"]
    search_fields = ["name"]
    fields = SETTINGS
    add_fields = SETTINGS
    actions = [
        Action(
            "launch",
            "Launch",
            launch,
            "eval_run",
            "Launched",
            warning="Each eval run gets a new execution, which calls its agent and its judge.",
            form=LaunchForm,
        ),
        delete(
            delete_eval_run,
            "eval_run",
            "Its schedules, checks and executions go with it, and so do their results and reviews.",
        ),
    ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"require_all": True, **super().get_changeform_initial_data(request)}

    def create(self, actor: User, values: dict[str, Any]) -> EvalRun:
        return create_eval_run(actor=actor, project=values["agent"].project, **_given(values))

    def update(self, actor: User, record: EvalRun, changes: dict[str, Any]) -> None:
        update_eval_run(actor=actor, eval_run=record, **_given(changes))


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """An empty box of JSON reads as None."""
    return values | {"functions": []} if values.get("functions", []) is None else values


site.register(EvalRunUserGrant, UserGrantAdmin)
site.register(EvalRunGroupGrant, GroupGrantAdmin)

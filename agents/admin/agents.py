"""Agents and their revisions."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.fields.json import KT
from django.http import HttpRequest

from agents.models import Agent, Revision
from agents.models.agents import AgentGroupGrant, AgentUserGrant
from agents.models.revisions import RecordedAnswer
from agents.services.agents import delete_agent, update_agent
from agents.services.revisions import activate_revision, activation_obstacles
from evalplatform.accounts.models import RoleName, User
from evalplatform.admin.actions import Action, ActionForm, delete
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.sharing import GroupGrantAdmin, SharedAdmin, UserGrantAdmin
from evalplatform.admin.site import site
from evalplatform.web import LongTextField


@admin.register(Agent, site=site)
class AgentAdmin(SharedAdmin):
    list_display = ["name", "active_revision", "rights_mode", "project", "created_by", "created_at"]
    details = ["run_visibility"]
    list_filter = ["project", "rights_mode", "run_visibility"]
    search_fields = ["name"]
    ordering = ["name"]
    fields = ["name", "run_visibility"]
    update_service = update_agent, "agent"
    actions = [delete(delete_agent, "agent", "Its transcripts and executions stay.")]


class ActivationForm(ActionForm):
    override_reason = LongTextField(
        label="Reason to override",
        required=False,
        rows=3,
        help_text="A project admin may activate against the rule. The reason is kept and audited.",
    )

    def __init__(self, data: Any, *, actor: User, records: Sequence[Revision]) -> None:
        super().__init__(data, actor=actor, records=records)
        if not any(actor.project_roles.has(RoleName.ADMIN, each.project_id) for each in records):
            del self.fields["override_reason"]

    def clean(self) -> None:
        if len({revision.agent_id for revision in self.records}) < len(self.records):
            self.add_error(None, "An agent has one active revision. Choose one of each agent's.")

    def note_on(self, record: Revision) -> str:
        obstacles = activation_obstacles(self.actor, record)
        return f"{record.agent}: {' '.join(obstacles) or 'Nothing stands in the way.'}"


@admin.register(Revision, site=site)
class RevisionAdmin(RecordAdmin):
    list_display = ["__str__", "agent", "active", "kind", "model_name", "created_by", "created_at"]
    details = ["description", "llm_model", "fallback_llm_model", "max_turns", "content", "digest"]
    list_filter = ["project", "agent", "kind"]
    search_fields = ["label", "description", "agent__name"]
    list_select_related = ["agent"]
    actions = [
        Action(
            "activate",
            "Activate",
            activate_revision,
            "revision",
            "Activated",
            warning="The agent answers with this revision from now on, if its rule allows.",
            form=ActivationForm,
            applies=lambda revision: revision.agent.active_revision_id != revision.pk,
        )
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Revision]:
        return super().get_queryset(request).annotate(called=KT("content__model__name"))

    @admin.display(description="model")
    def model_name(self, revision: Any) -> str | None:
        """A list leaves the content unread, and so annotates this part of it."""
        return revision.called if hasattr(revision, "called") else revision.model_name

    def active(self, revision: Revision) -> str:
        return "Yes" if revision.agent.active_revision_id == revision.pk else "No"


@admin.register(RecordedAnswer, site=site)
class RecordedAnswerAdmin(RecordAdmin):
    follows = "revision"
    list_display = ["key", "repeat", "revision", "created_at"]
    details = ["content"]
    list_filter = ["created_at"]
    search_fields = ["key"]


site.register(AgentUserGrant, UserGrantAdmin)
site.register(AgentGroupGrant, GroupGrantAdmin)

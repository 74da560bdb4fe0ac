from uuid import UUID

from django import forms
from django.http import HttpResponse

from agents.models.agents import Agent, RunVisibility
from agents.services.agents import update_agent
from evalplatform.accounts.models import User
from evalplatform.accounts.pages.sharing import SharingForm, sharing_page
from evalplatform.web import PageRequest, open_record, page


class AgentSharingForm(SharingForm):
    record: Agent

    run_visibility = forms.ChoiceField(
        label="Who sees all of its transcripts and replays",
        choices=RunVisibility.choices,
        widget=forms.RadioSelect,
        help_text="Anyone else who sees the agent sees only their own.",
    )

    def save(self, actor: User) -> None:
        super().save(actor)
        if "run_visibility" in self.changed_data:
            chosen = self.cleaned_data["run_visibility"]
            update_agent(actor=actor, agent=self.record, run_visibility=chosen)


@page()
def share_agent(request: PageRequest, pk: UUID) -> HttpResponse:
    agent = open_record(request, Agent, pk)
    return sharing_page(request, agent, AgentSharingForm)

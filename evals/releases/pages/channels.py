"""Settings for notification channels, with each one's delivery log."""

import re
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.models import Agent
from evalplatform.accounts.models import RoleName
from evalplatform.accounts.pages.fields import offer, show_form, show_once
from evalplatform.web import (
    EditForm,
    PageRequest,
    open_record,
    page,
    paginate,
    posted,
    service_errors,
)
from evalplatform_sdk.lib.errors import NotFound
from evals.models import Channel, Delivery, Event
from evals.models.notifications import bad_news
from evals.releases.services import channels, deliveries

SHOWN = Channel.objects.select_related("owner", "address", "agent")
ADDRESS_HELP = {
    "webhook": "Gets a JSON body, signed by the Standard Webhooks scheme.",
    "slack": "An incoming webhook of Slack, or of a service that takes Slack's messages.",
}


class ChannelForm(EditForm):
    name = forms.CharField(max_length=255)
    url = forms.CharField(label="Address", widget=forms.TextInput({"autocomplete": "off"}))
    recipients = forms.CharField(help_text="E-mail addresses, with commas between them.")
    events = forms.MultipleChoiceField(
        label="Tell it when",
        choices=Event.choices,
        widget=forms.CheckboxSelectMultiple,
        help_text="An execution that fits several of these makes one message.",
    )
    agent = forms.ModelChoiceField(
        Agent.objects.none(), label="About", empty_label="Every agent", required=False
    )

    def __init__(self, request: PageRequest, kind: str, initial: dict[str, Any]) -> None:
        super().__init__(posted(request), initial=initial)
        agents = Agent.objects.visible_to(request.user).filter(project=request.project)
        # Without its present agent, which may be deleted or hidden, it would fall to every agent.
        agents |= Agent.objects.filter(pk__in=[initial.get("agent")])
        offer(self, "agent", agents.order_by("name"))
        self.fields["url"].help_text = ADDRESS_HELP.get(kind, "")
        del self.fields["url" if kind == Channel.Kind.EMAIL else "recipients"]

    def clean_recipients(self) -> list[str]:
        return re.split(r"[,;\s]+", self.cleaned_data["recipients"])


@page(evals=True)
def channel_list(request: PageRequest) -> HttpResponse:
    latest = Delivery.objects.filter(channel=OuterRef("pk")).order_by("-created_at")
    listed = SHOWN.visible_to(request.user).filter(project=request.project)
    listed = listed.annotate(
        last_state=Subquery(latest.values("state")[:1]),
        last_failures=Subquery(latest.values("failures")[:1]),
    ).order_by("created_at")
    context = {"page": paginate(request, listed), "sends_mail": bool(settings.EMAIL_HOST)}
    return render(request, "releases/channels/list.html", context)


@page()
def channel_detail(request: PageRequest, pk: UUID) -> HttpResponse:
    channel = open_record(request, SHOWN, pk)
    log = Delivery.objects.visible_to(request.user).filter(channel=channel)
    context = {
        "channel": channel,
        "events": [label for event, label in Event.choices if event in channel.events],
        "is_orphaned": not channel.owner.project_roles.has(RoleName.VIEWER, channel.project_id),
        "page": paginate(request, log.order_by("-created_at")),
        # A retry may be hours away, and a refresh would close what the reader has opened.
        "live": log.filter(state=Delivery.State.PENDING, failures=0).exists(),
    }
    return render(request, "releases/channels/detail.html", context)


@page(role=RoleName.EDITOR, evals=True)
def new_channel(request: PageRequest) -> HttpResponse:
    if (kind := request.GET.get("kind", Channel.Kind.WEBHOOK)) not in Channel.Kind.values:
        raise NotFound("There is no such kind of channel.")
    form = ChannelForm(request, kind, {"events": bad_news()})
    if form.is_valid():
        with service_errors(form):
            channel, secret = channels.create_channel(
                actor=request.user, project=request.project, kind=kind, **form.cleaned_data
            )
            return _show_secret(request, channel, secret) if secret else redirect(channel)
    title = f"New channel: {Channel.Kind(kind).label}"
    return show_form(request, form, title, "Add channel", back="channels")


@page()
def edit_channel(request: PageRequest, pk: UUID) -> HttpResponse:
    channel = open_record(request, SHOWN, pk, to_change=True)
    initial = {"name": channel.name, "events": channel.events, "agent": channel.agent_id}
    form = ChannelForm(request, channel.kind, initial | {"recipients": channel.destination})
    if address := form.fields.get("url"):
        address.required = False
        address.help_text = f"Leave it empty to keep the one at {channel.destination}."
    if form.is_valid():
        with service_errors(form):
            channels.update_channel(actor=request.user, channel=channel, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect(channel)
    return show_form(request, form, f"Edit {channel}", "Save", back="channels")


@require_POST
@page()
def switch(request: PageRequest, pk: UUID) -> HttpResponse:
    channel = open_record(request, SHOWN, pk)
    channels.update_channel(actor=request.user, channel=channel, enabled="on" in request.POST)
    return redirect(channel)


@require_POST
@page()
def send_test(request: PageRequest, pk: UUID) -> HttpResponse:
    return redirect(
        deliveries.send_test(actor=request.user, channel=open_record(request, SHOWN, pk)).channel
    )


@require_POST
@page()
def replace_secret(request: PageRequest, pk: UUID) -> HttpResponse:
    channel = open_record(request, SHOWN, pk)
    secret = channels.replace_signing_secret(actor=request.user, channel=channel)
    return _show_secret(request, channel, secret)


@require_POST
@page()
def delete(request: PageRequest, pk: UUID) -> HttpResponse:
    channels.delete_channel(actor=request.user, channel=open_record(request, SHOWN, pk))
    messages.success(request, "The channel is deleted.")
    return redirect("channels")


@require_POST
@page()
def send_again(request: PageRequest, pk: UUID) -> HttpResponse:
    delivery = open_record(request, Delivery, pk)
    return redirect(deliveries.send_again(actor=request.user, delivery=delivery).channel)


def _show_secret(request: PageRequest, channel: Channel, secret: str) -> HttpResponse:
    return show_once(request, "releases/channels/secret.html", channel=channel, secret=secret)

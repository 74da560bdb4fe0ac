"""Notification channels, and the log of their deliveries."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django_filters import ChoiceFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter
from evalplatform.api.serializers import Output, RecordOutput, TimeField, ValueField
from evalplatform.api.views import ReadableViewSet
from evalplatform_sdk.lib.values import Json, Value
from evals.models import Channel, Delivery, Event
from evals.releases.services import channels, deliveries


class ChannelChanges(Body):
    name: str | None = None
    url: str | None = Field(None, description="Of a webhook or a chat. It is never shown again.")
    recipients: list[str] | None = Field(None, description="Of e-mail.")
    events: list[Event] | None = Field(None, description="By default, all but execution.finished.")
    agent_id: UUID | None = Field(None, description="Null is every agent.")
    enabled: StrictBool | None = None


class ChannelBody(ChannelChanges):
    name: str
    kind: Channel.Kind


class ChannelOutput(RecordOutput):
    destination = serializers.CharField(help_text="The address's origin, or the recipients.")
    events = ValueField(list[Event])
    recipients = ValueField(list[str])
    owner_user_id = serializers.UUIDField(source="owner.uuid")

    class Meta:
        model = Channel
        fields = [
            *("id", "name", "kind", "destination", "recipients", "events", "agent_id", "enabled"),
            *("owner_user_id", "created", "modified"),
        ]


class NewChannelOutput(ChannelOutput):
    signing_secret = serializers.SerializerMethodField(help_text="Of a webhook. Shown only now.")

    class Meta(ChannelOutput.Meta):
        fields = [*ChannelOutput.Meta.fields, "signing_secret"]

    def get_signing_secret(self, channel: Channel) -> str | None:
        return self.context["secret"] or None


class SigningSecretOutput(Output):
    signing_secret = serializers.CharField()


class DeliveryAttempt(Value):
    at: datetime
    status: int | None
    error: str


class DeliveryOutput(RecordOutput):
    event = serializers.CharField(source="payload.type")
    attempts = ValueField(list[DeliveryAttempt])
    next_attempt_at = TimeField(source="due_at", allow_null=True)

    class Meta:
        model = Delivery
        fields = [
            *("id", "channel_id", "event", "state", "payload", "attempts", "next_attempt_at"),
            *("execution_id", "schedule_id", "created"),
        ]


class DeliveryFilter(RecordFilter):
    channel_id = UUIDFilter("channel")
    execution_id = UUIDFilter("execution")
    state = ChoiceFilter(choices=Delivery.State.choices)


class ChannelViewSet(ReadableViewSet):
    """Where notifications go. A channel is seen by its owner and by admins."""

    queryset = Channel.objects.select_related("owner", "address")
    serializer_class = ChannelOutput

    @extend_schema(request=ChannelBody, responses={201: NewChannelOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Add a channel. It hears only of what you may see."""
        fields = self._fields(self.body(ChannelBody))
        channel, secret = channels.create_channel(actor=self.actor, project=self.project, **fields)
        return Response(NewChannelOutput(channel, context={"secret": secret}).data, 201)

    @extend_schema(request=ChannelChanges)
    def update(self, request: Request, **path: Any) -> Response:
        """Change a channel."""
        channel, changes = self.get_object(), self._fields(self.body(ChannelChanges))
        return self.show(channels.update_channel(actor=self.actor, channel=channel, **changes))

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete a channel with its deliveries."""
        channels.delete_channel(actor=self.actor, channel=self.get_object())
        return Response(status=204)

    @extend_schema(request=None, responses={201: DeliveryOutput})
    @action(["POST"], detail=True)
    def test(self, request: Request, **path: Any) -> Response:
        """Queue a `channel.test` notification."""
        delivery = deliveries.send_test(actor=self.actor, channel=self.get_object())
        return self.show(delivery, 201, DeliveryOutput)

    @extend_schema(request=None, responses=SigningSecretOutput)
    @action(["POST"], detail=True, url_path="replace-secret")
    def replace_secret(self, request: Request, **path: Any) -> Response:
        """Give a webhook a new signing secret. The old one signs nothing more."""
        secret = channels.replace_signing_secret(actor=self.actor, channel=self.get_object())
        return self.show({"signing_secret": secret}, output=SigningSecretOutput)

    def _fields(self, body: ChannelChanges) -> Json:
        fields = body.given("agent_id")
        if "agent_id" in fields:
            fields["agent"] = fields.pop("agent_id") and self.lookup(Agent, body.agent_id)
        return fields


class DeliveryViewSet(ReadableViewSet):
    """The notifications of the last 90 days, each with its attempts."""

    queryset = Delivery.objects.all()
    serializer_class = DeliveryOutput
    filterset_class = DeliveryFilter

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="send-again")
    def send_again(self, request: Request, **path: Any) -> Response:
        """Queue it again, under the same `webhook-id`."""
        return self.show(deliveries.send_again(actor=self.actor, delivery=self.get_object()))

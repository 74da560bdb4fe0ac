"""Every transcript of a project, and recording more. A deleted agent's are still here."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent, Transcript
from evalplatform.api.serializers import Output, RecordOutput, ValueField
from evalplatform.api.views import ReadableViewSet
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.runtime.messages import Run
from evals.cases.rest.imports import read_upload
from evals.cases.rest.transcript_filters import TranscriptFilter
from evals.production.services.recordings import import_log, record_conversation
from evals.production.traces.message_lists import Logged

AGENT_NAME = "The agent's name. A new one is made."


class ConversationBody(Logged):
    agent: str | None = Field(None, max_length=255, description=AGENT_NAME)
    agent_id: UUID | None = Field(None, description="In place of its name.")


class LogSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="JSONL or JSON, perhaps gzipped.")
    agent = serializers.CharField(required=False, max_length=255, help_text=AGENT_NAME)
    agent_id = serializers.UUIDField(required=False, help_text="In place of its name.")
    dry_run = serializers.BooleanField(default=False, help_text="Report, and save nothing.")


class TranscriptOutput(RecordOutput):
    class Meta:
        model = Transcript
        fields = [
            *("id", "agent_id", "revision_id", "trigger", "status", "session_id", "external_id"),
            *("incomplete", "metadata", "input", "output", "input_tokens", "output_tokens"),
            *("cost", "duration_ms", "created", "finished_at", "created_by_user_id"),
        ]


class TranscriptDetailOutput(TranscriptOutput):
    run = ValueField(Run)

    class Meta(TranscriptOutput.Meta):
        fields = [*TranscriptOutput.Meta.fields, "run"]


class RecordedOutput(Output):
    agent_id = serializers.UUIDField(
        allow_null=True, help_text="Null if a dry run names a new one."
    )
    dry_run = serializers.BooleanField()
    added = serializers.IntegerField()
    changed = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    ids = serializers.ListField(child=serializers.UUIDField(), help_text="In the file's order.")
    warnings = serializers.ListField(child=serializers.CharField())


class TranscriptViewSet(ReadableViewSet):
    """Recorded runs of any agent. One that is read alone also has its messages, in `run`."""

    queryset = Transcript.objects.select_related("created_by").defer("content")
    serializer_class = TranscriptOutput
    detail_class = TranscriptDetailOutput
    filterset_class = TranscriptFilter

    @extend_schema(
        request=ConversationBody,
        responses={200: TranscriptDetailOutput, 201: TranscriptDetailOutput},
    )
    def create(self, request: Request, **path: Any) -> Response:
        """Record a conversation that took place elsewhere. It is masked before it is stored."""
        body = self.body(ConversationBody)
        agent = self._agent(body.agent, body.agent_id)
        recorded = record_conversation(
            actor=self.actor, project=self.project, agent=agent, logged=body
        )
        transcript = self.get_queryset().get(pk=recorded.ids[0])
        return self.show(transcript, 201 if recorded.added else 200, TranscriptDetailOutput)

    @extend_schema(request=LogSerializer, responses=RecordedOutput)
    @action(["POST"], detail=False, url_path="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request, **path: Any) -> Response:
        """Record a file's conversations: all of them or, if one is wrong, none."""
        given, data = read_upload(request, LogSerializer)
        recorded = import_log(
            actor=self.actor,
            project=self.project,
            agent=self._agent(given.get("agent"), given.get("agent_id")),
            data=data,
            name=given["file"].name,
            dry_run=given["dry_run"],
        )
        return self.show(recorded, output=RecordedOutput)

    def _agent(self, name: str | None, pk: UUID | None) -> Agent | str:
        if bool(name) == bool(pk):
            raise Invalid("Give either the agent's name or its agent_id.", field="agent")
        return name or self.lookup(Agent, pk)

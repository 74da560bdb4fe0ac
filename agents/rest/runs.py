"""Running an agent as an event stream, and reading its runs back."""

from typing import Any
from uuid import UUID

from django.db.models import Case, F, Q, When
from django.http import StreamingHttpResponse
from django_filters import CharFilter, ChoiceFilter, NumberFilter, UUIDFilter
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Transcript
from agents.rest.events import EventStreamRenderer, stored_events, streamed_events
from agents.rest.run_outputs import TRIGGER_TYPES, EventsOutput, RunOutput, session_of
from agents.rest.task_agents import UnderAgent
from agents.services.conversations import SPOKEN, talk, turns_of
from evalplatform.accounts.services.access import find
from evalplatform.api.bodies import Body
from evalplatform.api.queries import BooleanFilter, RecordFilter, parse_query

FELL_BACK = Q(content__used_fallback=True)
# A list reads the few keys that it needs, and leaves the messages in the database.
RUNS = Transcript.objects.defer("content", "input", "output", "metadata").annotate(
    user_id=F("created_by__uuid"),
    primary_llm_model_id=F("revision__llm_model"),
    fallback_llm_model_id=Case(When(FELL_BACK, then="revision__fallback_llm_model")),
    used_fallback_model=Case(When(FELL_BACK, then=True), default=False),
    is_error=Q(status=Transcript.Status.FAILED),
    failure=F("content__failure"),
)
STREAM = OpenApiResponse(
    {
        "type": "object",
        "properties": {"data": {"type": "string", "contentMediaType": "application/json"}},
    },
    "One `data:` line of JSON for each event: `session_id`, then any `text`, `tool_call` and "
    "`tool_result`, then `done` or `error`.",
)


class RunBody(Body):
    message: str
    session_id: str | None = None


class RunQuery(serializers.Serializer[Any]):
    revision_id = serializers.UUIDField(required=False, help_text="By default, the active one.")


class EventsQuery(serializers.Serializer[Any]):
    include_history = serializers.BooleanField(default=False)


class RunFilter(RecordFilter):
    session_id = CharFilter(method="in_session")
    status = ChoiceFilter(choices=[*Transcript.Status.choices, ("waiting_for_human", "Never")])
    is_error = BooleanFilter()
    task_agent_revision_id = UUIDFilter("revision")
    trigger_type = CharFilter(method="triggered_by", label="manual, api or eval.")
    min_duration_ms = NumberFilter("duration_ms", "gte", min_value=0)

    def in_session(self, runs: Any, name: str, session_id: str) -> Any:
        try:
            alone = Q(session_id="", pk=UUID(session_id))
        except ValueError:
            alone = Q()
        return runs.filter(Q(session_id=session_id) | alone)

    def triggered_by(self, runs: Any, name: str, wanted: str) -> Any:
        return runs.filter(trigger__in=[t for t, shown in TRIGGER_TYPES.items() if shown == wanted])


class RunViewSet(UnderAgent):
    """An agent's recorded runs."""

    queryset = RUNS
    serializer_class = RunOutput
    filterset_class = RunFilter
    lookup_url_kwarg = "run_id"

    @extend_schema(
        request=RunBody,
        parameters=[RunQuery],
        responses={(200, EventStreamRenderer.media_type): STREAM},
    )
    def create(self, request: Request, **path: Any) -> StreamingHttpResponse:
        """Send the agent a message. The run finishes and is saved even if the client leaves."""
        body, revision_id = self.body(RunBody), parse_query(request, RunQuery).get("revision_id")
        turn = talk(
            actor=self.actor,
            agent=self.parent,
            message=body.message,
            session_id=body.session_id or "",
            revision=revision_id and find(self.parent.revisions.all(), revision_id),
        )
        renderer = EventStreamRenderer()
        return StreamingHttpResponse(
            map(renderer.render, streamed_events(turn)),
            content_type=renderer.media_type,
            # The second tells nginx not to hold events back.
            headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
        )

    @extend_schema(parameters=[EventsQuery], responses=EventsOutput)
    @action(["GET"], detail=True)
    def events(self, request: Request, **path: Any) -> Response:
        """A run's events, oldest first, or with `include_history` its whole conversation's."""
        run = find(self.visible(Transcript).filter(agent=self.parent), self.kwargs["run_id"])
        whole = parse_query(request, EventsQuery)["include_history"]
        if whole and run.session_id and run.trigger in SPOKEN:
            turns = turns_of(actor=self.actor, agent=self.parent, session_id=run.session_id)
            events = [e for turn in turns.select_related("agent") for e in stored_events(turn)]
        else:
            events = list(stored_events(run, with_history=whole))
        found = {"run_id": run.pk, "session_id": session_of(run), "events": events}
        return self.show(found, output=EventsOutput)

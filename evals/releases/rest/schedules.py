"""Schedules, and the ticks that they leave."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django_filters import ChoiceFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool, StrictFloat, StrictInt
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter, parse_query
from evalplatform.api.serializers import Output, RecordOutput
from evalplatform.api.views import ProjectViewSet, ReadableViewSet
from evals.models import EvalRun, Schedule, Tick
from evals.releases.services import schedules
from evals.releases.services.cron import Cron


class ScheduleChanges(Body):
    cron: str | None = Field(None, description="Five fields. Empty for no times of its own.")
    time_zone: str | None = Field(None, description="As in Europe/Berlin.")
    on_new_revision: StrictBool | None = None
    transcript_count: StrictInt | None = Field(None, description="How many a replay takes.")
    pass_threshold: StrictFloat | None = Field(None, description="Of a replay.")
    runs_check: StrictBool | None = Field(
        None, description="Check the revision against the active one's earlier runs."
    )
    allow_side_effects: StrictBool | None = Field(
        None, description="A check's repeats and reruns may call tools that have side effects."
    )


class ScheduleBody(ScheduleChanges):
    eval_run_id: UUID | None = None
    agent_id: UUID | None = Field(None, description="Instead: replay its latest transcripts.")


class ScheduleOutput(RecordOutput):
    owner_user_id = serializers.UUIDField(source="owner.uuid")
    description = serializers.SerializerMethodField()
    next_times = serializers.SerializerMethodField(help_text="The next three, in its time zone.")

    class Meta:
        model = Schedule
        fields = [
            *("id", "eval_run_id", "agent_id", *schedules.FIELDS, "description", "next_times"),
            *("state", "problem", "owner_user_id", "created", "modified", "created_by_user_id"),
        ]

    def get_description(self, schedule: Schedule) -> str:
        return schedules.describe(schedule)

    def get_next_times(self, schedule: Schedule) -> list[datetime]:
        return schedules.next_times(schedule)


class TimingQuery(serializers.Serializer[Any]):
    cron = serializers.CharField()
    time_zone = serializers.CharField(default="UTC")


class TimingOutput(Output):
    description = serializers.CharField()
    next_times = serializers.SerializerMethodField()

    def get_next_times(self, cron: Cron) -> list[datetime]:
        return cron.next_times()


class TickOutput(RecordOutput):
    check_id = serializers.UUIDField(source="execution.as_candidate.pk", allow_null=True)

    class Meta:
        model = Tick
        fields = [
            *("id", "cause", "state", "message", "revision_id", "execution_id", "check_id"),
            "created",
        ]


class ScheduleFilter(RecordFilter):
    eval_run_id = UUIDFilter("eval_run")
    agent_id = UUIDFilter(method="of_agent")
    state = ChoiceFilter(choices=Schedule.State.choices)

    def of_agent(self, records: Any, name: str, agent_id: UUID) -> Any:
        return records.of_agent(agent_id)


class ScheduleViewSet(ReadableViewSet):
    """Eval runs and replays that launch by themselves, with their owner's rights."""

    queryset = Schedule.objects.select_related("created_by", "owner")
    serializer_class = ScheduleOutput
    filterset_class = ScheduleFilter

    @extend_schema(request=ScheduleBody, responses={201: ScheduleOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Schedule an eval run, or a replay of an agent's latest transcripts."""
        fields = self.body(ScheduleBody).given()
        for name, model in (("eval_run", EvalRun), ("agent", Agent)):
            if pk := fields.pop(f"{name}_id", None):
                fields[name] = self.lookup(model, pk)
        schedule = schedules.create_schedule(actor=self.actor, project=self.project, **fields)
        return self.show(schedule, 201)

    @extend_schema(request=ScheduleChanges)
    def update(self, request: Request, **path: Any) -> Response:
        """Change a schedule, and become its owner."""
        schedule, changes = self.get_object(), self.body(ScheduleChanges).given()
        return self.show(schedules.update_schedule(actor=self.actor, schedule=schedule, **changes))

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete a schedule. Its executions stay."""
        schedules.delete_schedule(actor=self.actor, schedule=self.get_object())
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def pause(self, request: Request, **path: Any) -> Response:
        """Launch nothing more until it is resumed."""
        return self.show(schedules.pause_schedule(actor=self.actor, schedule=self.get_object()))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def resume(self, request: Request, **path: Any) -> Response:
        """Resume a paused or stopped schedule, and become its owner."""
        return self.show(schedules.resume_schedule(actor=self.actor, schedule=self.get_object()))

    @extend_schema(request=None, responses={201: TickOutput})
    @action(["POST"], detail=True)
    def run(self, request: Request, **path: Any) -> Response:
        """Fire it now, or as soon as its last execution ends."""
        tick = schedules.run_now(actor=self.actor, schedule=self.get_object())
        return self.show(tick, 201, TickOutput)

    @extend_schema(parameters=[TimingQuery], responses=TimingOutput)
    @action(["GET"], detail=False)
    def preview(self, request: Request, **path: Any) -> Response:
        """Check a cron expression: what it means, and its next three times."""
        query = parse_query(request, TimingQuery)
        return self.show(Cron.parse(query["cron"], query["time_zone"]), output=TimingOutput)


class TickViewSet(mixins.ListModelMixin, ProjectViewSet):
    """Each time that a schedule came due, newest first."""

    queryset = Tick.objects.select_related("execution__as_candidate").defer(
        "execution__frozen_plan", "execution__as_candidate__baseline_tallies"
    )
    serializer_class = TickOutput
    parent_model, parent_kwarg = Schedule, "schedule_id"

"""The contract's eval sets: snapshots of some of an agent's runs."""

from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from django.db.models import Prefetch
from drf_spectacular.utils import extend_schema
from pydantic import AfterValidator, Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Transcript
from agents.rest.task_agents import UnderAgent
from evalplatform.accounts.services.access import find_all
from evalplatform.api.bodies import Body
from evalplatform.api.serializers import RecordOutput
from evals.cases.services.references import add_transcripts, require_completed
from evals.cases.services.sets import create_set, delete_set, update_set
from evals.models import EvalSet, TestCase


def _each_once(ids: list[UUID]) -> list[UUID]:
    if len(set(ids)) < len(ids):
        raise ValueError("Name each run once.")
    return ids


RunIds = Annotated[list[UUID], Field(min_length=1), AfterValidator(_each_once)]
Name = Annotated[str, Field(min_length=1, max_length=64)]


class AgentSetChanges(Body):
    name: Name | None = None
    description: Annotated[str, Field(max_length=256)] | None = None
    task_agent_run_ids: RunIds | None = None


class AgentSetBody(AgentSetChanges):
    name: Name
    task_agent_run_ids: RunIds


class AgentSetOutput(RecordOutput):
    task_agent_id = serializers.UUIDField(source="agent_id")
    task_agent_run_ids = serializers.SerializerMethodField()

    class Meta:
        model = EvalSet
        fields = [
            *("id", "task_agent_id", "project_id", "name", "description", "task_agent_run_ids"),
            *("created", "modified", "created_by_user_id"),
        ]

    def get_task_agent_run_ids(self, eval_set: Any) -> list[UUID]:
        return [case.source_transcript_id for case in eval_set.snapshots]


class AgentEvals(UnderAgent):
    needs_evals = True

    def named_runs(self, ids: list[UUID]) -> list[Transcript]:
        runs = find_all(self.visible(Transcript).filter(agent=self.parent), ids)
        require_completed(runs)
        return runs


class AgentSetViewSet(AgentEvals):
    """Sets of an agent's runs."""

    queryset = EvalSet.objects.select_related("created_by")
    serializer_class = AgentSetOutput

    def narrow(self, records: Any) -> Any:
        cases = TestCase.objects.visible_to(self.actor).exclude(source_transcript_id=None)
        snapshots = cases.only("eval_set", "source_transcript_id").in_order()
        return records.prefetch_related(Prefetch("cases", snapshots, "snapshots"))

    @extend_schema(request=AgentSetBody, responses={201: AgentSetOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Keep snapshots of these runs, in this order."""
        body = self.body(AgentSetBody)
        runs = self.named_runs(body.task_agent_run_ids)
        with transaction.atomic():
            eval_set = create_set(
                actor=self.actor,
                project=self.project,
                name=body.name,
                description=body.description,
                agent=self.parent,
            )
            add_transcripts(actor=self.actor, eval_set=eval_set, transcripts=runs)
        return self.show(self.get_queryset().get(pk=eval_set.pk), 201)

    @extend_schema(request=AgentSetChanges)
    def update(self, request: Request, **path: Any) -> Response:
        """A list of runs replaces them all. Existing eval runs do not change."""
        eval_set = self.get_object()
        changes = self.body(AgentSetChanges).given("description")
        runs = self.named_runs(changes.pop("task_agent_run_ids", []))
        with transaction.atomic():
            update_set(actor=self.actor, eval_set=eval_set, **changes)
            if runs:
                add_transcripts(actor=self.actor, eval_set=eval_set, transcripts=runs, replace=True)
        return self.show(self.get_object())

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete a set. 409 while an unfinished eval run uses it."""
        delete_set(actor=self.actor, eval_set=self.get_object(), refuse_in_use=True)
        return Response(status=204)

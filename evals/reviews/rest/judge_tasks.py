"""What the routes of a judge's trial and of a pairwise judgement share."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.views import ProjectViewSet
from evals.reviews.services import judge_tasks

TASK_FIELDS = [
    "id",
    "status",
    "message",
    "judge_id",
    "total_count",
    "done_count",
    "cost",
    "tokens",
    "created",
    "created_by_user_id",
    "finished_at",
]


class JudgeTaskViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    needs_evals = True
    # A list leaves the report out, since each takes queries of its own.
    list_serializer_class: Any

    def get_serializer_class(self) -> Any:
        return self.list_serializer_class if self.action == "list" else self.serializer_class

    @extend_schema(request=None, description="Stop it. What has been judged is kept.")
    @action(methods=["post"], detail=True)
    def stop(self, request: Request, **path: Any) -> Response:
        return self.show(judge_tasks.stop(actor=self.actor, task=self.get_object()))

    @extend_schema(request=None, description="Judge what is left, and retry what errored.")
    @action(methods=["post"], detail=True)
    def resume(self, request: Request, **path: Any) -> Response:
        return self.show(judge_tasks.resume(actor=self.actor, task=self.get_object()))

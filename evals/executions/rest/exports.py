"""Downloads of an execution."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from evalplatform.api.queries import parse_query
from evalplatform.api.schema import file_responses
from evalplatform.api.views import ProjectViewSet
from evals.executions.rest.results import ResultFilter
from evals.executions.services.exports import EXECUTION_FORMATS, export_execution
from evals.models import Execution, JobResult


class ExecutionExportQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(EXECUTION_FORMATS, default="jsonl")


class ExecutionExportViewSet(ProjectViewSet):
    queryset = JobResult.objects.all()
    filterset_class = ResultFilter
    parent_model, parent_kwarg = Execution, "id"
    resource = "execution"

    @extend_schema(
        parameters=[ExecutionExportQuery],
        responses=file_responses(["jsonl", "csv", "xlsx", "xml", "html"]),
        filters=True,
    )
    @action(["get"], detail=True, url_path="export")
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The execution's results, as a file. It takes the filters of their list."""
        execution, query = self.parent, parse_query(request, ExecutionExportQuery)
        if any(request.query_params.get(name) for name in ResultFilter.base_filters):
            query["only"] = self.filter_queryset(JobResult.objects.of(execution, self.actor))
        return export_execution(actor=self.actor, execution=execution, **query).response()

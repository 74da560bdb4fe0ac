"""Downloads of an execution, a set or an eval run."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from agents.models import Revision
from evalplatform.api.queries import parse_query
from evalplatform.api.routing import PROJECT, routes
from evalplatform.api.views import ProjectViewSet
from evalplatform.lib.downloads import CONTENT_TYPES
from evalplatform_sdk.files.set_writer import SET_FORMATS
from evals.models import EvalRun, EvalSet, Execution
from evals.services.exports import EXECUTION_FORMATS, export_execution, export_set
from evals.services.suite_export import export_eval_run


class ExecutionExportQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(EXECUTION_FORMATS, default="jsonl")


class SetExportQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(SET_FORMATS, default="jsonl")


class EvalRunExportQuery(serializers.Serializer[Any]):
    revision_id = serializers.UUIDField(required=False, help_text="By default, the active one.")


def _files(extensions: Iterable[str]) -> dict[tuple[int, str], Any]:
    return {
        (200, CONTENT_TYPES[each].partition(";")[0]): OpenApiTypes.BINARY for each in extensions
    }


class ExecutionExportViewSet(ProjectViewSet):
    queryset = Execution.objects.all()
    resource = "execution"
    needs_evals = True

    @extend_schema(
        parameters=[ExecutionExportQuery], responses=_files(["jsonl", "csv", "xlsx", "xml", "html"])
    )
    @action(["get"], detail=True, url_path="export")
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The execution's results, as a file."""
        execution, query = self.get_object(), parse_query(request, ExecutionExportQuery)
        return export_execution(actor=self.actor, execution=execution, **query).response()


class SetExportViewSet(ProjectViewSet):
    queryset = EvalSet.objects.all()
    resource = "set"
    needs_evals = True

    @extend_schema(parameters=[SetExportQuery], responses=_files(SET_FORMATS))
    @action(["get"], detail=True, url_path="export")
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The set's cases, as a file that imports again unchanged."""
        eval_set, query = self.get_object(), parse_query(request, SetExportQuery)
        return export_set(actor=self.actor, eval_set=eval_set, **query).response()


class EvalRunExportViewSet(ProjectViewSet):
    queryset = EvalRun.objects.all()
    resource = "eval_run"
    needs_evals = True

    @extend_schema(
        parameters=[EvalRunExportQuery],
        responses={(200, CONTENT_TYPES["yaml"]): OpenApiTypes.OBJECT},
    )
    @action(["get"], detail=True, url_path="export")
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The eval run with its agent and cases, as a suite file. It holds no key."""
        eval_run, query = self.get_object(), parse_query(request, EvalRunExportQuery)
        revision = self.lookup(Revision, query["revision_id"]) if query else None
        return export_eval_run(actor=self.actor, eval_run=eval_run, revision=revision).response()


urlpatterns = [
    *routes(f"{PROJECT}/execution", ExecutionExportViewSet, "execution-export"),
    *routes(f"{PROJECT}/set", SetExportViewSet, "set-export"),
    *routes(f"{PROJECT}/eval-run", EvalRunExportViewSet, "eval-run-export"),
]

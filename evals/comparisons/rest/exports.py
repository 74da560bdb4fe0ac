"""A check or a comparison as one HTML file."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request

from evalplatform.api.queries import parse_query
from evalplatform.api.schema import file_responses
from evalplatform.api.views import ProjectViewSet
from evals.comparisons.rest.comparisons import ComparisonQuery, PairViewSet
from evals.comparisons.services.reports import export_check, export_comparison
from evals.models import Check


class CheckExportViewSet(ProjectViewSet):
    queryset = Check.objects.all()
    resource = "check"

    @extend_schema(responses=file_responses(["html"]))
    @action(["get"], detail=True, url_path="export")
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The decision, its cases with both answers, and what changed in the agent, as a file."""
        return export_check(actor=self.actor, check=self.get_object()).response()


class ComparisonExportViewSet(PairViewSet):
    @extend_schema(parameters=[ComparisonQuery], responses=file_responses(["html"]))
    def retrieve(self, request: Request, **path: Any) -> HttpResponseBase:
        """A comparison, with both answers to each case that changed, as a file."""
        query = parse_query(request, ComparisonQuery)
        return export_comparison(**self.pair(query), margin=query["margin"]).response()

"""Runs and checks that a client made itself, and uploads."""

from typing import Any, Literal
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.bodies import Body
from evalplatform.api.serializers import Output, ValueField
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.files.upload import (
    MAX_BATCH_RESULTS,
    Manifest,
    SentBaseline,
    UploadedResult,
    UploadedSuite,
)
from evals.comparisons.services.uploads import baseline_for, open_upload
from evals.executions.rest.outputs import ExecutionOutput
from evals.executions.services.uploads import add_results
from evals.models import Check, Execution


class BaselineBody(Body):
    suite: UploadedSuite
    baseline: UUID | Literal["active"] = "active"


class ResultsBody(Body):
    results: list[UploadedResult] = Field(min_length=1, max_length=MAX_BATCH_RESULTS)


class UploadOutput(Output):
    execution_ids = serializers.ListField(
        child=serializers.UUIDField(), help_text="The execution, and then a check's reruns."
    )
    check_id = serializers.UUIDField(allow_null=True)
    warnings = ValueField(list[str], help_text="People's changes that the suite overwrote.")


class UploadViewSet(ProjectViewSet):
    needs_evals = True
    permissions = {"create": "project:run_suite", "baseline": "project:run_suite"}

    @extend_schema(request=Manifest, responses={201: UploadOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Upsert the suite that a client ran, and make the executions that take its results."""
        warnings: list[str] = []
        execution = open_upload(
            actor=self.actor,
            project=self.project,
            manifest=self.body(Manifest),
            warn=warnings.append,
        )
        check = Check.objects.filter(candidate=execution).first()
        reruns = check.reruns.values_list("execution", flat=True) if check else ()
        opened = {"execution_ids": [execution.pk, *reruns], "check_id": check and check.pk}
        return self.show(opened | {"warnings": warnings}, 201, UploadOutput)

    @extend_schema(request=BaselineBody, responses=SentBaseline)
    @action(["POST"], detail=False)
    def baseline(self, request: Request, **path: Any) -> Response:
        """The runs that a check of this suite would be decided against. Nothing is stored."""
        body = self.body(BaselineBody)
        named = None if isinstance(body.baseline, str) else self.lookup(Execution, body.baseline)
        side = baseline_for(actor=self.actor, project=self.project, suite=body.suite, named=named)
        return Response(SentBaseline.of(side).model_dump(mode="json"))


class UploadResultsViewSet(ProjectViewSet):
    queryset = Execution.objects.all()
    resource = "execution"

    @extend_schema(request=ResultsBody, responses=ExecutionOutput)
    @action(["POST"], detail=True, url_path="upload")
    def results(self, request: Request, **path: Any) -> Response:
        """Send a batch of an upload's results. The execution completes once it has them all."""
        execution = self.get_object()
        add_results(actor=self.actor, execution=execution, results=self.body(ResultsBody).results)
        return self.show(self.get_object(), output=ExecutionOutput)

"""Runs a suite that is sent, and exports an eval run as one."""

from typing import Any, Literal
from uuid import UUID

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Revision
from evalplatform.api.queries import parse_query
from evalplatform.api.schema import IDEMPOTENCY_KEY
from evalplatform.api.serializers import ValueField
from evalplatform.api.views import ProjectViewSet
from evalplatform.lib.downloads import CONTENT_TYPES
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.services.comparisons import active_baseline, read_side, require_usable
from evals.comparisons.services.early_stop import allow_early_stop
from evals.executions.rest.outputs import ExecutionOutput
from evals.models import EvalRun, Execution
from evals.suites.services.apply import run_suite
from evals.suites.services.exports import export_eval_run

ACTIVE = "active"


class SuiteQuery(serializers.Serializer[Any]):
    baseline = serializers.CharField(
        required=False,
        help_text="An execution's id, or `active`. If it is no use as a baseline for these cases, "
        "nothing is stored or run.",
    )

    def validate_baseline(self, text: str) -> UUID | str:
        return text if text == ACTIVE else serializers.UUIDField().run_validation(text)


class BaselineOutcome(Value):
    case: str
    fingerprint: str = ""
    outcome: Literal["pass", "fail", "error"]


class StopEarly(Value):
    """Skip the remaining cases once the comparison with the baseline is settled."""

    margin: float = Field(default=DEFAULT_MARGIN, ge=0, lt=100, description="In points.")
    baseline: list[BaselineOutcome] | None = Field(
        default=None, description="A baseline file's results, in place of `?baseline=`."
    )


class SuiteRequest(Suite):
    stop_early: StopEarly | None = None
    only: list[str] | None = Field(
        default=None, min_length=1, description="The ids of the cases to run: a partial execution."
    )


class SuiteRunOutput(ExecutionOutput):
    baseline_id = serializers.UUIDField(allow_null=True)
    warnings = ValueField(
        list[str], source="overwritten", help_text="People's changes that the suite overwrote."
    )

    class Meta(ExecutionOutput.Meta):
        fields = [*ExecutionOutput.Meta.fields, "baseline_id"]


class SuiteViewSet(ProjectViewSet):
    needs_evals = True
    permissions = {"create": "project:run_suite"}

    @extend_schema(
        request=SuiteRequest,
        parameters=[SuiteQuery, IDEMPOTENCY_KEY],
        responses={201: SuiteRunOutput},
    )
    def create(self, request: Request, **path: Any) -> Response:
        """Upsert a suite's agent, cases and eval run by their names, and launch it.

        This is what `evalplatform run --server` sends once it has read the suite's files.
        """
        named = parse_query(request, SuiteQuery).get("baseline")
        suite = self.body(SuiteRequest)
        stop = suite.stop_early
        if stop and bool(named) == bool(stop.baseline):
            raise Invalid("Stopping early takes one baseline, in the query or in `stop_early`.")

        def baseline_of(candidate: Execution) -> Execution:
            if named == ACTIVE:
                return active_baseline(actor=self.actor, candidate=candidate)
            return self.lookup(Execution, named)

        def check(candidate: Execution) -> None:
            if stop and stop.baseline:
                side = Side(
                    Origin(), [Result(r.case, r.fingerprint, r.outcome) for r in stop.baseline]
                )
            else:
                side = read_side(actor=self.actor, execution=baseline_of(candidate))
            require_usable(actor=self.actor, baseline=side, candidate=candidate)
            if stop:
                allow_early_stop(candidate, side.results, stop.margin)

        warnings: list[str] = []
        execution: Any = run_suite(
            actor=self.actor,
            project=self.project,
            suite=suite,
            only=suite.only or (),
            idempotency_key=self.idempotency_key(),
            check=check if named or stop else None,
            warn=warnings.append,
        )
        execution.overwritten = warnings
        execution.baseline_id = named and baseline_of(execution).pk
        return self.show(execution, 201, SuiteRunOutput)


class EvalRunExportQuery(serializers.Serializer[Any]):
    revision_id = serializers.UUIDField(required=False, help_text="By default, the active one.")


class EvalRunExportViewSet(ProjectViewSet):
    queryset = EvalRun.objects.all()
    resource = "eval_run"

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

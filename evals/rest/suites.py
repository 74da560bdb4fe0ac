from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.queries import parse_query
from evalplatform.api.routing import PROJECT, routes
from evalplatform.api.schema import IDEMPOTENCY_KEY
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.files.suite import Suite
from evals.models import Execution
from evals.rest.outputs import ExecutionOutput
from evals.services.comparisons import active_baseline, read_side, require_usable
from evals.services.suites import run_suite

ACTIVE = "active"


class SuiteQuery(serializers.Serializer[Any]):
    baseline = serializers.CharField(
        required=False,
        help_text="An execution's id, or `active`. If it is no use as a baseline for these cases, "
        "nothing is stored or run.",
    )

    def validate_baseline(self, text: str) -> UUID | str:
        return text if text == ACTIVE else serializers.UUIDField().run_validation(text)


class SuiteRunOutput(ExecutionOutput):
    baseline_id = serializers.UUIDField(allow_null=True)
    warnings = serializers.ListField(
        child=serializers.CharField(),
        source="overwritten",
        help_text="People's changes that the suite overwrote.",
    )

    class Meta(ExecutionOutput.Meta):
        fields = [*ExecutionOutput.Meta.fields, "baseline_id"]


class SuiteViewSet(ProjectViewSet):
    needs_evals = True
    permissions = {"create": "project:run_suite"}

    @extend_schema(
        request=Suite, parameters=[SuiteQuery, IDEMPOTENCY_KEY], responses={201: SuiteRunOutput}
    )
    def create(self, request: Request, **path: Any) -> Response:
        """Upsert a suite's agent, cases and eval run by their names, and launch it.

        This is what `evalplatform run --server` sends once it has read the suite's files.
        """
        named = parse_query(request, SuiteQuery).get("baseline")

        def baseline_of(candidate: Execution) -> Execution:
            if named == ACTIVE:
                return active_baseline(actor=self.actor, candidate=candidate)
            return self.lookup(Execution, named)

        def check(candidate: Execution) -> None:
            side = read_side(actor=self.actor, execution=baseline_of(candidate))
            require_usable(actor=self.actor, baseline=side, candidate=candidate)

        warnings: list[str] = []
        execution: Any = run_suite(
            actor=self.actor,
            project=self.project,
            suite=self.body(Suite),
            idempotency_key=self.idempotency_key(),
            check=check if named else None,
            warn=warnings.append,
        )
        execution.overwritten = warnings
        execution.baseline_id = named and baseline_of(execution).pk
        return self.show(execution, 201, SuiteRunOutput)


urlpatterns = routes(f"{PROJECT}/suite/run", SuiteViewSet, "suite-run")

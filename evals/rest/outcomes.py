from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.routing import PROJECT, routes
from evalplatform.api.serializers import Output, ValueField
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.stats.report import Origin
from evals.models import Execution
from evals.services.comparisons import read_side


class OutcomesOutput(Output):
    origin = ValueField(Origin)
    results = serializers.ListField(child=serializers.DictField())
    scoring = serializers.DictField(help_text="Digests that differ if the scoring does.")
    abridged = serializers.BooleanField(help_text="Cases that you may not see were left out.")


class OutcomesViewSet(ProjectViewSet):
    needs_evals = True
    parent_model, parent_kwarg = Execution, "execution_id"
    resource = "execution"

    @extend_schema(responses=OutcomesOutput)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """All that a comparison needs of a completed execution: each outcome, without any text."""
        side = read_side(actor=self.actor, execution=self.parent)
        results = [result._asdict() for result in side.results]
        return Response(side._asdict() | {"origin": side.origin.model_dump(), "results": results})


urlpatterns = routes(
    f"{PROJECT}/execution/<execution_id>/outcomes", OutcomesViewSet, "outcomes", single=True
)

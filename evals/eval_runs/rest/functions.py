from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.serializers import Output
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.scoring.registry import describe


class FunctionOutput(Output):
    id = serializers.CharField()
    name = serializers.CharField()
    description = serializers.CharField()
    needs_judge = serializers.BooleanField(source="llm")
    config_schema = serializers.DictField(source="schema", help_text="JSON Schema.")


class FunctionViewSet(ProjectViewSet):
    serializer_class = FunctionOutput
    pagination_class = None
    filter_backends = []
    needs_evals = True
    resource = "project"

    def list(self, request: Request, **path: Any) -> Response:
        """The eval functions on this server, built in or from a plugin, as a bare list."""
        return Response(FunctionOutput(describe(), many=True).data)

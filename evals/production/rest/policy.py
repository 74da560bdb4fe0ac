"""What a project masks in the transcripts that it is sent, and how long it keeps them."""

from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictInt
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import RoleName
from evalplatform.api.bodies import Body
from evalplatform.api.serializers import Output
from evalplatform.api.views import ProjectViewSet
from evals.production.services.policy import policy_of, set_policy


class TranscriptPolicyBody(Body):
    mask: list[str] | None = Field(None, description="Any of `email`, `phone` and `card`.")
    mask_patterns: list[str] | None = Field(None, description="Regular expressions.")
    retention_days: StrictInt | None = Field(None, description="Null keeps them for ever.")


class TranscriptPolicyOutput(Output):
    mask = serializers.ListField(child=serializers.CharField())
    mask_patterns = serializers.ListField(child=serializers.CharField())
    retention_days = serializers.IntegerField(allow_null=True)


class TranscriptPolicyViewSet(ProjectViewSet):
    serializer_class = TranscriptPolicyOutput
    read_role = write_role = RoleName.ADMIN
    resource = "project"

    def retrieve(self, request: Request, **path: Any) -> Response:
        """What is masked, and how long transcripts are kept."""
        return self.show(policy_of(actor=self.actor, project=self.project))

    @extend_schema(request=TranscriptPolicyBody)
    def update(self, request: Request, **path: Any) -> Response:
        """Masking applies to what arrives from now on. Older transcripts are deleted for good."""
        changes = self.body(TranscriptPolicyBody).given("retention_days")
        return self.show(set_policy(actor=self.actor, project=self.project, **changes))

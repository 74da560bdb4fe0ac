from typing import Any
from uuid import UUID

from django_filters import UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictInt
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import ApiToken, RoleName
from evalplatform.accounts.services import tokens
from evalplatform.accounts.services.members import users_by_uuid, users_in
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter, SearchFilter
from evalplatform.api.serializers import RecordOutput
from evalplatform.api.views import ReadableViewSet


class TokenBody(Body):
    name: str = Field(min_length=1, max_length=255)
    user_id: UUID | None = Field(default=None, description="A machine account. Null: the caller.")
    expires_in_days: StrictInt | None = Field(
        default=tokens.DEFAULT_DAYS, ge=1, le=tokens.MAX_DAYS, description="Null: never."
    )


class TokenOutput(RecordOutput):
    user_id = serializers.UUIDField(source="user.uuid")
    status = serializers.CharField(help_text="`active`, `expired` or `revoked`.")

    class Meta:
        model = ApiToken
        fields = [
            *("id", "name", "prefix", "user_id", "status", "expires_at", "revoked_at"),
            *("last_used_at", "created", "created_by_user_id"),
        ]


class NewTokenOutput(TokenOutput):
    token = serializers.SerializerMethodField()

    class Meta(TokenOutput.Meta):
        fields = [*TokenOutput.Meta.fields, "token"]

    def get_token(self, record: ApiToken) -> str:
        return self.context["secret"]


class TokenFilter(RecordFilter):
    q = SearchFilter("name")
    user_id = UUIDFilter("user__uuid")


class TokenViewSet(ReadableViewSet):
    """The caller's API tokens in this project. An admin sees everyone's."""

    queryset = ApiToken.objects.select_related("user", "created_by")
    serializer_class, filterset_class = TokenOutput, TokenFilter
    write_role = RoleName.VIEWER

    @extend_schema(request=TokenBody, responses={201: NewTokenOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Create a token. Only this answer holds its text, as `token`."""
        body = self.body(TokenBody)
        holder = self.actor
        if body.user_id:
            (holder,) = users_by_uuid(users_in(self.project), [body.user_id])
        record, secret = tokens.create_token(
            actor=self.actor,
            project=self.project,
            name=body.name,
            user=holder,
            expires_in_days=body.expires_in_days,
        )
        return Response(NewTokenOutput(record, context={"secret": secret}).data, 201)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Revoke a token. It stays in the list."""
        tokens.revoke_token(actor=self.actor, token=self.get_object())
        return Response(status=204)

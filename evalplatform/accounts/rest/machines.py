"""Machine accounts, and the OIDC client ids that act as them."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import OidcClient, RoleName
from evalplatform.accounts.rest.members import AdministeredViewSet, MemberOutput, RoleBody
from evalplatform.accounts.services import machines
from evalplatform.accounts.services.members import users_by_uuid, users_in
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter
from evalplatform.api.serializers import RecordOutput
from evalplatform.api.views import ProjectViewSet


class MachineAccountBody(RoleBody):
    username: str = Field(min_length=1, max_length=150)


class MachineAccountViewSet(ProjectViewSet):
    serializer_class = MemberOutput
    write_role = RoleName.ADMIN

    @extend_schema(request=MachineAccountBody, responses={201: MemberOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Create an account for a program. It is then listed, changed and removed as a member."""
        body = self.body(MachineAccountBody)
        membership = machines.create_machine_account(
            actor=self.actor, project=self.project, name=body.username, role=body.role
        )
        return self.show(membership, 201)


class OidcClientBody(Body):
    user_id: UUID = Field(description="A machine account.")
    issuer: str = Field(min_length=1, max_length=255)
    client_id: str = Field(min_length=1, max_length=255)


class OidcClientOutput(RecordOutput):
    user_id = serializers.UUIDField(source="user.uuid")

    class Meta:
        model = OidcClient
        fields = ["id", "user_id", "issuer", "client_id", "created", "created_by_user_id"]


class OidcClientViewSet(AdministeredViewSet):
    """Client ids whose JWTs act as machine accounts."""

    queryset = OidcClient.objects.select_related("user", "created_by")
    serializer_class, filterset_class = OidcClientOutput, RecordFilter
    read_role = RoleName.ADMIN

    @extend_schema(request=OidcClientBody, responses={201: OidcClientOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Map a client id to a machine account."""
        fields = self.body(OidcClientBody).given()
        (user,) = users_by_uuid(users_in(self.project), [fields.pop("user_id")])
        client = machines.map_client(actor=self.actor, project=self.project, user=user, **fields)
        return self.show(client, 201)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Stop accepting this client's tokens."""
        machines.unmap_client(actor=self.actor, client=self.get_object())
        return Response(status=204)

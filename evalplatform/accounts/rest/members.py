"""A project's members, its roles, and invitations to join it."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django_filters import ChoiceFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import Invitation, Membership, Role, RoleName
from evalplatform.accounts.services import invitations, members
from evalplatform.api.bodies import Body
from evalplatform.api.queries import BooleanFilter, RecordFilter, SearchFilter
from evalplatform.api.serializers import RecordOutput
from evalplatform.api.views import ProjectViewSet, ReadableViewSet


class AdministeredViewSet(ReadableViewSet):
    write_role = RoleName.ADMIN


class RoleBody(Body):
    role: RoleName


class MemberBody(RoleBody):
    user_id: UUID


class MemberOutput(RecordOutput):
    user_id = serializers.UUIDField(source="user.uuid")
    username = serializers.CharField(source="user.username")
    name = serializers.CharField(source="user")
    email = serializers.CharField(source="user.email")
    is_machine = serializers.BooleanField(source="user.is_machine")
    is_active = serializers.BooleanField(source="user.is_active")

    class Meta:
        model = Membership
        fields = [
            *("id", "user_id", "username", "name", "email", "role", "is_machine", "is_active"),
            *("created", "modified"),
        ]


class MemberFilter(RecordFilter):
    q = SearchFilter("user__username", "user__first_name", "user__last_name", "user__email")
    role = ChoiceFilter(choices=RoleName.choices)
    is_machine = BooleanFilter("user__is_machine")


class MemberViewSet(AdministeredViewSet):
    """The people and machine accounts in the project."""

    queryset = Membership.objects.select_related("user", "project")
    serializer_class, filterset_class = MemberOutput, MemberFilter

    @extend_schema(request=MemberBody, responses={201: MemberOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Add someone whom the caller knows from another project of the organization."""
        body = self.body(MemberBody)
        (user,) = members.users_by_uuid(
            members.colleagues(self.actor, self.project), [body.user_id]
        )
        added = members.add_member(
            actor=self.actor, project=self.project, user=user, role=body.role
        )
        return self.show(added, 201)

    @extend_schema(request=RoleBody)
    def update(self, request: Request, **path: Any) -> Response:
        """Change a member's role. It is 409 for the last admin."""
        membership = self.get_object()
        role = self.body(RoleBody).role
        return self.show(members.change_role(actor=self.actor, membership=membership, role=role))

    def destroy(self, request: Request, **path: Any) -> Response:
        """Remove a member, with their tokens, teams and grants. It is 409 for the last admin."""
        members.remove_member(actor=self.actor, membership=self.get_object())
        return Response(status=204)


class RoleOutput(RecordOutput):
    class Meta:
        model = Role
        fields = ["id", "name"]


class RoleViewSet(mixins.ListModelMixin, ProjectViewSet):
    """The project's roles, with the ids by which grants name them."""

    queryset = Role.objects.all()
    serializer_class = RoleOutput


class InvitationBody(RoleBody):
    note: str = Field(default="", max_length=255, description="Whom it is for.")


class InvitationOutput(RecordOutput):
    class Meta:
        model = Invitation
        fields = ["id", "role", "note", "expires_at", "created", "created_by_user_id"]


class NewInvitationOutput(InvitationOutput):
    url = serializers.SerializerMethodField()

    class Meta(InvitationOutput.Meta):
        fields = [*InvitationOutput.Meta.fields, "url"]

    def get_url(self, invitation: Invitation) -> str:
        return self.context["url"]


class InvitationViewSet(AdministeredViewSet):
    """Invitations that nobody has accepted yet."""

    queryset = Invitation.objects.select_related("created_by")
    serializer_class, filterset_class = InvitationOutput, RecordFilter
    read_role = RoleName.ADMIN

    def narrow(self, records: Any) -> Any:
        return records.open()

    @extend_schema(request=InvitationBody, responses={201: NewInvitationOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Make a link with which one person can join. Only this answer holds its `url`."""
        body = self.body(InvitationBody)
        invitation, link = invitations.invite(
            actor=self.actor, project=self.project, role=body.role, note=body.note
        )
        context = {"url": settings.BASE_URL + link}
        return Response(NewInvitationOutput(invitation, context=context).data, 201)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Withdraw an invitation."""
        invitations.withdraw_invitation(actor=self.actor, invitation=self.get_object())
        return Response(status=204)

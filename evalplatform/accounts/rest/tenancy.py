"""Who the caller is, and their organizations and projects."""

from typing import Any

from django.db.models import Q
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import Organization, Project, RoleName, User
from evalplatform.accounts.services.projects import create_project, rename_project
from evalplatform.api.bodies import Body
from evalplatform.api.queries import parse_query
from evalplatform.api.serializers import BlankAsNull, Output, RecordOutput
from evalplatform.api.views import ApiViewSet, ProjectViewSet
from evalplatform_sdk.lib.errors import Forbidden
from evalplatform_sdk.lib.values import Json


class ClientOutput(Output):
    org_id = serializers.UUIDField(source="organization_id")
    project_id = serializers.UUIDField(source="pk")


class IdentityOutput(Output):
    id = serializers.UUIDField(source="uuid")
    email = serializers.CharField()
    name = BlankAsNull(source="__str__")
    client = serializers.SerializerMethodField()

    @extend_schema_field(ClientOutput(allow_null=True))
    def get_client(self, user: User) -> Json | None:
        project = Project.objects.visible_to(user).filter(Q(pk=user.token_project_id)).first()
        return ClientOutput(project).data if project else None


class OrgOutput(RecordOutput):
    contact_email = serializers.CharField()

    class Meta:
        model = Organization
        fields = ["id", "name", "contact_email"]
        constants: Json = {"avatar_url": None, "account": None, "public_metadata": {}}


class ProjectOutput(RecordOutput):
    org_id = serializers.UUIDField(source="organization_id")

    class Meta:
        model = Project
        fields = ["id", "org_id", "name"]
        constants = dict.fromkeys(
            [
                "avatar_url",
                "tasks_oauth_client_id",
                "public_routing_key",
                "agent_access_key",
                "deleted",
            ]
        )


class ProjectBody(Body):
    name: str = Field(min_length=1, max_length=255)


class OrgQuery(serializers.Serializer[Any]):
    membership = serializers.ChoiceField(
        ["active", "joinable", "joinable_by_domain", "joinable_by_invite"], default="active"
    )


class IdentityViewSet(ApiViewSet):
    serializer_class = IdentityOutput

    def retrieve(self, request: Request) -> Response:
        """The caller. `client` is set when the token belongs to one project."""
        return self.show(self.actor)


class OrganizationScoped(ApiViewSet):
    resource = "organization"
    organization: Organization

    def check_access(self) -> None:
        if "org_id" in self.kwargs:
            found = Organization.objects.visible_to(self.actor).filter(pk=self.kwargs["org_id"])
            if (organization := found.first()) is None:
                raise Forbidden("You are not in this organization, or there is no such one.")
            self.organization = organization


class OrgViewSet(mixins.ListModelMixin, OrganizationScoped):
    serializer_class = OrgOutput
    queryset = Organization.objects.none()
    lookup_url_kwarg = "org_id"

    def get_queryset(self) -> Any:
        # Nobody joins by themselves here: an admin adds them.
        if parse_query(self.request, OrgQuery)["membership"] != "active":
            return Organization.objects.none()
        return Organization.objects.visible_to(self.actor)

    @extend_schema(parameters=[OrgQuery])
    def list(self, request: Request, **path: Any) -> Response:
        """The caller's organizations."""
        return super().list(request)

    def retrieve(self, request: Request, **path: Any) -> Response:
        """An organization that the caller is in."""
        return self.show(self.organization)


class ProjectListViewSet(mixins.ListModelMixin, OrganizationScoped):
    """The organization's projects that the caller is in."""

    serializer_class = ProjectOutput
    queryset = Project.objects.none()

    def get_queryset(self) -> Any:
        return Project.objects.visible_to(self.actor).filter(organization=self.organization)

    @extend_schema(request=ProjectBody, responses={201: ProjectOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Create a project. It takes an admin's JWT, since an API token belongs to one project."""
        name = self.body(ProjectBody).name
        made = create_project(actor=self.actor, organization=self.organization, name=name)
        return self.show(made, 201)


class ProjectDetailViewSet(ProjectViewSet):
    serializer_class = ProjectOutput
    lookup_url_kwarg = "project_id"
    write_role = RoleName.ADMIN

    def retrieve(self, request: Request, **path: Any) -> Response:
        """A project that the caller is in."""
        return self.show(self.project)

    @extend_schema(request=ProjectBody)
    def update(self, request: Request, **path: Any) -> Response:
        """Rename a project."""
        name = self.body(ProjectBody).name
        return self.show(rename_project(actor=self.actor, project=self.project, name=name))

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import Team
from evalplatform.accounts.rest.members import AdministeredViewSet
from evalplatform.accounts.services import teams
from evalplatform.accounts.services.members import users_by_uuid, users_in
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter, SearchFilter
from evalplatform.api.serializers import RecordOutput
from evalplatform_sdk.lib.values import Json


class TeamChanges(Body):
    name: str | None = Field(default=None, min_length=1, max_length=255)
    description: str | None = None
    user_ids: list[UUID] | None = Field(default=None, description="Replaces all of its members.")


class TeamBody(TeamChanges):
    name: str = Field(min_length=1, max_length=255)


class TeamOutput(RecordOutput):
    user_ids = serializers.SerializerMethodField()

    class Meta:
        model = Team
        fields = ["id", "name", "description", "user_ids", "created", "modified"]

    def get_user_ids(self, team: Team) -> list[UUID]:
        return sorted(user.uuid for user in team.members.all())


class TeamFilter(RecordFilter):
    q = SearchFilter("name")


class TeamViewSet(AdministeredViewSet):
    """Groups of members, to share agents and eval runs with."""

    queryset = Team.objects.prefetch_related("members")
    serializer_class, filterset_class = TeamOutput, TeamFilter

    @extend_schema(request=TeamBody, responses={201: TeamOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Create a team."""
        fields = self._fields(TeamBody)
        return self.show(teams.create_team(actor=self.actor, project=self.project, **fields), 201)

    @extend_schema(request=TeamChanges)
    def update(self, request: Request, **path: Any) -> Response:
        """Change a team. Omitted fields stay."""
        team = self.get_object()
        return self.show(
            teams.update_team(actor=self.actor, team=team, **self._fields(TeamChanges))
        )

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete a team, and what was granted to it."""
        teams.delete_team(actor=self.actor, team=self.get_object())
        return Response(status=204)

    def _fields(self, shape: type[TeamChanges]) -> Json:
        fields = self.body(shape).given()
        if "user_ids" in fields:
            fields["members"] = users_by_uuid(users_in(self.project), fields.pop("user_ids"))
        return fields

"""The base viewsets. Checks run in one order: credentials, path ids, permission, path records,
body, rules, queue. The first four run here, before an action's own code."""

from typing import Any, ClassVar, TypeVar, cast
from uuid import UUID

from django.db import models
from pydantic import BaseModel
from rest_framework import mixins, viewsets
from rest_framework.exceptions import NotAuthenticated
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from evalplatform.accounts.models import Project, RoleName, User, rows_for
from evalplatform.accounts.services.access import (
    Records,
    find,
    find_visible,
    require_editable,
    require_evals,
    require_role,
)
from evalplatform.api.bodies import parse_body
from evalplatform.api.errors import MalformedId
from evalplatform_sdk.lib.errors import Forbidden
from evalplatform_sdk.lib.storable import storable_text
from evalplatform_sdk.lib.values import Json

B = TypeVar("B", bound=BaseModel)
M = TypeVar("M", bound=models.Model)


class FirstRenderer(DefaultContentNegotiation):
    """Each route has one kind of answer, so `Accept` has nothing to choose."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class ApiViewSet(viewsets.GenericViewSet[Any]):
    """For any caller with valid credentials."""

    content_negotiation_class = FirstRenderer
    lookup_url_kwarg = "id"
    # How lists are sorted. It must end in a unique field.
    ordering: ClassVar[tuple[str, ...]] = ("-created_at", "-pk")
    # Names the permission in a 403, as in "execution:edit". By default, the route's name.
    resource: ClassVar[str] = ""
    permissions: ClassVar[dict[str, str]] = {}

    @property
    def actor(self) -> User:
        return cast(User, self.request.user)

    @property
    def writes(self) -> bool:
        return self.request.method not in SAFE_METHODS

    def check_permissions(self, request: Request) -> None:
        if request.user is None:
            raise NotAuthenticated
        for name, value in self.kwargs.items():
            if name == "id" or name.endswith("_id"):
                try:
                    self.kwargs[name] = UUID(str(value))
                except ValueError:
                    raise MalformedId(name, storable_text(value)) from None
        self.check_access()

    def check_access(self) -> None:
        """Check the permission, then load the records that the path names above this one."""

    def permission_check(self) -> Json:
        """What a 403 says was asked, of whom and on what."""
        default = f"{self.resource or self.basename}:{'edit' if self.writes else 'view'}"
        permission = self.permissions.get(self.action, default.replace("-", "_"))
        kind = permission.partition(":")[0]
        target = self.kwargs.get("org_id" if kind == "organization" else f"{kind}_id")
        target = target or self.kwargs.get("id")
        return {
            "permission": permission,
            "subject": {"type": "user", "id": str(self.actor.uuid)},
            "resource": {"type": kind, "id": target and str(target)},
        }

    def body(self, shape: type[B]) -> B:
        return parse_body(self.request._request, shape)

    def idempotency_key(self) -> str:
        return self.request.headers.get("Idempotency-Key", "").strip()

    def as_asked(self, body: BaseModel) -> list[object]:
        """What a retry repeats, even if "the last five" or "the active one" has since moved on."""
        return [self.request.path, body.model_dump(mode="json", exclude_none=True)]

    def show(
        self, record: Any, status: int = 200, output: type[BaseSerializer[Any]] | None = None
    ) -> Response:
        output = output or self.get_serializer_class()
        return Response(output(record, context=self.get_serializer_context()).data, status)


def _project(actor: User, organization: UUID, pk: UUID) -> models.QuerySet[Project]:
    return Project.objects.visible_to(actor).filter(organization=organization, pk=pk)


class ProjectViewSet(ApiViewSet):
    """For routes under a project. `queryset` is narrowed to what the actor may see there."""

    read_role: ClassVar[str] = RoleName.VIEWER
    write_role: ClassVar[str] = RoleName.EDITOR
    # Actions that take another role. These need not be able to change the record in the path.
    roles: ClassVar[dict[str, str]] = {}
    # Set it where `queryset` is missing, or does not itself need the entitlement.
    needs_evals: ClassVar[bool] = False
    # The model of a record that the path names above this one, and its path parameter.
    parent_model: ClassVar[Any] = None
    parent_kwarg: ClassVar[str] = ""

    project: Project
    parent: Any

    def check_access(self) -> None:
        ids = {"organization": self.kwargs["org_id"], "pk": self.kwargs["project_id"]}
        project = next(iter(rows_for(self.actor, _project, **ids)), None)
        if project is None:
            raise Forbidden("You are not a member of this project, or there is no such project.")
        self.project = project
        role = self.roles.get(self.action, self.write_role if self.writes else self.read_role)
        needs_evals = self.needs_evals or getattr(self.queryset, "needs_entitlement", False)
        (require_evals if needs_evals else require_role)(self.actor, project, role)
        if self.parent_model:
            parent = self.lookup(self.parent_model, self.kwargs[self.parent_kwarg])
            self.parent = self.checked(parent)

    def visible(self, records: Any) -> Any:
        """Those of a model or queryset that the actor may see in this project."""
        records = records.all() if isinstance(records, models.QuerySet) else records.objects.all()
        return records.visible_to(self.actor).filter(**{records.project_path: self.project})

    def lookup(self, model: Records[M], pk: UUID | None) -> M:
        """A record that the body or the query names, or 404."""
        return find_visible(self.actor, model, pk, self.project)

    def lookup_optional(self, model: type[M], pk: UUID | None) -> M | None:
        return self.lookup(model, pk) if pk else None

    def get_queryset(self) -> Any:
        if getattr(self, "swagger_fake_view", False):
            return self.queryset
        records = self.visible(self.queryset)
        if self.parent_model:
            (key,) = (f for f in records.model._meta.fields if f.related_model is self.parent_model)
            records = records.filter(**{key.name: self.parent})
        return self.narrow(records)

    def narrow(self, records: Any) -> Any:
        """Override it to filter or annotate the visible records, which are the parent's if any."""
        return records

    def get_object(self) -> Any:
        return self.checked(find(self.get_queryset(), self.kwargs[self.lookup_url_kwarg]))

    def checked(self, record: M) -> M:
        """The service checks too, but a 403 must come before any fault of the body."""
        if self.writes and self.action not in self.roles:
            require_editable(self.actor, record)
        return record


class ReadableViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """With `list` and `retrieve`."""

    # For a record that shows more by itself than in a list.
    detail_class: ClassVar[Any] = None

    def get_serializer_class(self) -> Any:
        return (self.action == "retrieve" and self.detail_class) or self.serializer_class

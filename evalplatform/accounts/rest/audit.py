from django_filters import CharFilter, UUIDFilter
from rest_framework import mixins

from evalplatform.accounts.models import AuditEvent, RoleName
from evalplatform.api.queries import RecordFilter, SearchFilter
from evalplatform.api.serializers import RecordOutput
from evalplatform.api.views import ProjectViewSet


class AuditEventOutput(RecordOutput):
    class Meta:
        model = AuditEvent
        fields = [
            *("id", "action", "target_type", "target_id", "target_name", "detail"),
            *("created", "created_by_user_id"),
        ]


class AuditEventFilter(RecordFilter):
    q = SearchFilter("target_name")
    action = CharFilter(lookup_expr="startswith", label="An action, or its start, as in `token.`.")
    target_id = CharFilter()
    created_by_user_id = UUIDFilter("created_by__uuid")


class AuditEventViewSet(mixins.ListModelMixin, ProjectViewSet):
    """Who launched, shared, activated or changed what. For admins."""

    queryset = AuditEvent.objects.select_related("created_by")
    serializer_class, filterset_class = AuditEventOutput, AuditEventFilter
    read_role = RoleName.ADMIN

"""Organizations, projects, and the log of what is done in them."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from evalplatform.accounts.models import AuditEvent, Organization, Project, RoleName
from evalplatform.accounts.services import installation, projects
from evalplatform.admin.editing import EditableAdmin
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import actor_of, site


@admin.register(Organization, site=site)
class OrganizationAdmin(EditableAdmin):
    read_role = RoleName.VIEWER
    list_display = ["name", "contact_email", "evals_enabled", "created_at"]
    list_filter = ["evals_enabled"]
    search_fields = ["name", "contact_email"]
    ordering = ["name"]
    fields = installation.ORGANIZATION_FIELDS
    add_fields = installation.ORGANIZATION_FIELDS
    create_service = installation.create_organization
    update_service = installation.update_organization, "organization"

    def has_act_permission(self, request: HttpRequest) -> bool:
        return actor_of(request).is_superuser


@admin.register(Project, site=site)
class ProjectAdmin(EditableAdmin):
    read_role = RoleName.VIEWER
    list_display = ["name", "organization", "queue_paused", "monthly_max_cost", "created_at"]
    details = ["monthly_max_tokens"]
    list_filter = ["organization", "queue_paused"]
    search_fields = ["name", "organization__name"]
    list_select_related = ["organization"]
    ordering = ["organization__name", "name"]
    fields = ["name"]
    add_fields = ["organization", "name"]
    create_service = projects.create_project
    update_service = projects.rename_project, "project"

    def choices(self, request: HttpRequest, name: str, model: Any, record: Any) -> Any:
        return projects.organizations_open_to(actor_of(request))


@admin.register(AuditEvent, site=site)
class AuditEventAdmin(RecordAdmin):
    list_display = ["action", "target_type", "target_name", "created_by", "project", "created_at"]
    details = ["target_id", "detail"]
    list_filter = ["project", "created_at", "target_type", "action"]
    search_fields = ["action", "target_name", "^target_id", "created_by__username"]

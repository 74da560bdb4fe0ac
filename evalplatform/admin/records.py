"""The base of every model's admin: read-only, and showing just what the access rule allows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, cast
from uuid import UUID

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import label_for_field
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, reverse

from evalplatform.accounts.models import RoleName, User
from evalplatform.admin import display
from evalplatform.admin.actions import require_offered
from evalplatform.admin.filters import ParentFilter, VisibleFilter
from evalplatform.admin.site import actor_of
from evalplatform_sdk.lib.errors import Invalid, NotFound

STAMPS = ("project", "created_by", "created_at", "updated_at", "id")


class RecordAdmin(admin.ModelAdmin):
    """A field is shown only if it is named, so that a new secret stays out by itself."""

    # What a record's page shows besides the list's columns: fields, or methods of the admin.
    details: ClassVar[Sequence[str]] = ()
    # For a model with no rule of its own: the relation whose rule it follows.
    follows = ""
    # Only the installation's owner sees these.
    owner_only = False
    # The least role that sees any of them, if the model's own rule names none.
    read_role = ""
    # What `str(record)` and the admin's methods read.
    list_select_related: ClassVar[Any] = ()

    change_form_template = "admin/record.html"
    list_per_page = 50
    show_full_result_count = False

    def visible(self, actor: User) -> QuerySet[Any]:
        records: Any = self.model._default_manager
        if self.owner_only:
            return records.all() if actor.is_superuser else records.none()
        if self.follows:
            parent = self.admin_of(self.own_fields[self.follows].related_model)
            return records.filter(**{f"{self.follows}__in": parent.visible(actor)})
        return records.visible_to(actor)

    def editable(self, actor: User) -> QuerySet[Any]:
        records: Any = self.model._default_manager
        return records.editable_by(actor)

    def admin_of(self, model: type[models.Model]) -> "RecordAdmin":
        return cast(RecordAdmin, self.admin_site.get_model_admin(model))

    def records_of(self, model: type[models.Model], request: HttpRequest) -> QuerySet[Any]:
        """What the actor may see of a model, with no more read than its list needs."""
        other = self.admin_of(model)
        records = other.visible(actor_of(request))
        if other.list_select_related:
            records = records.select_related(*other.list_select_related)
        return records.defer(*other.bulky_fields)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self._with_related(request, self.records_of(self.model, request), self.list_display)

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        records = self.records_of(self.model, request).defer(None)
        try:
            return self._with_related(request, records, self.shown).get(pk=object_id)
        except (self.model.DoesNotExist, ValidationError, ValueError):
            raise NotFound(f"There is no such {self.opts.verbose_name}.") from None

    def _with_related(
        self, request: HttpRequest, records: QuerySet[Any], names: Sequence[Any]
    ) -> QuerySet[Any]:
        for field in (field for field in self.relations if field.name in names):
            if display.is_guarded(field):
                related = self.records_of(field.related_model, request)
                records = records.prefetch_related(
                    Prefetch(field.name, related, to_attr=display.seen(field))
                )
            else:
                records = records.prefetch_related(field.name)
        return records

    @cached_property
    def own_fields(self) -> dict[str, Any]:
        return {field.name: field for field in self.opts.concrete_fields}

    @cached_property
    def shown(self) -> list[str]:
        stamps = [name for name in STAMPS if name in self.own_fields]
        named = [str(name) for name in (*self.list_display, *self.details)]
        return [name for name in dict.fromkeys(named) if name not in (*stamps, "__str__")] + stamps

    @cached_property
    def relations(self) -> list[Any]:
        fields = (self.own_fields.get(name) for name in self.shown)
        return [field for field in fields if field and field.is_relation]

    @cached_property
    def bulky_fields(self) -> list[str]:
        return [
            name
            for name, field in self.own_fields.items()
            if isinstance(field, models.JSONField | models.BinaryField)
            and name not in self.list_display
        ]

    # Django's own model permissions play no part: roles and grants decide.

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        if self.follows:
            parent = self.admin_of(self.own_fields[self.follows].related_model)
            return parent.has_view_permission(request)
        return self._has_role_somewhere(request, "read_role")

    def has_act_permission(self, request: HttpRequest) -> bool:
        return self._has_role_somewhere(request, "write_role")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deleting is an action, since a service knows what must stay and what must go too."""
        return False

    def may_act_on(self, request: HttpRequest, record: models.Model) -> bool:
        return self.editable(actor_of(request)).contains(record)

    def projects_with(self, request: HttpRequest, which: str) -> set[UUID]:
        """Where the actor has the model's `read_role` or `write_role`. By default, admin."""
        rule = self.model._default_manager.all()
        role = str(getattr(self, which, "") or getattr(rule, which, RoleName.ADMIN))
        entitled = getattr(rule, "needs_entitlement", False)
        return actor_of(request).project_roles.projects(role, entitled=entitled)

    def _has_role_somewhere(self, request: HttpRequest, which: str) -> bool:
        if actor_of(request).is_superuser:
            return True
        return not self.owner_only and bool(self.projects_with(request, which))

    # The list.

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [
            display.column(self.own_fields[str(name)], linked=place == 0)
            if name in self.own_fields
            else name
            for place, name in enumerate(self.list_display)
        ]

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        related = [field.name for field in self.relations]
        listed = [(name, VisibleFilter) if name in related else name for name in self.list_filter]
        return listed + [(name, ParentFilter) for name in related if name not in self.list_filter]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows any own field, so `?secret_hash__startswith=` would spell a secret out."""
        if "\0" in value:  # PostgreSQL would fail on it.
            return False
        name, _, rest = lookup.partition("__")
        if field := next((field for field in self.relations if field.name == name), None):
            return rest in (f"{field.target_field.name}__exact", "isnull")
        return name in self.list_filter and rest in ("", "exact", "isnull", "gte", "lt")

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        by_id = ["^id"] if isinstance(self.opts.pk, models.UUIDField) else []
        return [*self.search_fields, *by_id]

    def get_ordering(self, request: HttpRequest) -> Any:
        return self.ordering or ["-created_at" if "created_at" in self.own_fields else "-pk"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require_offered(self, request)
        title = str(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title[0].upper() + title[1:]})

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        try:
            for pk in request.POST.getlist(ACTION_CHECKBOX_NAME):
                self.opts.pk.to_python(pk)
        except ValidationError:
            raise Invalid("One of the chosen ids is not an id. Reload the list.") from None
        return super().response_action(request, queryset)

    # A record's page.

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if url.name and not url.name.endswith("_delete")]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return []

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        return obj.get_absolute_url() if hasattr(obj, "get_absolute_url") else None

    def render_change_form(self, request: HttpRequest, context: Any, **options: Any) -> Any:  # type: ignore[override]
        if record := options["obj"]:
            in_form = context["adminform"].form.fields
            if context["errors"]:
                # The form has written what was typed onto the record.
                record = self.get_object(request, record.pk)
            may_act = self.actions and self.may_act_on(request, record)
            actions: Any = self.actions if may_act else ()
            context |= {
                "title": str(record),
                "subtitle": None,
                "facts": [self._fact(record, name) for name in self.shown if name not in in_form],
                "record_actions": [action for action in actions if action.applies(record)],
                "children": self._children(request, record),
            }
        return super().render_change_form(request, context, **options)

    def _fact(self, record: models.Model, name: str) -> tuple[str, Any]:
        if field := self.own_fields.get(name):
            return display.label_of(field), display.write(record, field, brief=False)
        return str(label_for_field(name, self.model, self)), getattr(self, name)(record)

    def _children(self, request: HttpRequest, record: models.Model) -> list[tuple[str, str]]:
        """A link to each list whose records point to this one, filtered to those that do."""
        links = []
        for other in map(self.admin_of, self.admin_site._registry):
            pointing = [field for field in other.relations if field.related_model is self.model]
            if pointing and pointing[0].name != "created_by" and other.has_view_permission(request):
                field, options = pointing[0], other.opts
                url = reverse(f"admin:{options.app_label}_{options.model_name}_changelist")
                query = f"{field.name}__{field.target_field.name}__exact={record.pk}"
                links.append((str(options.verbose_name_plural), f"{url}?{query}"))
        return sorted(links, key=lambda link: link[0].lower())

    def render(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        frame = self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, template, frame | context)

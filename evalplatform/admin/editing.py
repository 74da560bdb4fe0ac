"""Lets an admin's form add and change records, by way of the services."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from django import forms
from django.db import models
from django.http import HttpRequest, HttpResponse

from evalplatform.accounts.models import Project, User
from evalplatform.accounts.pages.fields import DistinctChoices
from evalplatform.admin.display import is_hidden, name_of
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import actor_of
from evalplatform.web import EditForm, LongTextField, service_errors
from evalplatform_sdk.lib.errors import DomainError, Forbidden, NotFound, Refused


class NotSavedError(Exception):
    """Carries a service's refusal out of Django's transaction."""


class ServiceForm(EditForm, forms.ModelForm):
    refusal: DomainError | None = None

    def clean(self) -> None:
        if self.refusal:
            with service_errors(self):
                raise self.refusal


class EditableAdmin(RecordAdmin):
    """`fields` can be changed, through `update`. With `add_fields`, `create` makes a record."""

    fields: ClassVar[Any] = ()
    add_fields: ClassVar[Sequence[str]] = ()
    create_service: ClassVar[Any]
    # With the name under which it takes the record.
    update_service: ClassVar[tuple[Callable[..., object], str]]

    form = ServiceForm
    formfield_overrides = {
        models.TextField: {"form_class": LongTextField, "widget": forms.Textarea({"rows": 3})},
        models.JSONField: {"widget": forms.Textarea({"rows": 4, "class": "mono"})},
    }

    def create(self, actor: User, values: dict[str, Any]) -> models.Model:
        return type(self).create_service(actor=actor, **values)

    def update(self, actor: User, record: Any, changes: dict[str, Any]) -> None:
        service, takes = self.update_service
        service(actor=actor, **{takes: record}, **changes)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(self.add_fields) and self.has_act_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_act_on(request, obj) if obj else self.has_act_permission(request)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return self.add_fields
        if not self.has_change_permission(request, obj):
            return []
        # A picker that lacks the present value would clear it, and one that has it would name it.
        hidden = {field.name for field in self.relations if is_hidden(obj, field)}
        return [name for name in self.fields if name not in hidden]

    def choices(self, request: HttpRequest, name: str, model: Any, record: Any) -> Any:
        """What a picker offers: what the actor may see, in the record's own project."""
        offered = self.records_of(model, request)
        if model is Project:
            offered = offered.filter(pk__in=self.projects_with(request, "write_role"))
        elif record and "project" in self.admin_of(model).own_fields:
            offered = offered.filter(project=record.project_id)
        return offered.order_by(*self.admin_of(model).get_ordering(request))

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any
    ) -> Any:
        form: Any = super().get_form(request, obj, change, **options)
        form.refusal = getattr(request, "refusal", None)
        for name, field in form.base_fields.items():
            if name in self.own_fields or isinstance(field, forms.ModelChoiceField):
                # So that saving sends just what this person changed, and undoes no one's edit.
                field.show_hidden_initial = obj is not None
            if isinstance(field, forms.ModelChoiceField):
                # Without the buttons that would add or change the related record in a pop-up.
                field.widget = field.widget.widget
                field.label_from_instance = name_of  # type: ignore[method-assign,assignment]
                field.iterator = DistinctChoices
                field.queryset = self.choices(request, name, field.queryset.model, obj)  # type: ignore[union-attr]
        return form

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except NotSavedError as error:
            # The save was rolled back. Draw the form again, with what was typed and the reason.
            request.refusal = error.args[0]  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actor = actor_of(request)
        try:
            if not change:
                obj.pk = self.create(actor, form.cleaned_data).pk
            elif changes := {name: form.cleaned_data[name] for name in form.changed_data}:
                self.update(actor, self.model._default_manager.get(pk=obj.pk), changes)
        except (Forbidden, NotFound) as error:
            # The record itself has been checked, so this is about one of the values.
            raise NotSavedError(Refused(str(error))) from error
        except DomainError as error:
            raise NotSavedError(error) from error

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """The service has saved them."""

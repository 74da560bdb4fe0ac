"""An admin action that hands each chosen record to a service, and reports each refusal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from evalplatform.accounts.models import User
from evalplatform.admin.display import link_to, url_of
from evalplatform.admin.site import actor_of
from evalplatform.web import service_errors
from evalplatform_sdk.lib.errors import DomainError, Forbidden, NotFound, Refused

if TYPE_CHECKING:
    from evalplatform.admin.records import RecordAdmin

MOST_RECORDS = 100


class ActionForm(forms.Form):
    """What an action asks before it acts. Its fields become the service's arguments."""

    def __init__(self, data: Any, *, actor: User, records: Sequence[Any]) -> None:
        super().__init__(data)
        self.actor, self.records = actor, records

    def note_on(self, record: Any) -> str:
        """What the actor should know of this record before they confirm."""
        return ""

    def arguments(self, record: Any) -> dict[str, Any]:
        return self.cleaned_data


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    # It is called as `service(actor=..., <takes>=record)`.
    service: Callable[..., Any]
    takes: str
    # What is then said, before the record's name.
    done: str
    # With a warning, the action is confirmed on a page of its own.
    warning: str = ""
    form: type[ActionForm] = ActionForm
    # Whether a record's page offers it. The service still decides.
    applies: Callable[[Any], bool] = bool
    destructive: bool = False

    allowed_permissions = ("act",)
    do_not_call_in_templates = True

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def short_description(self) -> str:
        return self.label

    def __call__(
        self, model_admin: "RecordAdmin", request: HttpRequest, chosen: QuerySet[Any]
    ) -> HttpResponse | None:
        records = _checked(chosen)
        asking = bool(self.warning) and "confirmed" not in request.POST
        form = self.form(None if asking else request.POST, actor=actor_of(request), records=records)
        if form.is_valid():
            if len(records) > 1:
                self._on_each(model_admin, request, form)
                return None
            if not self.warning:
                return self._on_one(model_admin, request, form)
            with service_errors(form):
                return self._on_one(model_admin, request, form)
        notes = [(record, form.note_on(record)) for record in records]
        context = {"title": self.label, "action": self, "form": form, "notes": notes}
        return model_admin.render(request, "admin/confirm.html", context)

    def _on_one(
        self, model_admin: "RecordAdmin", request: HttpRequest, form: ActionForm
    ) -> HttpResponse | None:
        record = form.records[0]
        subject = self._run(model_admin, request, form, record)
        if subject is not record or ("from_record" in request.POST and not self.destructive):
            return redirect(url_of(subject))
        return None

    def _on_each(self, model_admin: "RecordAdmin", request: HttpRequest, form: ActionForm) -> None:
        for record in form.records:
            try:
                self._run(model_admin, request, form, record)
            except DomainError as error:
                messages.error(request, f"{record}: {error}")

    def _run(
        self, model_admin: "RecordAdmin", request: HttpRequest, form: ActionForm, record: Model
    ) -> Model:
        """The record that it made, or else the one that it acted on."""
        name = str(record)
        made = self.service(actor=form.actor, **{self.takes: record}, **form.arguments(record))
        subject = made if isinstance(made, Model) and made != record else record
        if record.pk:
            model_admin.log_change(request, record, f"{self.done}.")
        named = name if self.destructive else link_to(subject)
        messages.success(request, format_html("{}: {}.", self.done, named))
        return subject


def delete(service: Callable[..., Any], takes: str, warning: str) -> Action:
    return Action("delete", "Delete", service, takes, "Deleted", warning, destructive=True)


def _checked(chosen: QuerySet[Any]) -> list[Any]:
    records = list(chosen.defer(None)[: MOST_RECORDS + 1])
    if not records:
        raise NotFound(f"There is no such {chosen.model._meta.verbose_name}.")
    if len(records) > MOST_RECORDS:
        raise Refused(f"An action takes at most {MOST_RECORDS} records. Nothing was changed.")
    return records


def require_offered(model_admin: "RecordAdmin", request: HttpRequest) -> None:
    """Django would answer that no action was chosen."""
    if "action" in request.POST and not model_admin.has_act_permission(request):
        name = model_admin.opts.verbose_name_plural
        raise Forbidden(f"Your role does not let you change {name}. Ask a project admin.")

"""What several of the account pages ask for or show."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar, cast

from django import forms
from django.conf import settings
from django.contrib.auth import forms as auth_forms
from django.db.models import QuerySet
from django.forms.models import ModelChoiceIterator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import dateformat, timezone
from django.utils.cache import add_never_cache_headers

from evalplatform.accounts.models import RoleName
from evalplatform.lib.models import Record
from evalplatform.settings.issuers import Issuer
from evalplatform.web.resends import answer_once

F = TypeVar("F", bound=forms.BaseForm)

ROLE_CHOICES = [
    (RoleName.VIEWER, "Viewer: reads what is shared with them"),
    (RoleName.REVIEWER, "Reviewer: also reviews results"),
    (RoleName.EDITOR, "Editor: also writes and launches"),
    (RoleName.ADMIN, "Admin: also members, models and keys; sees everything"),
]
PASSWORD_HELP = "At least 10 characters. A few unrelated words make a good one."


class RoleField(forms.ChoiceField):
    def __init__(self, initial: str = RoleName.VIEWER) -> None:
        super().__init__(choices=ROLE_CHOICES, initial=initial, widget=forms.RadioSelect)


class NewPasswordForm(auth_forms.SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].label = "Repeat it"
        self.fields["new_password2"].help_text = ""


class DistinctChoices(ModelChoiceIterator):
    """Records that share a name are told apart by when they were made, and by their id."""

    def __iter__(self) -> Iterator[Any]:
        choices: list[Any] = list(super().__iter__())
        uses = Counter(label for _, label in choices)
        for value, label in choices:
            if value and getattr(value.instance, "deleted_at", None):
                yield value, f"{label} (deleted)"
            elif value and uses[label] > 1 and isinstance(value.instance, Record):
                made = dateformat.format(
                    timezone.localtime(value.instance.created_at), "j M Y, H:i"
                )
                yield value, f"{label} (made {made}, id {str(value)[:8]})"
            else:
                yield value, label


def offer(form: F, field: str, choices: QuerySet[Any]) -> F:
    """Give a model choice field the records that this user may pick from."""
    picker = cast("forms.ModelChoiceField[Any]", form.fields[field])
    picker.iterator = DistinctChoices
    picker.queryset = choices
    return form


def show_form(
    request: HttpRequest, form: forms.BaseForm, title: str, button: str, *, back: str
) -> HttpResponse:
    context = {"form": form, "title": title, "button": button, "back": back}
    return render(request, "accounts/form.html", context)


def sign_in_issuers() -> list[Issuer]:
    return [issuer for issuer in settings.OIDC_ISSUERS.values() if issuer.client_id]


def show_once(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    """A secret is drawn in the answer to its POST, since a redirect would mean storing it."""
    answer_once(request)
    response = render(request, template, context)
    add_never_cache_headers(response)
    return response

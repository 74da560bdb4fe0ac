"""A person's own name, password and linked identities."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.accounts.pages.fields import NewPasswordForm, show_form, sign_in_issuers
from evalplatform.accounts.services.access import find
from evalplatform.accounts.services.identities import unlink_identity
from evalplatform.accounts.services.members import update_profile
from evalplatform.web import EditForm, PageRequest, page, posted, service_errors


class CurrentPasswordField(forms.CharField):
    """Asked for before a change with which a borrowed browser could take the account over."""

    def __init__(self, request: PageRequest, **options: Any) -> None:
        widget = forms.PasswordInput({"autocomplete": "current-password"})
        super().__init__(strip=False, widget=widget, **options)
        self.request = request

    def validate(self, value: str) -> None:
        super().validate(value)
        username = self.request.user.username
        if value and not auth.authenticate(self.request, username=username, password=value):
            raise forms.ValidationError("That is not your current password.")


class ProfileForm(EditForm):
    name = forms.CharField(label="Full name", max_length=150, required=False)
    email = forms.EmailField(label="E-mail", required=False, help_text="For password resets.")


@page()
def account(request: PageRequest) -> HttpResponse:
    user = request.user
    form = ProfileForm(posted(request), initial={"name": user.get_full_name(), "email": user.email})
    if user.has_usable_password():
        form.fields["current_password"] = CurrentPasswordField(
            request,
            required=form.is_bound and "email" in form.changed_data,
            help_text="Needed to change your e-mail address.",
        )
    if form.is_valid():
        with service_errors(form):
            given = form.cleaned_data
            update_profile(actor=user, name=given["name"], email=given["email"])
            messages.success(request, "Saved.")
            return redirect("account")
    linked = list(user.identities.order_by("created_at"))
    context = {
        "form": form,
        "identities": [(one, settings.OIDC_ISSUERS.get(one.issuer)) for one in linked],
        "issuers": [i for i in sign_in_issuers() if all(one.issuer != i.issuer for one in linked)],
    }
    return render(request, "accounts/account.html", context)


@page()
def change_password(request: PageRequest) -> HttpResponse:
    form = NewPasswordForm(request.user, posted(request))
    if request.user.has_usable_password():
        form.fields = {"current_password": CurrentPasswordField(request), **form.fields}
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set, and your other sessions have ended.")
        return redirect("account")
    return show_form(request, form, "Choose a password", "Set password", back="account")


@require_POST
@page()
def unlink(request: PageRequest, pk: UUID) -> HttpResponse:
    unlink_identity(actor=request.user, identity=find(request.user.identities.all(), pk))
    messages.success(request, "Unlinked.")
    return redirect("account")

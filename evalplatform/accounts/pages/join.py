"""The page behind an invitation link. Opening it uses nothing up: chat programs open links."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.forms import SetPasswordMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from evalplatform.accounts.models import Membership, User
from evalplatform.accounts.pages.fields import PASSWORD_HELP, sign_in_issuers
from evalplatform.accounts.pages.sign_in import start_session
from evalplatform.accounts.services.invitations import accept_invitation, find_invitation
from evalplatform.accounts.services.members import create_user
from evalplatform.web import posted, service_errors
from evalplatform.web.pages import PROJECT_KEY


class NewAccountForm(SetPasswordMixin, forms.Form):
    name = forms.CharField(label="Full name", max_length=150, required=False)
    username = forms.CharField(
        max_length=150,
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "off"}),
    )
    email = forms.EmailField(label="E-mail", required=False, help_text="For password resets.")
    password1, password2 = SetPasswordMixin.create_password_fields(label2="Repeat it")
    password1.help_text, password2.help_text = PASSWORD_HELP, ""

    def clean(self) -> dict[str, Any]:
        self.validate_passwords()
        user = User(username=self.cleaned_data.get("username", ""))
        self.validate_password_for_user(user)
        return self.cleaned_data

    def save(self) -> User:
        given = self.cleaned_data
        return create_user(
            given["username"],
            password=given["password1"],
            email=given["email"],
            first_name=given["name"],
        )


@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = find_invitation(secret)
    form = NewAccountForm(posted(request))
    if isinstance(request.user, User):
        if form.is_bound:
            return welcome(request, accept_invitation(actor=request.user, secret=secret))
    elif form.is_valid():
        with service_errors(form), transaction.atomic():
            return welcome(request, accept_invitation(actor=form.save(), secret=secret))
    context = {"invitation": invitation, "secret": secret, "issuers": sign_in_issuers()}
    return render(request, "accounts/join.html", context | {"form": form})


def welcome(request: HttpRequest, membership: Membership) -> HttpResponse:
    start_session(request, membership.user)
    request.session[PROJECT_KEY] = str(membership.project_id)
    messages.success(request, f"You have joined {membership.project} as {membership.role}.")
    return redirect("home")

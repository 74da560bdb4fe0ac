from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from evalplatform.accounts.pages.fields import NewPasswordForm
from evalplatform.accounts.pages.sign_in import start_session
from evalplatform.accounts.services.attempts import client_address
from evalplatform.accounts.services.passwords import email_reset_link, user_of_reset_link
from evalplatform.web import posted, service_errors


class EmailForm(forms.Form):
    email = forms.EmailField(label="E-mail", widget=forms.EmailInput({"autocomplete": "email"}))


def forgot_password(request: HttpRequest) -> HttpResponse:
    form = EmailForm(posted(request)) if settings.EMAIL_HOST else None
    if form is not None and form.is_valid():
        with service_errors(form):
            email_reset_link(form.cleaned_data["email"], client_address(request))
            messages.success(request, "If an account has that address, a link is on its way.")
            return redirect("sign-in")
    return render(request, "accounts/forgot_password.html", {"form": form})


@never_cache
def reset_password(request: HttpRequest, user_uuid: UUID, secret: str) -> HttpResponse:
    form = NewPasswordForm(user_of_reset_link(user_uuid, secret), posted(request))
    if form.is_valid():
        start_session(request, form.save())
        messages.success(request, "Your password is set, and your other sessions have ended.")
        return redirect("home")
    return render(request, "accounts/reset_password.html", {"form": form})

"""Signing in with a password or a one-time link, and signing out."""

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from evalplatform.accounts.backends import THROTTLED
from evalplatform.accounts.models import User
from evalplatform.accounts.pages.fields import sign_in_issuers
from evalplatform.accounts.services.attempts import WINDOW_MINUTES
from evalplatform.accounts.services.sign_in_links import redeem_link
from evalplatform.web.pages import PROJECT_KEY
from evalplatform_sdk.lib.errors import InvalidToken


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match. Check both, and their capitals."
    }


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, issuers=sign_in_issuers())

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, THROTTLED):
            response.status_code = 429
            response["Retry-After"] = WINDOW_MINUTES * 60
        return response


def start_session(request: HttpRequest, user: User) -> None:
    """Sign in someone who has proved who they are in another way than the sign-in form."""
    auth.login(request, user, backend=settings.AUTHENTICATION_BACKENDS[0])


@require_GET
@never_cache
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        start_session(request, redeem_link(secret))
        if "project" in request.GET:
            request.session[PROJECT_KEY] = request.GET["project"]
    except InvalidToken as error:
        messages.error(request, str(error))
        if not request.user.is_authenticated:
            return redirect(settings.LOGIN_URL)
    return redirect(settings.LOGIN_REDIRECT_URL)

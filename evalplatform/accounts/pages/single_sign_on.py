"""Sends a browser to an OIDC issuer, and acts on who comes back."""

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from evalplatform.accounts.models import User
from evalplatform.accounts.pages.fields import sign_in_issuers
from evalplatform.accounts.pages.join import welcome
from evalplatform.accounts.pages.sign_in import start_session
from evalplatform.accounts.services.identities import link_identity, user_of_identity
from evalplatform.accounts.services.invitations import accept_invitation
from evalplatform.settings.issuers import Issuer
from evalplatform_sdk.lib.errors import DomainError, NotFound, Refused
from evalplatform_sdk.lib.values import Json

ERRAND_KEY = "oidc_errand"


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    from evalplatform.accounts.services.oidc.browser import send_to_issuer

    issuer = _issuer(request.POST.get("issuer"))
    errand = {name: request.POST.get(name, "") for name in ("next", "invitation", "link")}
    request.session[ERRAND_KEY] = errand | {"issuer": issuer.key}
    return send_to_issuer(request, issuer, settings.BASE_URL + reverse("oidc-callback"))


@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    from evalplatform.accounts.services.oidc.browser import verified_claims

    errand = request.session.pop(ERRAND_KEY, None)
    try:
        if errand is None:
            raise Refused("That sign-in was not started in this browser. Try again from here.")
        issuer = _issuer(errand["issuer"])
        claims = verified_claims(request, issuer)
        if errand["link"] and isinstance(request.user, User):
            link_identity(request.user, issuer.issuer, claims["sub"])
            messages.success(request, f"You can now sign in with {issuer.name}.")
            return redirect("account")
        return _sign_in(request, issuer, claims, errand)
    except DomainError as error:
        messages.error(request, str(error))
        return redirect("account" if request.user.is_authenticated else "sign-in")


def _sign_in(request: HttpRequest, issuer: Issuer, claims: Json, errand: Json) -> HttpResponse:
    from evalplatform.accounts.services.oidc.browser import create_user_from

    user = user_of_identity(issuer.issuer, claims["sub"])
    if user and not user.is_active:
        raise Refused("Your account has been deactivated.")
    if errand["invitation"]:
        with transaction.atomic():
            user = user or create_user_from(issuer, claims)
            membership = accept_invitation(actor=user, secret=errand["invitation"])
        return welcome(request, membership)
    if user is None:
        raise Refused(
            f"{issuer.name} knows you, but you have no account here. Ask an admin for an "
            "invitation link, or sign in another way and link it under Settings."
        )
    start_session(request, user)
    is_ours = url_has_allowed_host_and_scheme(errand["next"], request.get_host())
    return HttpResponseRedirect(errand["next"] if is_ours else reverse(settings.LOGIN_REDIRECT_URL))


def _issuer(key: str | None) -> Issuer:
    for issuer in sign_in_issuers():
        if issuer.key == key:
            return issuer
    raise NotFound("There is no such way to sign in.")

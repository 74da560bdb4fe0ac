"""Signs a person in at an issuer: the authorization code flow, with PKCE, state and nonce."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from authlib.integrations.requests_client import OAuth2Session
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from joserfc.errors import JoseError

from evalplatform.accounts.models import User
from evalplatform.accounts.services.identities import link_identity
from evalplatform.accounts.services.members import create_user, name_is_taken
from evalplatform.accounts.services.oidc.transport import call_issuer
from evalplatform.settings.issuers import Issuer
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.outbound import OutboundError
from evalplatform_sdk.lib.values import Json

logger = logging.getLogger(__name__)

AUTH_METHODS = ("client_secret_basic", "client_secret_post")


class GuardedSession(OAuth2Session):
    """Authlib speaks through requests, whose last step we replace with the guarded client."""

    def send(self, request: requests.PreparedRequest, **_: Any) -> requests.Response:
        # The guarded client unpacks replies, so it says which encodings it accepts.
        headers = {k: v for k, v in request.headers.items() if k.lower() != "accept-encoding"}
        reply = call_issuer(
            str(request.method), str(request.url), data=request.body, headers=headers
        )
        response = requests.Response()
        response.status_code, response._content = reply.status, reply.content
        return response


class RelyingParty(DjangoOAuth2App):
    client_cls = GuardedSession

    def fetch_access_token(self, *args: Any, **kwargs: Any) -> Any:
        if self.client_secret:
            self.client_kwargs["token_endpoint_auth_method"] = self._auth_method()
        return super().fetch_access_token(*args, **kwargs)

    def _auth_method(self) -> str:
        """Authlib ignores what discovery offers. An issuer that names nothing takes the first."""
        offered = self.load_server_metadata().get("token_endpoint_auth_methods_supported")
        for method in AUTH_METHODS:
            if not offered or method in offered:
                return method
        raise ValueError(f"The issuer takes {offered}, and we can send only {AUTH_METHODS}.")


def send_to_issuer(request: HttpRequest, issuer: Issuer, redirect_uri: str) -> HttpResponse:
    with _talking_to(issuer) as party:
        return party.authorize_redirect(request, redirect_uri)


def verified_claims(request: HttpRequest, issuer: Issuer) -> Json:
    """The ID token's claims, for the request with which the issuer sent the browser back."""
    expected = {
        "iss": {"essential": True, "value": issuer.issuer},
        "aud": {"essential": True, "value": issuer.client_id},
    }
    with _talking_to(issuer) as party:
        return dict(party.authorize_access_token(request, claims_options=expected)["userinfo"])


@transaction.atomic
def create_user_from(issuer: Issuer, claims: Json) -> User:
    """An account with no password, for someone who holds an invitation."""
    email = str(claims.get("email", "")) if claims.get("email_verified") is True else ""
    wanted = str(claims.get("preferred_username") or email.partition("@")[0] or claims["sub"])
    username = stem = re.sub(r"[^\w.@+-]", "-", wanted)[:140]
    number = 1
    while name_is_taken(username):
        number += 1
        username = f"{stem}-{number}"
    user = create_user(username, email=email, first_name=str(claims.get("name", ""))[:150])
    link_identity(user, issuer.issuer, claims["sub"])
    return user


@contextmanager
def _talking_to(issuer: Issuer) -> Iterator[RelyingParty]:
    try:
        yield RelyingParty(
            DjangoIntegration(issuer.key),
            client_id=issuer.client_id,
            client_secret=issuer.client_secret.get_secret_value() or None,
            server_metadata_url=issuer.discovery_url,
            client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256"},
        )
    except (AuthlibBaseError, JoseError, OutboundError, OSError, ValueError, KeyError) as error:
        logger.warning("Signing in through %s failed: %r", issuer.issuer, error)
        raise Refused(
            f"Signing in with {issuer.name} did not finish. Try again. "
            "If it keeps failing, the server's log says why."
        ) from None

"""Checks a JWT from one of the configured issuers, and finds whom it stands for."""

import jwt
from django.conf import settings

from evalplatform.accounts.models import OidcClient, User
from evalplatform.accounts.services.identities import user_of_identity
from evalplatform.accounts.services.oidc.keys import key_ring
from evalplatform.settings.issuers import Issuer
from evalplatform_sdk.lib.errors import InvalidToken
from evalplatform_sdk.lib.values import Json

CLOCK_SKEW_SECONDS = 5


def user_of_jwt(token: str) -> User:
    issuer, claims = _verify(token)
    audience = claims.get("aud") or []
    audiences = audience if isinstance(audience, list) else [audience]
    if audiences and not (issuer.audience and issuer.audience in audiences):
        raise InvalidToken("This token's audience (aud) is another service.")

    client_id = _own_client_id(claims)
    clients = OidcClient.objects.select_related("user").filter(issuer=issuer.issuer)
    client = clients.filter(client_id=client_id).first() if client_id else None
    if not audiences and not (client and issuer.allow_empty_audience):
        raise InvalidToken(
            "This token has no audience (aud). Ask the issuer for one. Only a client id that is "
            "mapped to a machine account may go without, where allow_empty_audience is set."
        )
    if client:
        client.user.token_project_id = client.project_id
        return client.user
    if user := user_of_identity(issuer.issuer, claims.get("sub", "")):
        return user
    raise InvalidToken(
        "This token's subject has no account here. An admin can map a client id to a machine "
        "account under Settings."
    )


def _verify(token: str) -> tuple[Issuer, Json]:
    try:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise InvalidToken("This is neither an API token nor a JWT.") from None
    header, named = unverified["header"], unverified["payload"].get("iss")
    issuer = settings.OIDC_ISSUERS.get(named) if isinstance(named, str) else None
    if issuer is None:
        raise InvalidToken("This token's issuer (iss) is not in EVALPLATFORM_OIDC_ISSUERS.")
    if header.get("alg") not in issuer.algorithms:
        raise InvalidToken(f"This token's algorithm must be {' or '.join(issuer.algorithms)}.")

    for key in key_ring(issuer).keys_for(header.get("kid"), header["alg"]):
        try:
            return issuer, jwt.decode(
                token,
                key,
                algorithms=issuer.algorithms,
                issuer=issuer.issuer,
                leeway=CLOCK_SKEW_SECONDS,
                # Whether `aud` may be empty depends on the client, so the caller checks it.
                options={"require": ["exp"], "verify_aud": False},
            )
        except jwt.InvalidSignatureError:
            continue
        except jwt.ExpiredSignatureError:
            raise InvalidToken("This token has expired.") from None
        except (jwt.PyJWTError, TypeError, OverflowError) as error:
            raise InvalidToken(f"This token is not valid: {error}") from None
    raise InvalidToken("This token's signature matches none of its issuer's keys.")


def _own_client_id(claims: Json) -> str | None:
    """The client's id, unless the token is one that the client holds on a person's behalf."""
    client_id = claims.get("client_id") or claims.get("azp")
    if not isinstance(client_id, str):
        return None
    # RFC 9068 and Hydra repeat the id as the subject, and Auth0 adds a suffix.
    own = claims.get("sub", client_id) in (client_id, f"{client_id}@clients")
    return client_id if own else None

"""Turns the text after `Authorization: Bearer` into an actor."""

from evalplatform.accounts.models import User
from evalplatform.accounts.services import tokens
from evalplatform_sdk.lib.errors import InvalidToken

__all__ = ["InvalidToken", "authenticate"]


def authenticate(token: str) -> User:
    """The active user that an API token or a JWT stands for."""
    user = _holder(token.strip())
    if not user.is_active:
        raise InvalidToken("This token's account has been deactivated.")
    return user


def _holder(token: str) -> User:
    if token.startswith(tokens.PREFIX):
        return tokens.user_of_token(token)
    if token.startswith("ory_at_"):
        raise InvalidToken(
            "This is an opaque Hydra token, which only Hydra can read. "
            "Set Hydra's strategies.access_token to jwt."
        )
    if token.startswith("ory_st_"):
        raise InvalidToken(
            "This is a Kratos session token. Exchange it for a JWT at "
            "/sessions/whoami?tokenize_as=TEMPLATE."
        )
    from evalplatform.accounts.services.oidc.access_tokens import user_of_jwt

    return user_of_jwt(token)

"""Who people are, and how they prove it."""

from typing import Any

from evalplatform.settings import environment as env

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "evalplatform.accounts.backends.PasswordBackend",
    "guardian.backends.ObjectPermissionBackend",
]
SESSION_ENGINE = "evalplatform.accounts.sessions"
ANONYMOUS_USER_NAME = None
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = LOGIN_URL

_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60

PROXY_COUNT = env.number(
    "PROXY_COUNT",
    0,
    least=0,
    about="How many proxies in front of the server add to `X-Forwarded-For`.",
)

OIDC_ISSUERS: dict[str, Any] = {}
if _issuers := env.text("OIDC_ISSUERS", about="A JSON list of [identity providers](sign-in.md)."):
    from evalplatform.settings.issuers import parse_issuers

    OIDC_ISSUERS = parse_issuers(_issuers)

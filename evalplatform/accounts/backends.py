from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from evalplatform.accounts.models import User
from evalplatform.accounts.services import attempts
from evalplatform.lib.prepared import rows_of

THROTTLED = "throttled"


def _active_user(pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk, is_active=True)


class PasswordBackend(ModelBackend):
    """Holds the rate limit, so that every form which takes a password has it."""

    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> User | None:
        address = attempts.client_address(request)
        try:
            attempt = attempts.begin_attempt("sign-in", username or "", address)
        except attempts.TooManyAttempts as error:
            raise ValidationError(str(error), code=THROTTLED) from None
        user = super().authenticate(request, username, password, **kwargs)
        if user is None or user.is_machine:
            return None
        attempts.forgive(attempt)
        return user

    def get_user(self, user_id: int) -> User | None:
        return next(iter(rows_of(_active_user, pk=user_id)), None)

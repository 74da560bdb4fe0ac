"""Gives every error its `extensions.code`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from graphql import GraphQLError

from evalplatform.lib.database_errors import as_domain_error
from evalplatform_sdk.lib.errors import DomainError, Invalid
from evalplatform_sdk.lib.values import Json

logger = logging.getLogger(__name__)

BAD_INPUT = "BAD_USER_INPUT"
# Every other refusal is bad input.
CODES = {
    "invalid_token": "UNAUTHENTICATED",
    "forbidden": "FORBIDDEN",
    "entitlement_required": "ENTITLEMENT_REQUIRED",
    "not_found": "NOT_FOUND",
    "queue_unavailable": "QUEUE_UNAVAILABLE",
    "database_unavailable": "DATABASE_UNAVAILABLE",
    "disk_full": "DATABASE_UNAVAILABLE",
}


def describe(error: GraphQLError | DomainError) -> Json:
    if isinstance(error, DomainError):
        error = GraphQLError(str(error), original_error=error)
    cause, described = error.original_error, dict(error.formatted)
    extensions = {"code": BAD_INPUT}
    if refusal := as_domain_error(cause):
        if refusal is not cause:
            described["message"] = str(refusal)
        extensions["code"] = CODES.get(refusal.code, BAD_INPUT)
        if isinstance(refusal, Invalid) and refusal.field:
            extensions["field"] = refusal.field
    elif error.path and not isinstance(cause, GraphQLError | None):
        logger.error("The GraphQL field %s failed", error.path, exc_info=cause)
        described["message"] = "Something went wrong on the server. Its log has the details."
        extensions["code"] = "INTERNAL_SERVER_ERROR"
    return described | {"extensions": extensions}


@contextmanager
def naming(**names: str) -> Iterator[None]:
    """Make a service's complaint name the field as the schema does."""
    try:
        yield
    except Invalid as error:
        head, dot, rest = error.field.partition(".")
        if head not in names:
            raise
        field = f"{names[head]}{dot}{rest}"
        message = str(error).removeprefix(f"{error.field}: ")
        raise Invalid(f"{field}: {message}", field=field) from None

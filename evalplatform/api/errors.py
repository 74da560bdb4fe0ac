"""Turns every refusal into the status and body that the API documents."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from rest_framework import exceptions
from rest_framework.response import Response

from evalplatform.lib.database_errors import as_domain_error
from evalplatform.lib.sizes import too_large
from evalplatform_sdk.lib import errors
from evalplatform_sdk.lib.storable import storable_text
from evalplatform_sdk.lib.values import Json

STATUS_BY_CODE = {
    "not_found": 404,
    "conflict": 409,
    "too_large": 413,
    "not_evaluable": 422,
    "queue_unavailable": 503,
    "database_unavailable": 503,
    "disk_full": 503,
}
MAX_FAULTS = 100

Location = list[str | int]
OUTSIDE_THE_BODY: dict[str, Location] = {"idempotency_key": ["header", "Idempotency-Key"]}


class Fault(NamedTuple):
    loc: Location
    msg: str
    type: str = "value_error"


class Unprocessable(Exception):
    def __init__(self, *faults: Fault) -> None:
        self.faults = faults


class MalformedId(Exception):
    def __init__(self, field: str, value: str) -> None:
        self.field, self.value = field, value


def faults_in(detail: Any, loc: Location) -> Iterator[Fault]:
    """Flatten the nested errors of a serializer or a filter."""
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from faults_in(inner, loc if key == "non_field_errors" else [*loc, key])
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from faults_in(inner, loc if isinstance(inner, str) else [*loc, index])
    else:
        yield Fault(loc, str(detail), getattr(detail, "code", None) or "value_error")


def handle_error(error: Exception, context: Json) -> Response | None:
    if refusal := as_domain_error(error):
        return _refusal(refusal, context["view"])
    match error:
        case Unprocessable():
            return _unprocessable(*error.faults)
        case MalformedId():
            found = {"field": error.field, "value": error.value, "expected_format": "uuid"}
            message = f"{error.field} must be a UUID."
            key = "malformedResourceIdentifierError"
            return _reason(400, message, "MALFORMED_RESOURCE_IDENTIFIER", {key: found})
        case RequestDataTooBig():
            return _refusal(too_large("max_upload_bytes"), context["view"])
        case SuspiciousOperation():
            return Response({"detail": str(error)}, 400)
        case exceptions.APIException():
            return _framework_refusal(error)
    return None


def _refusal(error: errors.DomainError, view: Any) -> Response:
    message = storable_text(str(error))
    if isinstance(error, errors.Invalid):
        path = [int(part) if part.isdecimal() else part for part in error.field.split(".") if part]
        return _unprocessable(Fault(OUTSIDE_THE_BODY.get(error.field, ["body", *path]), message))
    if isinstance(error, errors.Forbidden):
        failed = {"permissionCheckFailedError": view.permission_check()}
        return _reason(403, message, "PERMISSION_CHECK_FAILED", failed)
    return Response({"detail": message}, STATUS_BY_CODE.get(error.code, 400))


def _framework_refusal(error: exceptions.APIException) -> Response:
    message = str(error.detail)
    match error:
        case exceptions.NotAuthenticated():
            message = "Send a token as 'Authorization: Bearer TOKEN'."
            return _reason(
                403, message, "MISSING_AUTHENTICATION", {"missingAuthenticationError": {}}
            )
        case exceptions.AuthenticationFailed():
            body = {"detail": message, "error": {"code": 401, "message": message}}
            return Response(body, 401, headers={"WWW-Authenticate": 'Bearer error="invalid_token"'})
        case exceptions.ValidationError():
            return _unprocessable(*faults_in(error.detail, ["body"]))
        case exceptions.ParseError():
            return _unprocessable(Fault(["body"], message, "parse_error"))
    return Response({"detail": message}, error.status_code)


def _unprocessable(*faults: Fault) -> Response:
    return Response({"detail": [fault._asdict() for fault in faults[:MAX_FAULTS]]}, 422)


def _reason(status: int, message: str, reason: str, named: Json) -> Response:
    # Some clients read these keys at the top, and others inside `detail`.
    keys = {"message": message, "reason": reason, **named}
    return Response({**keys, "detail": keys}, status)

"""The OTLP/HTTP endpoint, whose statuses and bodies are the protocol's and not the REST API's."""

import gzip
import io
import logging
import zlib

from django.db import IntegrityError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services import bearer
from evalplatform.accounts.services.access import find, require_role
from evalplatform.api.bodies import read_bytes
from evalplatform.lib.sizes import check_json_values, too_large
from evalplatform_sdk.lib.errors import (
    DomainError,
    Forbidden,
    Invalid,
    InvalidToken,
    IssuerUnavailable,
    NotFound,
)
from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.lib.storable import storable_text
from evals.production.services.spans import receive_spans

logger = logging.getLogger(__name__)

PROJECT_HEADER = "X-Evalplatform-Project"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}, 503: {"Retry-After": "2"}}
STATUS_BY_CODE = {"invalid_token": 401, "forbidden": 403, "too_large": 413}


@csrf_exempt
def traces(request: HttpRequest) -> HttpResponse:
    from evals.production.traces import otlp  # Protobuf is slow to import.

    media = otlp.JSON if request.content_type == otlp.JSON else otlp.PROTOBUF

    def refusal(status: int, message: str) -> HttpResponse:
        body = otlp.write_refusal(storable_text(message), media)
        return HttpResponse(body, media, status, headers=HEADERS.get(status))

    if request.method != "POST":
        return refusal(405, "Send spans with POST.")
    try:
        actor = _sender(request)
        project = _project(request, actor)
        packing = request.headers.get("Content-Encoding", "").strip().lower()
        if request.content_type != media or packing not in ("", "identity", "gzip"):
            return refusal(415, f"Send {otlp.PROTOBUF} or {otlp.JSON}, plain or with gzip.")
        body = read_bytes(request)
        body = _unpacked(body) if packing == "gzip" else body
        if media == otlp.JSON:
            check_json_values(body)
        export = otlp.read_export(body, media)
        receive_spans(
            actor=actor, project=project, spans=export.spans, rejections=export.rejections
        )
    except IssuerUnavailable as error:
        return refusal(503, str(error))
    except DomainError as error:
        return refusal(STATUS_BY_CODE.get(error.code, 400), str(error))
    except (OperationalError, InterfaceError, IntegrityError):
        # Exporters send again after a 503, never after a 500. Spans that come twice count once.
        logger.exception("Spans could not be saved")
        return refusal(503, "The database is busy or down. Send the spans again.")
    return HttpResponse(otlp.write_receipt(export.rejections, media), media)


def _sender(request: HttpRequest) -> User:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise InvalidToken("Send a token as 'Authorization: Bearer TOKEN'.")
    return bearer.authenticate(token).remember_roles()


def _project(request: HttpRequest, actor: User) -> Project:
    """An API token has one project. A JWT's holder may have several."""
    own = actor.project_roles.projects()
    named = request.headers.get(PROJECT_HEADER)
    if not named and len(own) > 1:
        raise Invalid(f"You are in several projects. Send one's id as {PROJECT_HEADER}.")
    try:
        project = find(Project.objects.visible_to(actor), named or next(iter(own), None))
    except NotFound:
        raise Forbidden(
            "You are not a member of this project, or there is no such project."
        ) from None
    require_role(actor, project, RoleName.EDITOR)
    return project


def _unpacked(body: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(body)) as stream:
            data = stream.read(LIMITS.max_upload_bytes + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Invalid(f"The body is not whole gzip: {error}.") from None
    if len(data) > LIMITS.max_upload_bytes:
        raise too_large("max_upload_bytes")
    return data

"""Turns whatever goes wrong into a page that says what to do."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string

from evalplatform.lib.database_errors import as_domain_error
from evalplatform.lib.storage import DiskFull
from evalplatform.web.pages import is_htmx, previous_page
from evalplatform_sdk.lib import errors

# The first that fits: status, heading and icon.
PAGES: list[tuple[type[errors.DomainError], int, str, str]] = [
    (errors.EntitlementRequired, 403, "Evals are switched off", "lock"),
    (errors.Forbidden, 403, "You do not have access", "lock"),
    (errors.NotFound, 404, "Not found", "search"),
    (errors.Conflict, 409, "That cannot be done now", "alert"),
    (errors.TooLarge, 413, "That is too large", "alert"),
    (errors.QueueUnavailable, 503, "The queue is unavailable", "alert"),
    (errors.DomainError, 400, "That did not work", "alert"),
]


class DomainErrorMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if response.status_code == 405 and _opens_a_page(request):
            # The address of a button, such as one that answered with the page before sign-in.
            return redirect("home")
        return response

    def process_exception(self, request: HttpRequest, raised: Exception) -> HttpResponse | None:
        if not (error := as_domain_error(raised)):
            return None
        if isinstance(error, errors.DatabaseUnavailable | DiskFull):
            return HttpResponse(render_to_string("500.html", {"message": error}), status=503)
        about_access = isinstance(error, errors.Forbidden | errors.NotFound)
        pressed_a_button = request.method == "POST" and not is_htmx(request)
        if pressed_a_button and not about_access and (origin := previous_page(request)):
            messages.error(request, str(error))
            return redirect(origin)
        return explain(request, error)


def _opens_a_page(request: HttpRequest) -> bool:
    is_api = getattr(getattr(request.resolver_match, "func", None), "csrf_exempt", False)
    wants_html = "text/html" in request.headers.get("Accept", "")
    return request.method == "GET" and wants_html and not is_api


def explain(request: HttpRequest, error: errors.DomainError) -> HttpResponse:
    _, status, heading, icon = next(row for row in PAGES if isinstance(error, row[0]))
    if is_htmx(request):
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=status)
    context = {"heading": heading, "icon": icon, "message": str(error), "code": error.code}
    return render(request, "error.html", context, status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return explain(request, errors.NotFound("There is no page at this address."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return explain(request, errors.Forbidden("Ask one of the project's admins for access."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "The form had expired, so nothing was changed. Go back, reload it and send it again."
    return explain(request, errors.Forbidden(advice))


def server_error(request: HttpRequest) -> HttpResponse:
    # Drawn without the request, since the database may be what failed.
    return HttpResponse(render_to_string("500.html"), status=500)

"""Keeps a link, or a reload, in the project of the tab that it came from."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from evalplatform.web.pages import PROJECT_KEY, is_htmx

# tabs.js sets it as a page is left. It counts for one request.
COOKIE = "shown_project"


class ShownProjectMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if COOKIE not in request.COOKIES or is_htmx(request):
            return self.get_response(request)
        shown = request.COOKIES[COOKIE]
        if request.user.is_authenticated and request.session.get(PROJECT_KEY) != shown:
            request.session[PROJECT_KEY] = shown
        response = self.get_response(request)
        response.delete_cookie(COOKIE)
        return response

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from evalplatform.lib.sizes import check_length
from evalplatform.web.errors import explain
from evalplatform_sdk.lib.errors import TooLarge


class FormSizeMiddleware(MiddlewareMixin):
    """Comes before the CSRF check, which decodes a form even for someone who is not signed in."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        # The APIs are exempt, and have limits of their own: curl calls their JSON a form.
        is_page = not getattr(view, "csrf_exempt", False)
        try:
            if is_page and request.content_type == "application/x-www-form-urlencoded":
                check_length(request, "max_form_bytes")
        except TooLarge as error:
            return explain(request, error)
        return None

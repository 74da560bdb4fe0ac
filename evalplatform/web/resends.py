"""Refuses a form that a reload sends again, where its answer was a page and not a redirect."""

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from evalplatform_sdk.lib.errors import Conflict

SESSION_KEY = "answered_forms"
REMEMBERED = 50


def answer_once(request: HttpRequest) -> None:
    # The token is masked anew on each page, which tells a reload from a second, equal form.
    if "csrfmiddlewaretoken" in request.POST:
        answered = [*request.session.get(SESSION_KEY, ()), _fingerprint(request)]
        request.session[SESSION_KEY] = answered[-REMEMBERED:]


def refuse_resend(request: HttpRequest) -> None:
    answered = request.session.get(SESSION_KEY)
    if answered and _fingerprint(request) in answered:
        raise Conflict(
            "That form had been sent already, so nothing new was made. What you copied still "
            "works. A link or a secret is shown only once: if you missed it, make another."
        )


def _fingerprint(request: HttpRequest) -> str:
    sent = repr((request.get_full_path(), sorted(request.POST.lists())))
    return salted_hmac(SESSION_KEY, sent, algorithm="sha256").hexdigest()[:16]

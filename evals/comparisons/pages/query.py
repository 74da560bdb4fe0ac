"""What the comparison pages read from their address."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse, QueryDict
from django.urls import reverse

from evalplatform.web import PageRequest, open_record
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, check_margin
from evals.models import Execution

STOP_POLLING = 286


class Pair(NamedTuple):
    baseline: Execution
    candidate: Execution

    def url(self, **more: Any) -> str:
        ids = {"baseline": self.baseline.pk, "candidate": self.candidate.pk}
        return f"{reverse('compare')}?{urlencode(ids | more)}"


def open_execution(request: PageRequest, pk: str) -> Execution:
    return open_record(request, Execution.objects.select_related("agent", "revision"), pk)


def open_pair(request: PageRequest, given: QueryDict) -> Pair:
    return Pair(*(open_execution(request, given.get(side, "")) for side in Pair._fields))


def reload_page() -> HttpResponse:
    """It also ends htmx's polling, which would start a slow reload over again and again."""
    return HttpResponse(status=STOP_POLLING, headers={"HX-Refresh": "true"})


def margin_in(given: QueryDict) -> float:
    try:
        margin = forms.FloatField(required=False).clean(given.get("margin"))
    except forms.ValidationError:
        raise Invalid("The margin is a number of points, such as 5.", field="margin") from None
    return DEFAULT_MARGIN if margin is None else check_margin(margin)


def repeat_in(given: QueryDict, side: str) -> int | None:
    text = given.get(f"{side}_repeat", "")
    return int(text) if text.isdecimal() and len(text) < 9 else None

"""The API's description, its reference page, and the order in which its routes are tried."""

from collections.abc import Iterable
from functools import cache

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import URLPattern, URLResolver, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from evalplatform_sdk.lib.values import Json


@cache
def description() -> Json:
    from drf_spectacular.generators import SchemaGenerator

    return SchemaGenerator().get_schema(public=True)


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(description())


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")


@csrf_exempt
def no_route(request: HttpRequest) -> HttpResponse:
    detail = "There is no such route. Routes have no trailing slash; /api/v1/docs lists them."
    return JsonResponse({"detail": detail}, status=404)


def api_urlpatterns(routes: Iterable[URLPattern]) -> list[URLPattern | URLResolver]:
    return [
        path("openapi.json", openapi, name="openapi"),
        path("docs", reference, name="reference"),
        # "case/search" must be tried before "case/<id>", whichever module holds it.
        *sorted(routes, key=lambda route: str(route.pattern).count("<")),
        re_path("", no_route),
    ]

"""The routes that belong to no app."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.templatetags.static import static
from django.urls import path
from django.views.decorators.http import require_POST

from evalplatform.web.pages import PageRequest, choose_project, page


@require_POST
@page()
def switch_project(request: PageRequest) -> HttpResponse:
    choose_project(request, request.POST.get("project", ""))
    return redirect("home")


def favicon(request: HttpRequest) -> HttpResponse:
    return redirect(static("console/logo.svg"))


urlpatterns = [
    path("switch-project", switch_project, name="switch-project"),
    path("favicon.ico", favicon, name="favicon"),
]

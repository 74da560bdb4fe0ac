"""Gives a page its signed-in user and the project that they are working in."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db import models
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme

from evalplatform.accounts.models import Project, RoleName, User, rows_for
from evalplatform.accounts.services.access import (
    Records,
    all_of,
    expect_unchanged,
    find_visible,
    require_editable,
    require_evals,
    require_role,
)
from evalplatform.web.edit_form import BASED_ON
from evalplatform.web.resends import refuse_resend
from evalplatform_sdk.lib.errors import Forbidden, NotFound

M = TypeVar("M", bound=models.Model)
View = Callable[..., HttpResponseBase]

PROJECT_KEY = "project"
# A form, or htmx, names the project of its page, since another tab may have moved the session.
PROJECT_FIELD, PROJECT_HEADER = "_project", "X-Shown-Project"


class PageRequest(HttpRequest):
    user: User
    project: Project
    projects: list[Project]


def page(*, role: str = RoleName.VIEWER, evals: bool = False) -> Callable[[View], View]:
    """A page for those who have the role, and if asked the entitlement, in the present project."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _to_sign_in(request)
            entered = enter(request)
            if not entered.projects:
                raise Forbidden("You are in no project yet. Ask an admin for an invitation link.")
            if shown := request.POST.get(PROJECT_FIELD) or request.headers.get(PROJECT_HEADER):
                choose_project(entered, shown)
            if request.method == "POST":
                refuse_resend(request)
            (require_evals if evals else require_role)(entered.user, entered.project, role)
            response = view(entered, *args, **kwargs)
            patch_vary_headers(response, ["HX-Request"])
            patch_cache_control(response, private=True, no_cache=True)
            return response

        return guarded

    return decorate


def enter(request: HttpRequest) -> PageRequest:
    """Read a signed-in user's roles and projects, once a request."""
    entered = cast(PageRequest, request)
    if not hasattr(entered, "projects"):
        entered.user = entered.user.remember_roles(grants=request.method == "GET")
        entered.projects = rows_for(entered.user, _projects)
        if entered.projects:
            chosen = request.session.get(PROJECT_KEY)
            entered.project = _project_with_id(entered, chosen) or entered.projects[0]
    return entered


def _projects(actor: User) -> models.QuerySet[Project]:
    return Project.objects.visible_to(actor).select_related("organization").order_by("created_at")


def choose_project(request: PageRequest, project_id: UUID | str) -> None:
    project = _project_with_id(request, project_id)
    if project is None:
        raise NotFound("There is no such project.")
    if project != request.project:
        request.project = project
        # A page that refreshes itself must not undo a switch made in another tab.
        if not is_htmx(request):
            request.session[PROJECT_KEY] = str(project.pk)


def open_record(
    request: PageRequest,
    of: Records[M],
    pk: UUID | str,
    *,
    to_change: bool = False,
) -> M:
    """Find a visible record and move to its project, so that a pasted link opens in that one."""
    try:
        record: M = find_visible(request.user, of, pk)
    except NotFound:
        if getattr(all_of(of), "needs_entitlement", False):
            require_evals(request.user, request.project)
        raise
    *parents, last = getattr(all_of(type(record)), "project_path", "project").split("__")
    holder: Any = record
    for parent in parents:
        holder = getattr(holder, parent)
    choose_project(request, getattr(holder, f"{last}_id"))
    if to_change:
        require_editable(request.user, record)
    if BASED_ON in request.POST:
        expect_unchanged(record)
    return record


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def previous_page(request: HttpRequest) -> str | None:
    referer = request.headers.get("Referer")
    return referer if url_has_allowed_host_and_scheme(referer, request.get_host()) else None


def _project_with_id(request: PageRequest, project_id: object) -> Project | None:
    return next((p for p in request.projects if str(p.pk) == str(project_id)), None)


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if is_htmx(request):
        # Following a redirect would put the sign-in page inside a part of this one.
        return HttpResponse(headers={"HX-Refresh": "true"})
    if request.method == "POST":
        # Sign-in goes on with a GET, which a button's address does not answer.
        messages.warning(request, "Your session had ended, so nothing was changed.")
        return redirect_to_login(previous_page(request) or reverse("home"))
    return redirect_to_login(request.get_full_path())

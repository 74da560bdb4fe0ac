"""The admin site: who enters, and which of Django's routes it keeps."""

from collections.abc import Callable
from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, path, reverse

from evalplatform.accounts.models import User
from evalplatform.web.pages import enter
from evalplatform_sdk.lib.errors import Forbidden

# The console changes passwords, and the other two would look records up outside their admin.
UNUSED_ROUTES = ("password_change", "password_change_done", "autocomplete", "view_on_site")


def actor_of(request: HttpRequest) -> User:
    return enter(request).user


class Site(admin.AdminSite):
    site_header = site_title = "evalplatform admin"
    index_title = "Records"
    empty_value_display = "\N{EN DASH}"
    # Lists need the width more.
    enable_nav_sidebar = False
    final_catch_all_view = False

    def __init__(self) -> None:
        super().__init__(name="admin")
        self.pages: list[URLPattern | URLResolver] = []

    def add_page(self, name: str, view: Callable[..., HttpResponse]) -> None:
        """A page at /admin/NAME/ that belongs to no one model."""
        self.pages.append(path(f"{name}/", self.admin_view(view), name=name))

    def get_urls(self) -> list[URLPattern | URLResolver]:
        stock = super().get_urls()
        return [*self.pages, *(p for p in stock if getattr(p, "name", "") not in UNUSED_ROUTES)]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one sign-in page, with its rate limit and single sign-on."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
        if not self.has_permission(request):
            raise Forbidden("The admin is for staff. The installation's owner can make you staff.")
        return redirect("admin:index")


site = cast(Site, admin.site)

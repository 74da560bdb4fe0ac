from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group
from django.urls import include, path
from django.utils.module_loading import import_string

from evalplatform.admin.site import site
from evalplatform.api.urls import api_urlpatterns

APPS = ("evalplatform.accounts", "agents", "evals")
API = [route for app in APPS for route in import_string(f"{app}.urls.api_urlpatterns")]

admin.autodiscover()
site.unregister(Group)  # Django's own page for these knows nothing of projects.
if apps.is_installed("django_rq"):
    site.pages.append(path("django-rq/", include("evalplatform.admin.rq")))

urlpatterns = [
    path("admin/", site.urls),
    path("api/v1/", include((api_urlpatterns(API), "api"))),
    path("", include("evalplatform.operations.probes")),
    path("", include("evalplatform.web.urls")),
    *(path("", include(f"{app}.urls")) for app in APPS),
]

handler403 = "evalplatform.web.errors.forbidden"
handler404 = "evalplatform.web.errors.not_found"
handler500 = "evalplatform.web.errors.server_error"

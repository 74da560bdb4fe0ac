"""django-rq's pages. Workers serve every project, so only the installation's owner sees them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from csp.decorators import csp_update
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, path
from django.urls.resolvers import URLResolver
from django_rq import stats_views, views
from django_rq.urls import get_admin_urlpatterns
from redis import RedisError
from rq.exceptions import InvalidJobOperation, NoSuchJobError

from evalplatform.admin.site import actor_of, site
from evalplatform_sdk.lib.errors import Forbidden, NotFound, QueueUnavailable, Refused

View = Callable[..., HttpResponseBase]


def for_the_owner(view: View) -> View:
    """By itself, django-rq admits all staff."""

    # Its templates hold their own styles. Their inline scripts stay blocked, and are not needed.
    @csp_update({"style-src": ["'self'", "'unsafe-inline'"]})
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not actor_of(request).is_superuser:
            raise Forbidden("Only the installation's owner sees its workers and their jobs.")
        if not settings.REDIS_URL:
            raise NotFound("This installation has no Redis. Jobs run on threads of the server.")
        if view is views.stop_job or request.POST.get("action") == "stop":
            raise Refused("A job is not stopped here. Pause or cancel its execution.")
        request.current_app = site.name
        try:
            return view(request, **arguments)
        # The last two are how django-rq meets an unknown queue, and a worker that has left.
        except (NoSuchJobError, InvalidJobOperation, IndexError, AssertionError):
            raise NotFound("That job, queue or worker is no longer there.") from None
        except RedisError as error:
            raise QueueUnavailable("Redis cannot be reached. Try again shortly.") from error

    return site.admin_view(guarded)


urlpatterns: list[URLPattern | URLResolver] = [
    *get_admin_urlpatterns("django_rq_", for_the_owner),
    path("stats.json", for_the_owner(stats_views.stats_json), name="django_rq_home_json"),
    path("metrics", for_the_owner(stats_views.prometheus_metrics), name="django_rq_metrics"),
]

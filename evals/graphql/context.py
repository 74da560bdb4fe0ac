"""Who is asking, and about which project."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.middleware.csrf import CsrfViewMiddleware

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services import bearer
from evalplatform.accounts.services.access import find, require_evals
from evalplatform_sdk.lib.errors import Forbidden, Invalid, InvalidToken, NotFound

PROJECT_HEADER = "X-Project-Id"


@dataclass
class Context:
    actor: User
    project_id: Any

    @cached_property
    def project(self) -> Project:
        """Read when a field needs it, so that introspection needs none."""
        if not self.project_id:
            raise Invalid(
                f"This token belongs to no one project. Name one in the {PROJECT_HEADER} header.",
                field=PROJECT_HEADER,
            )
        try:
            return find(Project.objects.visible_to(self.actor), self.project_id)
        except NotFound:
            raise Forbidden(
                "These credentials do not reach that project, or there is no such project."
            ) from None

    def require_evals(self, role: str = RoleName.VIEWER) -> None:
        require_evals(self.actor, self.project, role)

    def visible(self, model: Any) -> QuerySet[Any]:
        """The model's records that the actor may read in this project."""
        records = model.objects.all()
        if records.needs_entitlement:
            self.require_evals()
        return records.visible_to(self.actor).filter(**{records.project_path: self.project})

    def named(self, model: Any, field: str, pk: str) -> Any:
        """A record that an input refers to. A wrong id there is bad input, not "not found"."""
        try:
            return find(self.visible(model), pk)
        except NotFound:
            kind = model._meta.verbose_name
            raise Invalid(f"{field}: this project has no such {kind}.", field=field) from None


def context_of(request: HttpRequest) -> Context:
    actor = _actor(request).remember_roles()
    return Context(actor, request.headers.get(PROJECT_HEADER, "").strip() or actor.token_project_id)


def _actor(request: HttpRequest) -> User:
    for header in ("exulu-api-key", "Authorization", "x-api-key"):
        if words := request.headers.get(header, "").split():
            is_bearer = len(words) == 2 and words[0].lower() == "bearer"
            if header == "Authorization" and not is_bearer:
                raise InvalidToken("Send the token as 'Authorization: Bearer TOKEN'.")
            return bearer.authenticate(words[1] if is_bearer else " ".join(words))
    if isinstance(user := request.user, User) and _passes_csrf(request):
        return user
    raise InvalidToken("Send a token as 'Authorization: Bearer TOKEN'.")


def _passes_csrf(request: HttpRequest) -> bool:
    """The explorer uses the session, which another site's page could also make a browser send."""
    middleware = CsrfViewMiddleware(lambda _: None)  # type: ignore[arg-type]
    return middleware.process_view(request, None, (), {}) is None  # type: ignore[arg-type]

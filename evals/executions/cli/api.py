"""One way for a command to reach records, whether they are stored here or on a server."""

import json
from typing import Any
from uuid import UUID

from django.urls import resolve
from rest_framework.test import APIRequestFactory, force_authenticate

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.client.server import Server
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.values import Json
from evals.executions.cli.executions import find_by_id, find_execution
from evals.models import Check


class LocalServer(Server):
    """Calls the REST API's views in this process, as the owner, so both ways answer alike."""

    url = ""

    def __init__(self) -> None:
        self.actor, project = ensure_owner()
        self._root = f"/api/v1/org/{project.organization_id}/project/{project.pk}"

    def get(self, path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self._answer(APIRequestFactory().get(f"{self._root}/{path}", given))

    def post(self, path: str, body: Json | None = None, **options: Any) -> Any:
        sent = (f"{self._root}/{path}", json.dumps(body or {}))
        return self._answer(APIRequestFactory().post(*sent, content_type="application/json"))

    def _answer(self, request: Any) -> Any:
        force_authenticate(request, self.actor)
        route = resolve(request.path)
        response = route.func(request, **route.kwargs)
        answer = json.loads(response.render().content)
        if response.status_code < 400:
            return answer
        if isinstance(detail := answer["detail"], list):
            raise Refused(" ".join(fault["msg"] for fault in detail))
        raise Refused(answer.get("message", detail))


def connect(url: str | None) -> Server:
    return LocalServer() if url is None else Server(url)


def record_id(server: Server, text: str) -> str:
    """Of an execution or a check. Here, the start of it is enough."""
    if isinstance(server, LocalServer):
        check = find_by_id(Check.objects.visible_to(server.actor), text)
        return str((check or find_execution(server.actor, text)).pk)
    try:
        return str(UUID(text.strip()))
    except ValueError:
        raise Invalid(f"With --server, give the whole id, not {text!r}.") from None

"""Schemathesis sends every operation valid and invalid requests, on the access table's records.

SCHEMA_EXAMPLES sets how many for each, for a longer search.
"""

import os
import re
import socket
from contextlib import nullcontext

import pytest
import schemathesis
from django.core import signals
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.access.table import all_rows
from tests.access.world import PLACEHOLDER, World, model_and_judge, rolled_back
from tests.support.scripted import ScriptedServer

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", 4))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def world(transactional_db, monkeypatch):
    """A generated address may be anyone's, so nothing but our own model can be reached."""

    def only_ours(real, target_of):
        def guarded(*args, **kwargs):
            if f"http://{':'.join(map(str, target_of(args)[:2]))}" != server.url:
                raise ConnectionRefusedError
            return real(*args, **kwargs)

        return guarded

    with ScriptedServer(model_and_judge) as server:
        world = World(server)
        monkeypatch.setattr(socket, "getaddrinfo", only_ours(socket.getaddrinfo, lambda a: a))
        monkeypatch.setattr(
            socket.socket, "connect", only_ours(socket.socket.connect, lambda a: a[1])
        )
        # As Django's own test client does, so that a request can be rolled back.
        for signal in (signals.request_started, signals.request_finished):
            signal.disconnect(close_old_connections)
        yield world
        for signal in (signals.request_started, signals.request_finished):
            signal.connect(close_old_connections)


def test_the_description_is_complete(capsys):
    call_command("spectacular", "--fail-on-warn", "--validate")

    assert "/task-agent/{task_agent_id}/eval/run:" in capsys.readouterr().out


def explore(world, operation, row):
    """The row's own request, and then generated ones that keep its ids, so as to get past 404.

    Returns the statuses of those that were generated.
    """
    path = world.resolve(row).kwargs
    ids = {k: world.fill(v) for k, v in (row.body or {}).items() if PLACEHOLDER.search(str(v))}
    headers = {"Authorization": f"Bearer {world.tokens['admin']}"}
    fixed = {"path_parameters": path, "headers": headers}
    # An agent's turn is saved by a thread, which must see it.
    talks = operation.definition.raw["operationId"] == "run_create"

    def check(case):
        with nullcontext() if talks else rolled_back():
            response = case.call(headers=headers)
        case.validate_response(response, checks=CHECKS)
        statuses.append(response.status_code)

    @seed(3)
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(st.one_of([operation.as_strategy(mode, **fixed) for mode in GenerationMode]))
    def check_generated(case):
        if isinstance(case.body, dict):
            case.body = case.body | ids
        check(case)

    statuses = []
    body = {"body": world.fill(row.body), "media_type": "application/json"} if row.body else {}
    check(operation.Case(path_parameters=path, **body))
    statuses.clear()
    if operation.body or operation.query:
        check_generated()
    return statuses


@pytest.mark.postgres
@pytest.mark.timeout(150 * EXAMPLES)
def test_no_request_gets_a_500_or_an_answer_outside_the_schema(world, subtests):
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    rows = {
        (row.method, re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", f"/{world.resolve(row).route}")): row
        for _, row in all_rows()
    }
    statuses = set()

    for found in schema.get_all_operations():
        operation = found.ok()
        with subtests.test(operation.label):
            statuses.update(
                explore(world, operation, rows[operation.method.upper(), operation.path])
            )

    assert {200, 201, 404, 422} <= statuses

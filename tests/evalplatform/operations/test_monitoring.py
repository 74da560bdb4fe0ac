import json
import logging

import pytest
from django.urls import get_resolver, reverse
from prometheus_client.parser import text_string_to_metric_families

from evalplatform.operations.json_logs import Formatter
from evalplatform.operations.logs import RequestFilter

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

TOKEN = {"Authorization": "Bearer for-prometheus"}


@pytest.fixture
def log(caplog):
    """The lines logged so far, as a team server writes them."""
    caplog.set_level(logging.INFO)
    caplog.handler.addFilter(request_filter := RequestFilter())
    caplog.handler.setFormatter(Formatter())
    yield lambda: [json.loads(line) for line in caplog.text.splitlines()]
    caplog.handler.removeFilter(request_filter)


def test_probes_answer_a_monitor_that_calls_by_address_without_tls(client, settings):
    settings.SECURE_SSL_REDIRECT, settings.METRICS_TOKEN = True, "for-prometheus"
    headers = TOKEN | {"Host": "10.1.2.3:8000"}
    for path in ("/healthz", "/readyz", "/metrics"):
        assert client.get(path, headers=headers).status_code == 200
    assert client.get("/sign-in", headers=headers).status_code == 301


@pytest.mark.parametrize("header", ["", "Bearer ", "Bearer wrong", "Basic for-prometheus", "é"])
def test_metrics_need_their_token(client, settings, header):
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 404
    settings.METRICS_TOKEN = "for-prometheus"
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_a_client_cannot_make_new_series(client, settings):
    settings.METRICS_TOKEN = "for-prometheus"
    client.generic("MADE-UP", "/made-up")
    text = client.get("/metrics", headers=TOKEN).text
    labels = [s.labels for family in text_string_to_metric_families(text) for s in family.samples]
    assert {"method": "other", "view": "none", "status": "404"} in labels
    assert "made-up" not in text.lower()


@pytest.mark.parametrize(("given", "kept"), [("from-the.proxy_1", True), ('a "b"', False)])
def test_every_line_of_a_request_carries_its_id(client, log, given, kept):
    response = client.get("/nowhere", headers={"X-Request-ID": given})
    assert (response["X-Request-ID"] == given) is kept
    lines = {line["logger"]: line for line in log()}
    assert lines.keys() == {"django.request", "evalplatform.requests"}
    assert {line["request_id"] for line in lines.values()} == {response["X-Request-ID"]}
    expected = {"level": "INFO", "method": "GET", "path": "/nowhere", "status": 404}
    assert lines["evalplatform.requests"].items() >= expected.items()


def test_the_log_holds_no_links_secret_and_no_query_string(client, log):
    values = {"secret": "s3cr3t-Value_1", "user_uuid": "00000000-0000-0000-0000-000000000000"}
    paths = [
        reverse(name, kwargs={key: values[key] for key in parameters})
        for name, (((_, parameters), *_), *_) in get_resolver().reverse_dict.items()
        if isinstance(name, str) and "secret" in parameters
    ]
    assert len(paths) >= 3
    for path in paths:
        client.get(path)
        client.get(f"{path}/mistyped?code=s3cr3t")
    assert len(log()) >= 3 * len(paths)
    assert "s3cr3t" not in json.dumps(log())

import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform.lib.sizes import check_json_values
from evalplatform_sdk.lib.errors import TooLarge
from evalplatform_sdk.lib.limits import LIMITS
from tests.support.api import Api
from tests.support.graphql import Graphql

TEXT = st.text('a"\\,:[]{} é\n', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


def size(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(size, inner))


@given(VALUES, st.sampled_from([None, 1]), st.sampled_from(["utf-8", "utf-16"]))
def test_values_are_counted_as_a_parser_would_count_them(value, indent, encoding):
    body = json.dumps(value, indent=indent, ensure_ascii=False).encode(encoding)
    with patch.object(LIMITS, "max_json_values", size(value)):
        check_json_values(body)
    with patch.object(LIMITS, "max_json_values", size(value) - 1), pytest.raises(TooLarge):
        check_json_values(body)


@pytest.mark.parametrize("path", ["set", "/graphql", "/v1/traces"])
def test_json_of_too_many_values_is_refused_unparsed(editor, project, monkeypatch, path):
    monkeypatch.setattr(LIMITS, "max_json_values", 10)
    response = Api(editor, project).send("POST", path, b"[" + b"{}," * 10)
    assert response.status_code == 413 and "EVALPLATFORM_MAX_JSON_VALUES" in response.text


def test_graphql_has_a_smaller_limit_than_an_upload(editor):
    code, message = Graphql.of(editor).refusal("#" * LIMITS.max_graphql_bytes, 413)
    assert code == "BAD_USER_INPUT" and "EVALPLATFORM_MAX_GRAPHQL_BYTES" in message


def test_a_long_form_is_refused_but_not_json_that_curl_calls_one(
    client, editor, project, monkeypatch
):
    monkeypatch.setattr(LIMITS, "max_form_bytes", 10)
    form, api = "application/x-www-form-urlencoded", Api(editor, project)

    page = client.post("/sign-in", "username=" + "%41" * 10, form)
    assert page.status_code == 413 and "EVALPLATFORM_MAX_FORM_BYTES" in page.text
    assert api.client.post(f"{api.base}/set", '{"name": "Support"}', form).status_code == 201


def test_a_body_of_very_many_faults_gets_their_count(editor, project, monkeypatch):
    monkeypatch.setattr("evalplatform.api.bodies.MAX_FAULTS_READ", 1)
    answer = Api(editor, project).post("set", {"name": [], "description": []}, expect=422)
    assert [fault["msg"] for fault in answer["detail"]] == ["It has 2 wrong values."]

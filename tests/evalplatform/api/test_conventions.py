from uuid import uuid4

import pytest
from django.utils import timezone

from evalplatform_sdk.lib.limits import LIMITS
from tests.support.api import Api, faulty_places
from tests.support.factories import AgentFactory


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


def reason_of(response, status):
    body = response.json()
    detail = body.pop("detail")
    assert (response.status_code, detail, len(body)) == (status, body, 3)
    return body


def test_checks_run_in_the_contracts_order(api, client, editor, project, viewer):
    agent = AgentFactory(project=project, created_by=editor)
    malformed, missing, real = (f"task-agent/{pk}/eval/run" for pk in ("7", uuid4(), agent.pk))
    as_viewer = Api(viewer, project)

    anonymous = reason_of(client.post(f"{api.base}/{malformed}"), 403)
    assert anonymous["reason"] == "MISSING_AUTHENTICATION"
    assert anonymous["missingAuthenticationError"] == {}

    bad_id = reason_of(as_viewer.send("POST", malformed, b"{"), 400)
    assert bad_id["reason"] == "MALFORMED_RESOURCE_IDENTIFIER"
    named = {"field": "task_agent_id", "value": "7", "expected_format": "uuid"}
    assert bad_id["malformedResourceIdentifierError"] == named

    as_viewer.post(missing, b"{", expect=403)
    assert reason_of(as_viewer.send("POST", real, b"{"), 403)["permissionCheckFailedError"] == {
        "permission": "task_agent:run",
        "subject": {"type": "user", "id": str(viewer.uuid)},
        "resource": {"type": "task_agent", "id": str(agent.pk)},
    }
    api.post(missing, b"{", expect=404)
    api.post(real, b"{", expect=422)
    api.post(real, {}, expect=400)


@pytest.mark.parametrize("header", ["Bearer evp_unknown", "Bearer a.b.c", "Bearer", "Basic é"])
def test_an_unusable_token_is_401_in_both_published_shapes(db, client, header):
    response = client.get("/api/v1/whoami", headers={"Authorization": header})

    detail = response.json()["detail"]
    assert response.status_code == 401
    assert response.json() == {"detail": detail, "error": {"code": 401, "message": detail}}


def test_a_browser_session_is_not_a_credential(client, editor):
    client.force_login(editor)

    assert client.get("/api/v1/whoami").status_code == 403


def test_another_project_is_403_whether_or_not_it_exists(api, project, stranger):
    theirs = stranger.memberships.get().project

    for org_id, project_id in [
        (theirs.organization_id, theirs.pk),
        (theirs.organization_id, project.pk),
        (project.organization_id, uuid4()),
    ]:
        api.get(f"/api/v1/org/{org_id}/project/{project_id}/task-agent", expect=403)


def test_whoami_names_the_tokens_project(api, editor, project):
    ids = {"org_id": str(project.organization_id), "project_id": str(project.pk)}

    identity = api.get("/api/v1/whoami")

    assert (identity["id"], identity["client"]) == (str(editor.uuid), ids)
    assert [org["id"] for org in api.list("/api/v1/org")] == [ids["org_id"]]
    assert api.list("/api/v1/org", membership="joinable") == []


@pytest.mark.parametrize(
    "body",
    [
        *(b"{", b"[]", b"null", b"7", b"\xff", b"name=x"),
        *(b'{"name": "x", "n": %s}' % number for number in (b"NaN", b"1e999", b"9" * 5000)),
        *(b'{"name": "x", "n": %s%s}' % (b"[" * depth, b"]" * depth) for depth in (70, 10**5)),
    ],
    ids=lambda body: repr(body[:24]),
)
def test_a_body_that_is_not_a_json_object_within_bounds_is_422(api, body):
    assert faulty_places(api.post("set", body, expect=422)) == ["body"]


def test_a_body_past_the_limit_is_413_and_the_limit_is_named(api, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_upload_bytes", 100)

    assert "MAX_UPLOAD_BYTES" in api.post("set", {"name": "x" * 100}, expect=413)["detail"]


@pytest.mark.postgres
@pytest.mark.sqlite
def test_text_that_a_database_cannot_hold_is_no_error(api):
    made = api.post("set", b'\xef\xbb\xbf{"name": "a\\u0000\\ud800"}')

    assert made["name"] == "a\N{REPLACEMENT CHARACTER}\N{REPLACEMENT CHARACTER}"
    api.get("set", expect=422, q="\0")
    api.get("set", expect=422, created_after="0001-01-01T00:00:00+23:00")
    api.get("set/%00", expect=400)


def test_an_unknown_route_or_method_gets_json(api):
    assert "trailing slash" in api.get("set/", expect=404)["detail"]
    assert api.send("PATCH", "set").json() == {"detail": 'Method "PATCH" not allowed.'}


@pytest.mark.postgres
def test_paging_gives_each_row_once_while_rows_come_and_go(api, editor, project):
    same_time = {"project": project, "created_by": editor, "created_at": timezone.now()}
    agents = AgentFactory.create_batch(5, **same_time)
    seen, query = [], {"limit": 2}

    for has_next in (True, True, False):
        page = api.get("task-agent", **query)
        seen += [agent["id"] for agent in page["results"]]
        cursor = seen[-1] if has_next else None
        assert page["pagination"] == {"next_cursor": cursor, "has_next": has_next, "page_limit": 2}
        api.delete(f"task-agent/{seen[-1]}")
        AgentFactory(project=project)
        query = {"page_limit": 2, "cursor": str(cursor)}

    assert sorted(seen) == sorted(str(agent.pk) for agent in agents)


@pytest.mark.parametrize(
    "query", [{"cursor": "7"}, {"cursor": uuid4()}, {"limit": 0}, {"page_limit": 101}]
)
def test_a_bad_page_request_is_422(api, query):
    assert faulty_places(api.get("set", expect=422, **query)) == [f"query.{name}" for name in query]


def test_times_are_in_utc_whatever_the_servers_zone(api, settings):
    settings.TIME_ZONE = "Asia/Tokyo"

    assert api.post("set", {"name": "x"})["created"].endswith("Z")

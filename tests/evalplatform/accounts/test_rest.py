import pytest
from django.conf import settings
from django.test import Client

from evalplatform.accounts.services.identities import link_identity
from tests.support.api import Api
from tests.support.factories import AgentFactory, EvalRunFactory


@pytest.fixture
def api(admin, project):
    return Api(admin, project)


def bearing(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def test_a_machine_account_works_by_token_and_client_id_until_it_is_removed(api, issuer):
    machine = api.post("machine-account", {"username": "ci", "role": "editor"})
    holder = {"user_id": machine["user_id"]}
    made = api.post("token", holder | {"name": "Nightly", "expires_in_days": None})
    api.post("oidc-client", holder | {"issuer": issuer.url, "client_id": "pipeline"})
    clients = [bearing(made["token"]), bearing(issuer.token(client_id="pipeline"))]
    assert [client.get("/api/v1/whoami").json()["name"] for client in clients] == ["ci", "ci"]

    (listed,) = api.list("token", **holder)
    assert ("token" in listed, listed["expires_at"], listed["status"]) == (False, None, "active")
    api.delete(f"member/{machine['id']}")
    assert [client.get("/api/v1/whoami").status_code for client in clients] == [401, 401]


def test_a_role_changes_and_the_log_shows_it(api, admin, viewer):
    (member,) = api.list("member", role="viewer")
    assert api.post(f"member/{member['id']}", {"role": "editor"})["role"] == "editor"
    api.post(f"member/{member['id']}", {"role": "boss"}, expect=422)
    api.delete(f"member/{admin.memberships.get().pk}", expect=409)
    (event,) = api.list("audit-event", action="member.role")
    assert (event["target_name"], event["created_by_user_id"]) == (str(viewer), str(admin.uuid))


def test_an_invitations_link_is_in_the_first_answer_only(api, client):
    made = api.post("invitation", {"role": "viewer"})
    assert made["url"].startswith(f"{settings.BASE_URL}/join/")
    assert client.get(made["url"]).status_code == 200
    assert "url" not in api.get(f"invitation/{made['id']}")
    api.delete(f"invitation/{made['id']}")
    assert client.get(made["url"]).status_code == 404


def test_a_team_keeps_what_an_update_omits(api, editor, stranger):
    team = api.post("team", {"name": "Support", "user_ids": [str(editor.uuid)]})
    renamed = api.post(f"team/{team['id']}", {"name": "Care"})
    assert (renamed["name"], renamed["user_ids"]) == ("Care", [str(editor.uuid)])
    api.post(f"team/{team['id']}", {"user_ids": [str(stranger.uuid)]}, expect=404)
    assert api.post(f"team/{team['id']}", {"user_ids": []})["user_ids"] == []


@pytest.mark.parametrize(
    ("route", "factory"), [("task-agent", AgentFactory), ("eval-run", EvalRunFactory)]
)
def test_grants_open_a_record_only_under_their_mode(api, admin, viewer, project, route, factory):
    path = f"{route}/{factory(project=project, created_by=admin).pk}/sharing"
    as_viewer, granted = Api(viewer, project), {str(viewer.uuid): "read"}
    api.post(path, {"rights_mode": "users", "users": granted})
    assert as_viewer.get(path)["users"] == granted
    assert api.post(path, {"rights_mode": "roles"})["users"] == granted
    as_viewer.get(path, expect=404)
    role = next(role for role in api.list("role") if role["name"] == "viewer")
    api.post(path, {"roles": {role["id"]: "read"}})
    as_viewer.get(path)
    assert api.list("audit-event", action="access")[0]["detail"] == {
        "rights_mode": "roles",
        "users": {viewer.username: "read"},
        "roles": {"viewer": "read"},
    }


def test_an_admins_jwt_creates_a_project_and_a_projects_token_does_not(api, admin, project, issuer):
    link_identity(admin, issuer.url, "7")
    path = f"/api/v1/org/{project.organization_id}/project"
    api.post(path, {"name": "Second"}, expect=403)
    made = bearing(issuer.token(sub="7")).post(path, {"name": "Second"}, "application/json")
    assert (made.status_code, made.json()["name"]) == (201, "Second")

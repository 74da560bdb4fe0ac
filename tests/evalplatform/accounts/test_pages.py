import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Agent
from evalplatform.accounts.models import Project, Team
from evalplatform.accounts.services import invitations, machines, members, teams, tokens
from evalplatform.accounts.services.bearer import authenticate
from evalplatform.accounts.services.sharing import Grants, grants_of
from tests.support.api import Api
from tests.support.factories import AgentFactory
from tests.support.sessions import signed_in


@pytest.fixture
def console(admin):
    return signed_in(admin)


def test_a_new_token_is_shown_once(console, machine):
    form = {"name": "Nightly", "user": machine.pk, "expires_in_days": ""}
    made = console.post("/settings/tokens/new", form)
    secret = re.search(r"evp_[\w-]+", made.text)[0]
    assert (authenticate(secret), "no-store" in made["Cache-Control"]) == (machine, True)
    listed = console.get("/settings/tokens").text
    assert ("Nightly" in listed, secret in listed) == (True, False)


def test_the_last_admin_is_told_what_to_do_first(console, admin):
    page = console.post(f"/settings/members/{admin.memberships.get().pk}", {"role": "viewer"})
    assert "Make someone else an admin first" in page.text


def test_a_new_project_opens_and_takes_colleagues(console, editor, project):
    console.post("/settings/project/new", {"name": "Next", "organization": project.organization_id})
    console.post("/settings/members/add", {"user": editor.pk, "role": "reviewer"})
    assert editor.project_roles.by_project[Project.objects.get(name="Next").pk] == "reviewer"


def test_the_sharing_page_saves_mode_grants_and_run_visibility(console, admin, viewer, project):
    console.post("/settings/teams/new", {"name": "Support", "members": [viewer.pk]})
    team, agent = Team.objects.get(), AgentFactory(project=project, created_by=admin)
    form = {"rights_mode": "teams", f"teams-{team.pk}": "read", "run_visibility": "owner_only"}
    assert console.post(f"/agents/{agent.pk}/sharing", form).url == agent.get_absolute_url()
    saved = Agent.objects.visible_to(viewer).get()
    assert (saved.rights_mode, saved.run_visibility) == ("teams", "owner_only")
    assert grants_of(saved) == Grants(teams={team.pk: "read"})
    assert '<option value="read" selected>' in console.get(f"/agents/{agent.pk}/sharing").text


def test_the_audit_log_filters_and_keeps_names_as_text(console, admin, project, machine):
    teams.create_team(actor=admin, project=project, name="<b>Support</b>")
    page = console.get("/settings/audit", {"action": "team.created", "by": admin.username})
    assert [event.action for event in page.context["page"]] == ["team.created"]
    assert "&lt;b&gt;Support" in page.text
    assert "Nothing matches" in console.get("/settings/audit", {"q": "absent", "by": "\0"}).text


def test_more_rows_cost_no_more_queries(console, admin, project, issuer):
    api, agent = Api(admin, project), AgentFactory(project=project, created_by=admin)
    pages = ["members", "teams", "tokens", "machines", "audit", "teams/new", "tokens/new"]
    routes = ["member", "team", "token", "invitation", "oidc-client", "audit-event"]
    by = {"actor": admin, "project": project}

    def add(name):
        person = members.enrol(admin, project, members.create_user(name), "viewer").user
        machine = machines.create_machine_account(**by, name=f"{name}-ci", role="viewer").user
        machines.map_client(**by, user=machine, issuer=issuer.url, client_id=name)
        teams.create_team(**by, name=name, members=[person])
        tokens.create_token(**by, name=name, user=machine)
        invitations.invite(**by, role="viewer")

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for path in [*(f"/settings/{page}" for page in pages), f"/agents/{agent.pk}/sharing"]:
                assert console.get(path).status_code == 200
            assert all(api.list(route) for route in routes)
        return len(captured)

    add("first")
    api.list("role")  # A token's first use is written down.
    few = queries()
    for number in range(99):
        add(f"more-{number}")
    assert queries() == few

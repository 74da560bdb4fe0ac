import pytest
from django.utils import timezone

from evalplatform.accounts.models import AuditEvent, Invitation, Team
from evalplatform.accounts.services import invitations, members, teams
from evalplatform.accounts.services.bearer import InvalidToken, authenticate
from evalplatform.accounts.services.passwords import create_reset_link
from evalplatform.accounts.services.projects import create_project, rename_project
from evalplatform.accounts.services.sharing import Grants, grants_of, share
from evalplatform.accounts.services.tokens import create_token
from evalplatform_sdk.lib.errors import Conflict, Forbidden, Invalid, NotFound
from tests.support.factories import AgentFactory


def set_role(actor, user, role):
    members.change_role(actor=actor, membership=user.memberships.get(), role=role)


def invite(admin, project, role="viewer"):
    return invitations.invite(actor=admin, project=project, role=role)[1].removeprefix("/join/")


def test_the_last_admin_can_neither_step_down_nor_be_removed(admin, editor, viewer, machine):
    set_role(admin, machine, "admin")
    set_role(admin, viewer, "admin")
    viewer.is_active = False
    viewer.save()
    with pytest.raises(Conflict, match="last admin"):
        set_role(admin, admin, "editor")
    with pytest.raises(Conflict, match="last admin"):
        members.remove_member(actor=machine, membership=admin.memberships.get())
    set_role(admin, editor, "admin")
    set_role(admin, admin, "viewer")
    assert admin.memberships.get().role == "viewer"


def test_a_role_read_before_a_promotion_does_not_lose_the_last_admin(admin, editor):
    stale = editor.memberships.get()
    set_role(admin, editor, "admin")
    set_role(admin, admin, "viewer")
    with pytest.raises(Conflict):
        members.remove_member(actor=editor, membership=stale)


def test_only_admins_change_roles_and_each_change_is_logged(admin, editor):
    with pytest.raises(Forbidden):
        set_role(editor, editor, "admin")
    with pytest.raises(Invalid):
        set_role(admin, editor, "boss")
    set_role(admin, editor, "viewer")
    event = AuditEvent.objects.get(action="member.role_changed")
    assert (event.created_by, event.detail) == (admin, {"role": "viewer", "before": "editor"})


def test_a_member_who_is_removed_and_rejoins_starts_afresh(admin, editor, project):
    agent = AgentFactory(project=project, created_by=admin)
    share(actor=admin, record=agent, rights_mode="users", grants=Grants(users={editor.pk: "read"}))
    teams.create_team(actor=admin, project=project, name="Support", members=[editor])
    _, token = create_token(actor=editor, project=project, name="Laptop")
    members.remove_member(actor=admin, membership=editor.memberships.get())
    invitations.accept_invitation(actor=editor, secret=invite(admin, project))
    assert (grants_of(agent), editor.teams.count()) == (Grants(), 0)
    with pytest.raises(InvalidToken, match="revoked"):
        authenticate(token)


def test_an_admin_adds_colleagues_but_no_strangers(admin, editor, stranger, machine, project):
    other = create_project(actor=admin, organization=project.organization, name="Other")
    members.add_member(actor=admin, project=other, user=editor, role="viewer")
    assert editor.project_roles.by_project[other.pk] == "viewer"
    for user in (stranger, machine):
        with pytest.raises(NotFound):
            members.add_member(actor=admin, project=other, user=user, role="viewer")


def test_an_invitation_works_once_and_a_member_does_not_use_it_up(admin, editor, stranger, project):
    secret = invite(admin, project, "reviewer")
    with pytest.raises(Conflict):
        invitations.accept_invitation(actor=editor, secret=secret)
    assert invitations.accept_invitation(actor=stranger, secret=secret).role == "reviewer"
    with pytest.raises(NotFound):
        invitations.find_invitation(secret)


@pytest.mark.parametrize("how", ["expired", "withdrawn", "inviter demoted", "inviter deactivated"])
def test_an_invitation_ends(admin, editor, project, how):
    secret = invite(admin, project, "admin")
    if how == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    elif how == "withdrawn":
        invitations.withdraw_invitation(actor=admin, invitation=Invitation.objects.get())
    elif how == "inviter demoted":
        set_role(admin, editor, "admin")
        set_role(editor, admin, "viewer")
    else:
        admin.is_active = False
        admin.save()
    with pytest.raises(NotFound):
        invitations.find_invitation(secret)


def test_a_team_has_its_own_name_and_only_the_projects_members(admin, stranger, project):
    teams.create_team(actor=admin, project=project, name="Support")
    for fields in ({"name": " Support "}, {"name": ""}, {"name": "Sales", "members": [stranger]}):
        with pytest.raises(Invalid):
            teams.create_team(actor=admin, project=project, **fields)
    assert Team.objects.count() == 1


def test_deleting_a_team_takes_its_grants_along(admin, project):
    team = teams.create_team(actor=admin, project=project, name="Support")
    agent = AgentFactory(project=project, created_by=admin)
    share(actor=admin, record=agent, rights_mode="teams", grants=Grants(teams={team.pk: "write"}))
    teams.delete_team(actor=admin, team=team)
    assert not agent.group_grants.exists()


def test_an_admin_creates_a_project_whose_name_is_free(admin, editor, project):
    with pytest.raises(Forbidden):
        create_project(actor=editor, organization=project.organization, name="Other")
    other = create_project(actor=admin, organization=project.organization, name="Other")
    assert (admin.project_roles.by_project[other.pk], other.roles.count()) == ("admin", 4)
    with pytest.raises(Invalid, match="already has"):
        rename_project(actor=admin, project=other, name=project.name)


def test_an_admin_gets_no_reset_link_for_an_account_that_opens_more(
    admin, editor, viewer, stranger, project
):
    assert create_reset_link(actor=admin, membership=viewer.memberships.get())
    outsider = invitations.accept_invitation(actor=stranger, secret=invite(admin, project))
    editor.is_superuser = True
    editor.save()
    for membership in (outsider, editor.memberships.get()):
        with pytest.raises(Forbidden):
            create_reset_link(actor=admin, membership=membership)

from django.contrib.auth.views import LogoutView
from django.urls import path

from evalplatform.accounts.pages import (
    account,
    audit,
    join,
    machines,
    members,
    password_reset,
    project,
    sign_in,
    single_sign_on,
    teams,
    tokens,
)
from evalplatform.accounts.rest.audit import AuditEventViewSet
from evalplatform.accounts.rest.machines import MachineAccountViewSet, OidcClientViewSet
from evalplatform.accounts.rest.members import InvitationViewSet, MemberViewSet, RoleViewSet
from evalplatform.accounts.rest.teams import TeamViewSet
from evalplatform.accounts.rest.tenancy import (
    IdentityViewSet,
    OrgViewSet,
    ProjectDetailViewSet,
    ProjectListViewSet,
)
from evalplatform.accounts.rest.tokens import TokenViewSet
from evalplatform.api.routing import PROJECT, routes

urlpatterns = [
    path("join/<slug:secret>", join.join, name="join"),
    path("oidc/callback", single_sign_on.callback, name="oidc-callback"),
    path("oidc/start", single_sign_on.start, name="oidc-start"),
    path("reset-password", password_reset.forgot_password, name="forgot-password"),
    path(
        "reset-password/<uuid:user_uuid>/<slug:secret>",
        password_reset.reset_password,
        name="reset-password",
    ),
    path("settings", project.settings_home, name="settings"),
    path("settings/account", account.account, name="account"),
    path("settings/account/identities/<uuid:pk>/unlink", account.unlink, name="identity-unlink"),
    path("settings/account/password", account.change_password, name="change-password"),
    path("settings/audit", audit.audit_log, name="audit-log"),
    path("settings/invitations/<uuid:pk>/withdraw", members.withdraw, name="invitation-withdraw"),
    path("settings/machines", machines.machine_list, name="machines"),
    path("settings/machines/clients/new", machines.map_client, name="client-map"),
    path("settings/machines/clients/<uuid:pk>/unmap", machines.unmap_client, name="client-unmap"),
    path("settings/machines/new", machines.new_machine, name="machine-new"),
    path("settings/members", members.member_list, name="members"),
    path("settings/members/add", members.add_colleague, name="member-add"),
    path("settings/members/invite", members.invite, name="invite"),
    path("settings/members/<uuid:pk>", members.member, name="member"),
    path("settings/members/<uuid:pk>/remove", members.remove, name="member-remove"),
    path("settings/members/<uuid:pk>/reset-link", members.reset_link, name="member-reset-link"),
    path("settings/project", project.project_settings, name="project"),
    path("settings/project/new", project.new_project, name="project-new"),
    path("settings/teams", teams.team_list, name="teams"),
    path("settings/teams/new", teams.new_team, name="team-new"),
    path("settings/teams/<uuid:pk>", teams.edit_team, name="team"),
    path("settings/teams/<uuid:pk>/delete", teams.delete_team, name="team-delete"),
    path("settings/tokens", tokens.token_list, name="tokens"),
    path("settings/tokens/new", tokens.new_token, name="token-new"),
    path("settings/tokens/<uuid:pk>/revoke", tokens.revoke, name="token-revoke"),
    path("sign-in", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/<slug:secret>", sign_in.follow_link, name="sign-in-link"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
]

api_urlpatterns = [
    *routes(f"{PROJECT}/audit-event", AuditEventViewSet, "audit-event"),
    *routes(f"{PROJECT}/machine-account", MachineAccountViewSet, "machine-account"),
    *routes(f"{PROJECT}/oidc-client", OidcClientViewSet, "oidc-client"),
    *routes(f"{PROJECT}/member", MemberViewSet, "member"),
    *routes(f"{PROJECT}/role", RoleViewSet, "role"),
    *routes(f"{PROJECT}/invitation", InvitationViewSet, "invitation"),
    *routes(f"{PROJECT}/team", TeamViewSet, "team"),
    *routes("whoami", IdentityViewSet, "identity", single=True),
    *routes("org", OrgViewSet, "org"),
    *routes("org/<org_id>/project", ProjectListViewSet, "project"),
    *routes("org/<org_id>/project", ProjectDetailViewSet, "project"),
    *routes(f"{PROJECT}/token", TokenViewSet, "token"),
]

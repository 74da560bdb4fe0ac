"""People, and their places in projects."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest

from evalplatform.accounts.models import Membership, Role, Team, User
from evalplatform.accounts.services import installation, members, teams
from evalplatform.admin.actions import Action, delete
from evalplatform.admin.editing import EditableAdmin
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import site
from evalplatform_sdk.lib.errors import Invalid


@admin.register(User, site=site)
class UserAdmin(EditableAdmin):
    owner_only = True
    list_display = ["username", "email", "is_active", "is_staff", "is_machine", "last_login"]
    details = ["first_name", "last_name", "is_superuser", "date_joined", "uuid"]
    list_filter = ["is_active", "is_staff", "is_machine"]
    search_fields = ["username", "email", "first_name", "last_name"]
    ordering = ["username"]
    fields = installation.ACCOUNT_FIELDS
    update_service = installation.update_account, "user"
    actions = [
        Action(
            "deactivate",
            "Deactivate",
            installation.deactivate,
            "user",
            "Deactivated",
            warning="Their sessions and tokens stop working at once. What they made stays.",
            applies=lambda user: user.is_active and not user.is_superuser,
        ),
        Action(
            "reactivate",
            "Reactivate",
            installation.reactivate,
            "user",
            "Reactivated",
            applies=lambda user: not user.is_active,
        ),
    ]

    def visible(self, actor: User) -> QuerySet[User]:
        """Others cannot open these pages, but their filters and pickers name fellow members."""
        if actor.is_superuser:
            return User.objects.all()
        fellows = Membership.objects.visible_to(actor).values("user")
        return User.objects.filter(Q(pk__in=fellows) | Q(pk=actor.pk))

    def editable(self, actor: User) -> QuerySet[User]:
        return User.objects.all() if actor.is_superuser else User.objects.none()


@admin.register(Membership, site=site)
class MembershipAdmin(EditableAdmin):
    list_display = ["user", "role", "project", "created_at"]
    list_filter = ["project", "role"]
    search_fields = ["user__username", "user__email", "user__first_name", "user__last_name"]
    list_select_related = ["user"]
    fields = ["role"]
    add_fields = ["project", "user", "role"]
    update_service = members.change_role, "membership"
    actions = [
        Action(
            "remove",
            "Remove from the project",
            members.remove_member,
            "membership",
            "Removed",
            warning="Their tokens, teams and grants in the project go too. What they made stays.",
            destructive=True,
        )
    ]

    def create(self, actor: User, values: dict[str, Any]) -> Membership:
        user, project = values["user"], values["project"]
        if not members.colleagues(actor, project).contains(user):
            raise Invalid(
                f"{user} is a member already, or is in no other project of the organization. "
                "Newcomers join by an invitation, made in the console.",
                field="user",
            )
        return members.add_member(actor=actor, **values)


@admin.register(Role, site=site)
class RoleAdmin(RecordAdmin):
    list_display = ["name", "project"]
    list_filter = ["project", "name"]
    search_fields = ["name", "project__name"]


@admin.register(Team, site=site)
class TeamAdmin(EditableAdmin):
    list_display = ["name", "description", "size", "project"]
    list_filter = ["project"]
    search_fields = ["name", "description"]
    ordering = ["name"]
    fields = ["name", "description", "members"]
    add_fields = ["project", "name", "description"]
    create_service = teams.create_team
    update_service = teams.update_team, "team"
    actions = [delete(teams.delete_team, "team", "Its members lose what was shared with it.")]

    def visible(self, actor: User) -> QuerySet[Team]:
        return Team.objects.visible_to(actor).annotate(member_count=Count("members"))

    @admin.display(ordering="member_count")
    def size(self, team: Any) -> int:
        return team.member_count

    def choices(self, request: HttpRequest, name: str, model: Any, record: Any) -> Any:
        if name == "members":
            return members.users_in(record.project).order_by("username")
        return super().choices(request, name, model, record)

"""The sharing page, which agents and eval runs each mount under their own address."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import prefetch_related_objects
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from evalplatform.accounts.models import RightsMode, RoleName, Shared, User
from evalplatform.accounts.services.access import require_manager
from evalplatform.accounts.services.sharing import GRANT_RELATIONS, Grants, grants_of, share
from evalplatform.web import EditForm, PageRequest, posted, service_errors

RIGHTS = [("", "No access"), ("read", "Can read"), ("write", "Can read and change")]
CANNOT_WRITE = (RoleName.VIEWER, RoleName.REVIEWER)


class SharingForm(EditForm):
    """A subclass's own fields are drawn below the grants, and saved in its own `save`."""

    rights_mode = forms.ChoiceField(
        label="Who has access",
        choices=RightsMode.choices,
        widget=forms.RadioSelect,
        help_text="Its creator and the project's admins always do. Changing takes the editor role.",
    )

    def __init__(self, record: Shared, data: QueryDict | None = None) -> None:
        initial = {name: getattr(record, name) for name in self.base_fields}
        super().__init__(data, initial=initial)
        self.record = record
        self.holders = _holders(record)
        prefetch_related_objects([record], *GRANT_RELATIONS)
        granted = grants_of(record)
        for kind, holders in self.holders.items():
            for pk, (label, role) in holders.items():
                self.fields[f"{kind}-{pk}"] = forms.ChoiceField(
                    label=label,
                    choices=RIGHTS,
                    required=False,
                    initial=getattr(granted, kind).get(pk, ""),
                    help_text=f"As a {role}, can only read" if role in CANNOT_WRITE else "",
                )

    def grant_groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(kind, [self[f"{kind}-{pk}"] for pk in pks]) for kind, pks in self.holders.items()]

    def further_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.base_fields if name != "rights_mode"]

    def save(self, actor: User) -> None:
        given = self.cleaned_data
        rights = {
            kind: {pk: given[f"{kind}-{pk}"] for pk in pks if given[f"{kind}-{pk}"]}
            for kind, pks in self.holders.items()
        }
        grants = Grants.parse(rights)
        share(actor=actor, record=self.record, rights_mode=given["rights_mode"], grants=grants)


def sharing_page(
    request: PageRequest, record: Shared, shape: type[SharingForm] = SharingForm
) -> HttpResponse:
    require_manager(request.user, record)
    form = shape(record, posted(request))
    if form.is_valid():
        with service_errors(form), transaction.atomic():
            form.save(request.user)
            messages.success(request, "Sharing is saved.")
            return redirect(record)  # type: ignore[call-overload]
    return render(request, "accounts/sharing.html", {"form": form, "record": record})


def _holders(record: Shared) -> dict[str, dict[Any, tuple[str, str]]]:
    """Whom a grant can name, each with a label and a role."""
    project = record.project
    members = project.memberships.select_related("user").order_by("user__username")
    roles = sorted(project.roles.all(), key=lambda role: RoleName.values.index(role.name))
    return {
        "users": {
            m.user_id: (str(m.user), m.role) for m in members if m.user_id != record.created_by_id
        },
        "roles": {
            role.pk: (f"{role.name.title()}s", role.name)
            for role in roles
            if role.name != RoleName.ADMIN
        },
        "teams": {team.pk: (team.name, "") for team in project.teams.order_by("name")},
    }

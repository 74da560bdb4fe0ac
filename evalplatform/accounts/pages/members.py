from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.accounts.models import Invitation, Membership, RoleName, User
from evalplatform.accounts.pages.fields import RoleField, offer, show_form, show_once
from evalplatform.accounts.services import invitations, members
from evalplatform.accounts.services.passwords import create_reset_link
from evalplatform.web import (
    EditForm,
    PageRequest,
    open_record,
    page,
    paginate,
    posted,
    service_errors,
)
from evalplatform_sdk.lib.storable import storable_text


class RoleForm(EditForm):
    role = RoleField()


class InvitationForm(RoleForm):
    note = forms.CharField(
        label="Whom it is for",
        max_length=255,
        required=False,
        help_text="A note for the project's admins. The link works for whoever opens it first.",
    )


class ColleagueForm(forms.Form):
    user = forms.ModelChoiceField(User.objects.none(), label="Person", empty_label=None)
    role = RoleField()


@page()
def member_list(request: PageRequest) -> HttpResponse:
    people = Membership.objects.visible_to(request.user).filter(
        project=request.project, user__is_machine=False
    )
    if text := storable_text(request.GET.get("q", "").strip()):
        fields = ("username", "first_name", "last_name", "email")
        people = people.filter(
            Q(*[(f"user__{f}__icontains", text) for f in fields], _connector="OR")
        )
    invited = Invitation.objects.visible_to(request.user).filter(project=request.project).open()
    context = {
        "page": paginate(request, people.select_related("user").order_by("user__username")),
        "invitations": invited.select_related("created_by").order_by("-created_at"),
        "has_colleagues": members.colleagues(request.user, request.project).exists(),
    }
    return render(request, "accounts/members.html", context)


@page(role=RoleName.ADMIN)
def invite(request: PageRequest) -> HttpResponse:
    form = InvitationForm(posted(request))
    if form.is_valid():
        invitation, link = invitations.invite(
            actor=request.user, project=request.project, **form.cleaned_data
        )
        url = settings.BASE_URL + link
        return show_once(request, "accounts/new_invitation.html", invitation=invitation, url=url)
    return show_form(
        request, form, f"Invite someone to {request.project}", "Create link", back="members"
    )


@require_POST
@page()
def withdraw(request: PageRequest, pk: UUID) -> HttpResponse:
    invitation = open_record(request, Invitation, pk)
    invitations.withdraw_invitation(actor=request.user, invitation=invitation)
    messages.success(request, "The invitation's link no longer works.")
    return redirect("members")


@page(role=RoleName.ADMIN)
def add_colleague(request: PageRequest) -> HttpResponse:
    form = ColleagueForm(posted(request))
    offer(form, "user", members.colleagues(request.user, request.project))
    if form.is_valid():
        with service_errors(form):
            added = members.add_member(
                actor=request.user, project=request.project, **form.cleaned_data
            )
            messages.success(request, f"{added.user} is now {added.role}.")
            return redirect("members")
    return show_form(request, form, "Add someone from another project", "Add", back="members")


@page()
def member(request: PageRequest, pk: UUID) -> HttpResponse:
    membership = open_record(request, Membership, pk, to_change=True)
    form = RoleForm(posted(request), initial={"role": membership.role})
    if form.is_valid():
        with service_errors(form):
            members.change_role(actor=request.user, membership=membership, **form.cleaned_data)
            messages.success(request, f"{membership.user} is now {membership.role}.")
            return _back_to_list(membership)
    return render(request, "accounts/member.html", {"form": form, "membership": membership})


@require_POST
@page()
def remove(request: PageRequest, pk: UUID) -> HttpResponse:
    membership = open_record(request, Membership, pk, to_change=True)
    members.remove_member(actor=request.user, membership=membership)
    messages.success(request, f"{membership.user} is no longer in {membership.project}.")
    return _back_to_list(membership)


@require_POST
@page()
def reset_link(request: PageRequest, pk: UUID) -> HttpResponse:
    membership = open_record(request, Membership, pk, to_change=True)
    url = settings.BASE_URL + create_reset_link(actor=request.user, membership=membership)
    return show_once(request, "accounts/new_reset_link.html", person=membership.user, url=url)


def _back_to_list(membership: Membership) -> HttpResponse:
    return redirect("machines" if membership.user.is_machine else "members")

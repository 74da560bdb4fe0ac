from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.accounts.models import RoleName, Team, User
from evalplatform.accounts.pages.fields import offer, show_form
from evalplatform.accounts.services import teams
from evalplatform.accounts.services.members import users_in
from evalplatform.web import (
    EditForm,
    PageRequest,
    open_record,
    page,
    paginate,
    posted,
    service_errors,
)


class TeamForm(EditForm):
    name = forms.CharField(max_length=255)
    description = forms.CharField(required=False)
    members = forms.ModelMultipleChoiceField(
        User.objects.none(), required=False, widget=forms.CheckboxSelectMultiple
    )


@page()
def team_list(request: PageRequest) -> HttpResponse:
    listed = Team.objects.visible_to(request.user).filter(project=request.project)
    rows = paginate(request, listed.prefetch_related("members").order_by("name"))
    return render(request, "accounts/teams.html", {"page": rows})


@page(role=RoleName.ADMIN)
def new_team(request: PageRequest) -> HttpResponse:
    form = _form(request)
    if form.is_valid():
        with service_errors(form):
            teams.create_team(actor=request.user, project=request.project, **form.cleaned_data)
            return redirect("teams")
    return show_form(request, form, "New team", "Create team", back="teams")


@page()
def edit_team(request: PageRequest, pk: UUID) -> HttpResponse:
    team = open_record(request, Team, pk, to_change=True)
    form = _form(request, name=team.name, description=team.description, members=team.members.all())
    title = f"Team {team}"
    if form.is_valid():
        with service_errors(form):
            teams.update_team(actor=request.user, team=team, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("teams")
    return show_form(request, form, title, "Save", back="teams")


@require_POST
@page()
def delete_team(request: PageRequest, pk: UUID) -> HttpResponse:
    team = open_record(request, Team, pk)
    teams.delete_team(actor=request.user, team=team)
    messages.success(request, f"The team {team} is deleted.")
    return redirect("teams")


def _form(request: PageRequest, **initial: object) -> TeamForm:
    return offer(TeamForm(posted(request), initial=initial), "members", users_in(request.project))

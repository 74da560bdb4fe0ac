from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evalplatform.accounts.models import Organization, RoleName
from evalplatform.accounts.pages.fields import offer, show_form
from evalplatform.accounts.services import projects
from evalplatform.accounts.services.access import expect_unchanged, require_role
from evalplatform.web import EditForm, PageRequest, page, posted, service_errors
from evalplatform.web.pages import PROJECT_KEY


class NameForm(EditForm):
    name = forms.CharField(max_length=255)


class NewProjectForm(NameForm):
    organization = forms.ModelChoiceField(Organization.objects.none(), empty_label=None)


@page()
def settings_home(request: PageRequest) -> HttpResponse:
    return redirect("project")


@page()
def project_settings(request: PageRequest) -> HttpResponse:
    project = request.project
    form = NameForm(posted(request), initial={"name": project.name})
    if form.is_bound:
        require_role(request.user, project, RoleName.ADMIN)
        expect_unchanged(project)
    if form.is_valid():
        with service_errors(form):
            projects.rename_project(actor=request.user, project=project, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("project")
    api = request.build_absolute_uri(
        reverse("api:project-detail", args=[project.organization_id, project.pk])
    )
    return render(request, "accounts/project.html", {"form": form, "api": api})


@page(role=RoleName.ADMIN)
def new_project(request: PageRequest) -> HttpResponse:
    form = NewProjectForm(posted(request), initial={"organization": request.project.organization})
    offer(form, "organization", projects.organizations_open_to(request.user))
    if form.is_valid():
        with service_errors(form):
            project = projects.create_project(actor=request.user, **form.cleaned_data)
            request.session[PROJECT_KEY] = str(project.pk)
            messages.success(request, f"You are now in {project}, as its admin.")
            return redirect("home")
    return show_form(request, form, "New project", "Create project", back="project")

"""Where an admin chooses the project's embedding model."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.accounts.models import RoleName
from evalplatform.web import EditForm, PageRequest, page, posted, service_errors
from evalplatform.web.fields import SecretField
from evals.cases.services.search.sources import embedding_status, remove_endpoint, set_endpoint


class EndpointForm(EditForm):
    base_url = forms.CharField(
        label="Base URL",
        help_text="Of an OpenAI-compatible server, as in https://api.openai.com/v1.",
    )
    name = forms.CharField(label="Model", help_text="As in text-embedding-3-small.")
    api_key = SecretField(
        label="API key",
        required=False,
        help_text="Leave it empty to keep the stored one.",
    )


@page(role=RoleName.ADMIN, evals=True)
def search_settings(request: PageRequest) -> HttpResponse:
    status = embedding_status(actor=request.user, project=request.project)
    stored = {"base_url": status.base_url, "name": status.name} if status.base_url else {}
    form = EndpointForm(posted(request), initial=stored)
    if form.is_valid():
        with service_errors(form):
            set_endpoint(actor=request.user, project=request.project, **form.cleaned_data)
            messages.success(request, "Saved. Cases and eval runs are embedded in the background.")
            return redirect("search-settings")
    return render(request, "cases/search/settings.html", {"form": form, "status": status})


@require_POST
@page(role=RoleName.ADMIN, evals=True)
def remove(request: PageRequest) -> HttpResponse:
    remove_endpoint(actor=request.user, project=request.project)
    messages.success(request, "The endpoint, its key and its vectors are removed.")
    return redirect("search-settings")

from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.accounts.models import Membership, OidcClient, RoleName, User
from evalplatform.accounts.pages.fields import RoleField, offer, show_form
from evalplatform.accounts.services import machines
from evalplatform.accounts.services.members import users_in
from evalplatform.web import PageRequest, open_record, page, posted, service_errors


class MachineForm(forms.Form):
    name = forms.CharField(max_length=150, help_text="A username, such as release-pipeline.")
    role = RoleField(RoleName.EDITOR)


class ClientForm(forms.Form):
    issuer = forms.ChoiceField(choices=lambda: [(url, url) for url in settings.OIDC_ISSUERS])
    client_id = forms.CharField(max_length=255, help_text="As it is registered at the issuer.")
    user = forms.ModelChoiceField(User.objects.none(), label="Acts as", empty_label=None)


@page(role=RoleName.ADMIN)
def machine_list(request: PageRequest) -> HttpResponse:
    accounts = Membership.objects.visible_to(request.user).filter(
        project=request.project, user__is_machine=True
    )
    clients = OidcClient.objects.visible_to(request.user).filter(project=request.project)
    context = {
        "accounts": accounts.select_related("user").order_by("user__username"),
        "clients": clients.select_related("user").order_by("client_id"),
        "has_issuers": bool(settings.OIDC_ISSUERS),
    }
    return render(request, "accounts/machines.html", context)


@page(role=RoleName.ADMIN)
def new_machine(request: PageRequest) -> HttpResponse:
    form = MachineForm(posted(request))
    if form.is_valid():
        with service_errors(form, {"username": "name"}):
            made = machines.create_machine_account(
                actor=request.user, project=request.project, **form.cleaned_data
            )
            messages.success(request, f"Now give {made.user} a token or a client id.")
            return redirect("machines")
    return show_form(request, form, "New machine account", "Create account", back="machines")


@page(role=RoleName.ADMIN)
def map_client(request: PageRequest) -> HttpResponse:
    accounts = users_in(request.project).filter(is_machine=True)
    form = offer(ClientForm(posted(request)), "user", accounts)
    if form.is_valid():
        with service_errors(form):
            machines.map_client(actor=request.user, project=request.project, **form.cleaned_data)
            return redirect("machines")
    return show_form(request, form, "Map a client id", "Map it", back="machines")


@require_POST
@page()
def unmap_client(request: PageRequest, pk: UUID) -> HttpResponse:
    client = open_record(request, OidcClient, pk)
    machines.unmap_client(actor=request.user, client=client)
    messages.success(request, f"Tokens of the client {client} are now refused.")
    return redirect("machines")

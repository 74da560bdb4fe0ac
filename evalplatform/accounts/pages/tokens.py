from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import F, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalplatform.accounts.models import ApiToken, RoleName, User
from evalplatform.accounts.pages.fields import offer, show_form, show_once
from evalplatform.accounts.services import tokens
from evalplatform.accounts.services.members import users_in
from evalplatform.web import PageRequest, open_record, page, paginate, posted, service_errors


class TokenForm(forms.Form):
    name = forms.CharField(max_length=255, help_text="Where it will be used, such as Nightly CI.")
    user = forms.ModelChoiceField(User.objects.none(), label="Acts as", empty_label=None)
    expires_in_days = forms.TypedChoiceField(
        label="Expires",
        choices=[*((days, f"In {days} days") for days in (7, 30, 90, 365)), ("", "Never")],
        initial=tokens.DEFAULT_DAYS,
        coerce=int,
        empty_value=None,
        required=False,
    )


@page()
def token_list(request: PageRequest) -> HttpResponse:
    listed = ApiToken.objects.visible_to(request.user).filter(project=request.project)
    ordered = listed.order_by(F("revoked_at").desc(nulls_first=True), "-created_at")
    rows = paginate(request, ordered.select_related("user"))
    return render(request, "accounts/tokens.html", {"page": rows})


@page()
def new_token(request: PageRequest) -> HttpResponse:
    form = TokenForm(posted(request), initial={"user": request.GET.get("for", request.user.pk)})
    if request.user.project_roles.has(RoleName.ADMIN, request.project.pk):
        machines = users_in(request.project).filter(is_machine=True)
        offer(form, "user", User.objects.filter(Q(pk=request.user.pk) | Q(pk__in=machines)))
    else:
        del form.fields["user"]
    if form.is_valid():
        with service_errors(form):
            token, secret = tokens.create_token(
                actor=request.user, project=request.project, **form.cleaned_data
            )
            whoami = request.build_absolute_uri(reverse("api:identity"))
            example = f'curl -H "Authorization: Bearer $EVALPLATFORM_TOKEN" {whoami}'
            return show_once(
                request, "accounts/new_token.html", token=token, secret=secret, example=example
            )
    return show_form(request, form, "New API token", "Create token", back="tokens")


@require_POST
@page()
def revoke(request: PageRequest, pk: UUID) -> HttpResponse:
    token = open_record(request, ApiToken, pk)
    tokens.revoke_token(actor=request.user, token=token)
    messages.success(request, f"The token {token} no longer works.")
    return redirect("tokens")

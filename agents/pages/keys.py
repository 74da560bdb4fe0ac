"""Replaces the stored key of a revision's service, or of one of its tools."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from agents.pages.editing import open_revision
from agents.services import keys
from evalplatform.accounts.services.access import require_editable
from evalplatform.web import PageRequest, page, posted
from evalplatform.web.fields import HeadersField
from evalplatform.web.rows import row_errors


class KeyForm(forms.Form):
    headers = HeadersField(help_text="Enter all of them. They take the place of all stored ones.")
    url = forms.CharField(
        label="The address, if it holds a key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="The same address as before, with the new key in it.",
    )


@page()
def replace_key(request: PageRequest, pk: UUID) -> HttpResponse:
    revision, tool = open_revision(request, pk), request.GET.get("tool", "")
    require_editable(request.user, revision.agent)
    key = keys.key_of(revision, tool)
    form = KeyForm(posted(request))
    if form.is_valid():
        with row_errors(form):
            keys.replace_key(actor=request.user, revision=revision, tool=tool, **form.cleaned_data)
            messages.success(request, "The key is replaced.")
            return redirect(revision)
    reached = keys.revisions_with(revision.agent, key)
    context = {"revision": revision, "tool": tool, "url": key.url, "reached": reached, "form": form}
    return render(request, "agents/replace_key.html", context)

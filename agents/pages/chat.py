"""A chat, to try a revision by hand."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode

from agents.models import Transcript
from agents.pages.editing import open_revision
from agents.services.conversations import talk, turns_of
from evalplatform.accounts.services.access import require_editable
from evalplatform.web import LongTextField, PageRequest, page, posted, service_errors
from evalplatform_sdk.lib.errors import NotFound


class MessageForm(forms.Form):
    message = LongTextField(widget=forms.Textarea({"rows": 3, "autofocus": True}))


@page()
def chat(request: PageRequest, pk: UUID) -> HttpResponse:
    revision = open_revision(request, pk)
    actor, agent, session_id = request.user, revision.agent, request.GET.get("session", "")
    require_editable(actor, agent)
    last = turns_of(actor=actor, agent=agent, session_id=session_id).last()
    if session_id and last is None:
        raise NotFound("There is no such conversation.")
    form = MessageForm(posted(request))
    if form.is_valid():
        with service_errors(form):
            turn = talk(
                actor=actor,
                agent=agent,
                revision=revision,
                session_id=session_id,
                trigger=Transcript.Trigger.MANUAL,
                **form.cleaned_data,
            )
            query = urlencode({"session": turn.transcript.session_id})
            return redirect(f"{request.path}?{query}#end")
    return render(request, "agents/chat.html", {"revision": revision, "last": last, "form": form})

"""Where an admin learns how to send traces, and chooses what is masked and kept."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from agents.models import Transcript
from evalplatform.accounts.models import RoleName
from evalplatform.web import EditForm, PageRequest, page, posted, service_errors
from evalplatform.web.forms import LongTextField
from evals.models.traces import MAX_RETENTION_DAYS
from evals.production.services.policy import check_masks, policy_of, set_policy
from evals.production.services.retention import expired
from evals.production.traces.masking import Masker


class PolicyForm(EditForm):
    mask = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices={"email": "E-mail addresses", "phone": "Phone numbers", "card": "Card numbers"},
    )
    mask_patterns = LongTextField(
        label="Further patterns",
        required=False,
        code=True,
        rows=3,
        help_text=r"A regular expression on each line, such as CUST-\d{6}.",
    )
    sample = LongTextField(
        label="Text to try them on", required=False, rows=2, help_text="It is not stored."
    )
    retention_days = forms.IntegerField(
        label="Days to keep transcripts",
        required=False,
        min_value=1,
        max_value=MAX_RETENTION_DAYS,
        help_text="Empty keeps them for ever. Cases and executions keep their own copies.",
    )

    def clean_mask_patterns(self) -> list[str]:
        return [line for line in self.cleaned_data["mask_patterns"].split("\n") if line.strip()]


@page(role=RoleName.ADMIN)
def trace_settings(request: PageRequest) -> HttpResponse:
    actor, project = request.user, request.project
    policy = policy_of(actor=actor, project=project)
    stored = {
        "mask": policy.mask,
        "mask_patterns": "\n".join(policy.mask_patterns),
        "retention_days": policy.retention_days,
    }
    form = PolicyForm(posted(request), initial=stored)
    traces = Transcript.objects.visible_to(actor).filter(
        project=project, trigger=Transcript.Trigger.TRACE
    )
    context = {
        "form": form,
        "endpoint": request.build_absolute_uri(reverse("otlp-traces")),
        "latest": traces.order_by("-created_at").values_list("created_at", flat=True).first(),
    }
    if form.is_valid():
        chosen = dict(form.cleaned_data)
        sample, days = chosen.pop("sample"), chosen["retention_days"]
        with service_errors(form):
            check_masks(chosen["mask"], chosen["mask_patterns"])
            if "try" in request.POST:
                context["tried"] = Masker(chosen["mask"], chosen["mask_patterns"]).text(sample)
            elif doomed := _unconfirmed_loss(request, days, policy.retention_days):
                context["doomed"] = f"{doomed:,} transcript{pluralize(doomed)}"
            else:
                set_policy(actor=actor, project=project, **chosen)
                messages.success(request, "Saved. Masking applies to what arrives from now on.")
                return redirect("trace-settings")
    return render(request, "production/settings.html", context)


def _unconfirmed_loss(request: PageRequest, days: int | None, stored: int | None) -> int:
    if days is None or days == stored or request.POST.get("confirmed") == str(days):
        return 0
    return expired(request.project, days).count()

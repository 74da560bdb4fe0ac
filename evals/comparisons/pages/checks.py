"""Starts a check, shows it, and acts on it."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.pages.editing import open_revision
from evalplatform.accounts.models import RoleName
from evalplatform.accounts.services.access import find, require_editable, require_evals
from evalplatform.web import (
    LongTextField,
    PageRequest,
    open_record,
    page,
    paginate,
    posted,
    service_errors,
)
from evalplatform_sdk.lib.errors import DomainError
from evalplatform_sdk.runtime.side_effects import may_have_own_effects, unsafe_tools
from evals.comparisons.pages.query import open_execution, reload_page
from evals.comparisons.services import checks, sections
from evals.comparisons.services.holds import standing_holds
from evals.comparisons.services.names import with_inputs
from evals.comparisons.services.reports import export_check
from evals.executions.services.consent import ConsentNeeded
from evals.models import Check, EvalRun

CASES_A_PAGE = 20
# Of a section that has no bearing on the decision. The rest are behind a link.
CASES_AT_FIRST = 5


class StartForm(forms.Form):
    allow_side_effects = forms.BooleanField(
        required=False, label="I agree that these tools are really called, many times over"
    )
    stop_early = forms.BooleanField(
        required=False,
        label="Stop as soon as it is sure to hold",
        help_text="It costs less, and may not name every broken case.",
    )
    accept = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        label="Accept these breaks again, as the last check did",
    )

    def offer_accepted(self, last: Check) -> None:
        keys = list(last.accepted_breaks.values_list("case_key", flat=True))
        field = self.fields["accept"]
        assert isinstance(field, forms.MultipleChoiceField)
        field.choices, field.initial = [(key, with_inputs(last, key)) for key in keys], keys


class AcceptForm(forms.Form):
    reason = LongTextField(label="Why was this case meant to change?", rows=2)


def open_check(request: PageRequest, pk: UUID) -> Check:
    related = ("eval_run", "revision__agent", "baseline_revision", "baseline", "candidate")
    found = Check.objects.select_related(*related, "created_by")
    return open_record(request, found.defer("baseline_tallies"), pk)


@page()
def start(request: PageRequest, pk: UUID) -> HttpResponse:
    actor, revision, chosen = request.user, open_revision(request, pk), request.GET.get("eval_run")
    require_evals(actor, request.project, RoleName.EDITOR)
    eval_runs = EvalRun.objects.visible_to(actor).filter(agent=revision.agent_id).order_by("name")
    offered = eval_runs.filter(pk__in=EvalRun.objects.editable_by(actor).values("pk"))
    eval_run = find(eval_runs, chosen) if chosen else offered.first()
    named = request.GET.get("baseline")
    baseline = open_execution(request, named) if named else None
    form = StartForm(posted(request))
    context: dict[str, Any] = {"revision": revision, "agent": revision.agent, "form": form}
    if eval_run:
        require_editable(actor, eval_run)
        subject: dict[str, Any] = {"eval_run": eval_run, "revision": revision, "baseline": baseline}
        context |= subject | {"eval_runs": offered}
        if last := checks.latest_check(actor, revision, eval_run):
            form.offer_accepted(last)
        if form.is_valid():
            key = request.POST.get("idempotency_key", "")
            with service_errors(form):
                try:
                    options = form.cleaned_data | {"idempotency_key": key}
                    return redirect(checks.start_check(actor=actor, **subject, **options))
                except ConsentNeeded:
                    form.add_error("allow_side_effects", "The check cannot start without this.")
        try:
            context["plan"] = checks.forecast_check(actor=actor, **subject)
        except DomainError as obstacle:
            context["obstacle"] = obstacle
    return render(request, "comparisons/checks/start.html", context)


@page()
def detail(request: PageRequest, pk: UUID) -> HttpResponse:
    actor, check = request.user, open_check(request, pk)
    listed = sections.check_sections(check)
    only = next((each for each in listed if each.name == request.GET.get("show")), None)
    whole = paginate(request, only.keys, CASES_A_PAGE) if only else None
    shown = []
    for section in [only] if only else listed:
        most = CASES_A_PAGE if section.comes_first else CASES_AT_FIRST
        keys = list(whole) if whole else section.keys[:most]
        shown.append((section, sections.checked_cases(actor, check, keys)))
    agent = check.revision.spec
    context = {
        "check": check,
        "status": check.status,
        "current": check.current,
        "sections": shown,
        "page": whole,
        "runs": check.executions.for_lists().select_related("as_rerun"),
        "newer": check.revision.checks.visible_to(actor)
        .filter(eval_run=check.eval_run_id, created_at__gt=check.created_at)
        .order_by("created_at")
        .last(),
        "hold": Check.objects.visible_to(actor)
        .filter(pk__in=standing_holds([check.pk]).values())
        .first(),
        "editable": Check.objects.editable_by(actor).contains(check),
        "asks_consent": not check.allow_side_effects
        and (may_have_own_effects(agent) or unsafe_tools(agent, live=True)),
    }
    return render(request, "comparisons/checks/detail.html", context)


@page()
def wait(request: PageRequest, pk: UUID) -> HttpResponse:
    """Polled by the other pages that show a running check."""
    is_running = open_check(request, pk).status == "running"
    return HttpResponse(status=204) if is_running else reload_page()


@require_POST
@page()
def accept(request: PageRequest, pk: UUID) -> HttpResponse:
    check, case = open_check(request, pk), request.GET.get("case", "")
    require_editable(request.user, check)
    form = AcceptForm(request.POST)
    if form.is_valid():
        with service_errors(form):
            checks.accept_break(actor=request.user, check=check, case=case, **form.cleaned_data)
            messages.info(request, "The case is accepted, and the check has decided again.")
            return redirect(check)
    context = {"title": f"Accept {case}", "button": "Accept", "parent": check, "form": form}
    return render(request, "forms/page.html", context)


@require_POST
@page()
def cancel(request: PageRequest, pk: UUID) -> HttpResponse:
    return redirect(checks.cancel_check(actor=request.user, check=open_check(request, pk)))


@require_POST
@page()
def resume(request: PageRequest, pk: UUID) -> HttpResponse:
    check, allowed = open_check(request, pk), bool(request.POST.get("allow_side_effects"))
    checks.resume_check(actor=request.user, check=check, allow_side_effects=allowed)
    return redirect(check)


@page()
def download(request: PageRequest, pk: UUID) -> HttpResponseBase:
    return export_check(actor=request.user, check=open_check(request, pk)).response()

"""The audit of an execution's judge, and trials of other judges."""

from uuid import UUID

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalplatform.web import PageRequest, open_record, page, paginate, posted, service_errors
from evalplatform_sdk.scoring.judging.swap import judge_prompts
from evalplatform_sdk.stats import judge_wording as wording
from evals.models import Execution, JudgeTrial
from evals.reviews.pages.forms import TrialForm
from evals.reviews.services import trials
from evals.reviews.services.audits import CELLS, audit_judge, audited_items
from evals.suites.services.overwrites import with_suite_reminder


@page()
def audit(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = open_record(request, Execution, pk)
    found = audit_judge(actor=request.user, execution=execution)
    cell = request.GET.get("cell", "")
    items = audited_items(actor=request.user, execution=execution, cell=cell)
    context = {
        "execution": execution,
        "audit": found,
        "summary": wording.audit_summary(found),
        "notes": list(wording.audit_notes(found)),
        "listing": cell.replace("_", " ").capitalize() if cell in CELLS else "Disagreements",
        "page": paginate(request, items.select_related("result__case", "result__version")),
        "trials": execution.judge_trials.select_related("judge").order_by("-created_at"),
        "may_try": Execution.objects.editable_by(request.user).contains(execution),
    }
    return render(request, "reviews/judges/audit.html", context)


@page()
def new_trial(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = open_record(request, Execution, pk, to_change=True)
    prompts = judge_prompts(execution.plan.options)
    function = request.GET.get("function") or next(iter(prompts), "")
    initial = {"judge": execution.judge_id, "prompt": prompts.get(function, "")}
    form = TrialForm(request, posted(request), initial=initial)
    if not prompts:
        del form.fields["prompt"]
    if form.is_valid():
        with service_errors(form):
            terms = {"execution": execution, "function": function, **form.cleaned_data}
            return redirect(trials.try_judge(actor=request.user, **terms))
    context = {"execution": execution, "form": form, "functions": prompts, "function": function}
    return render(request, "reviews/judges/new_trial.html", context)


@page()
def trial(request: PageRequest, pk: UUID) -> HttpResponse:
    trial = open_record(request, JudgeTrial, pk)
    report = trials.trial_report(actor=request.user, trial=trial)
    results = trials.trial_results(actor=request.user, trial=trial).exclude(outcome="")
    if "all" not in request.GET:
        results = results.exclude(outcome=F("result__outcome"))
    context = {
        "task": trial,
        "report": report,
        "state": {"trial": "better", "current": "worse"}.get(report.sample.closer, "inconclusive"),
        "summary": wording.trial_summary(report),
        "notes": list(wording.trial_notes(report)),
        "page": paginate(request, results, 25),
        "may_edit": JudgeTrial.objects.editable_by(request.user).contains(trial),
    }
    return render(request, "reviews/judges/trial.html", context)


@require_POST
@page()
def adopt(request: PageRequest, pk: UUID) -> HttpResponse:
    trial = open_record(request, JudgeTrial, pk)
    eval_run = trials.adopt(actor=request.user, trial=trial)
    done = f"Later executions of {eval_run} will use this judge."
    messages.success(request, with_suite_reminder(done, eval_run))
    return redirect(trial)

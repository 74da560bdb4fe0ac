"""The buttons and forms that act on an execution."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents.models import LanguageModel
from agents.pages.revision_forms import models_of
from evalplatform.accounts.pages.fields import offer
from evalplatform.web import EditForm, PageRequest, open_record, page, posted, service_errors
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.scoring.options import RunOptions
from evals.engine.budgets import BudgetStatus, budget_status
from evals.eval_runs.pages.forms import RequireAllField
from evals.executions.pages.filters import filtered_results
from evals.executions.pages.frame import open_execution
from evals.executions.services import budgets, control
from evals.executions.services.exports import export_execution
from evals.executions.services.launch import launch
from evals.executions.services.reruns import rescore
from evals.models import EvalRun, Execution


class BudgetForm(EditForm):
    heading, button = "Set the budget", "Save the budget"
    introduction = (
        "The execution pauses when it has spent either cap, and goes on when a higher one leaves "
        "it room. An empty field is no cap."
    )

    max_cost = forms.FloatField(label="Cost, in dollars", required=False)
    max_tokens = forms.IntegerField(label="Tokens", required=False)


class RescoreForm(forms.Form):
    heading, button = "Re-score the answers", "Re-score"
    introduction = (
        "This makes a new execution from the saved answers, with the eval run's present functions "
        "and any expectations corrected since. The agent is not called again; a judge is."
    )

    judge = forms.ModelChoiceField(
        LanguageModel.objects.none(), required=False, empty_label="The usual judge"
    )
    scoring_method = forms.ChoiceField(choices=EvalRun.ScoringMethod)
    pass_threshold = forms.FloatField(help_text="The score that the execution must reach.")
    case_threshold = forms.FloatField(
        required=False, help_text="The score that each case must reach, if that is another."
    )
    require_all = RequireAllField()

    def __init__(self, request: PageRequest, options: RunOptions) -> None:
        super().__init__(posted(request), initial=dict(options))
        offer(self, "judge", models_of(request))


@require_POST
@page()
def act(request: PageRequest, pk: UUID, service: Callable[..., Any]) -> HttpResponse:
    execution = open_execution(request, pk)
    service(actor=request.user, execution=execution)
    return redirect(execution)


@require_POST
@page()
def retry(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = open_execution(request, pk)
    control.resume(actor=request.user, execution=execution, retry_errors=True)
    if execution.error_count:
        messages.warning(
            request,
            "Some errors were not retried: their calls may have had an effect already, or their "
            "answers were recorded elsewhere.",
        )
    return redirect(execution)


@require_POST
@page()
def launch_again(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = open_record(request, Execution, pk, to_change=True)
    if execution.eval_run is None:
        raise Refused("This execution has no eval run. Replay its transcripts or its set again.")
    launched = launch(
        actor=request.user,
        eval_run=execution.eval_run,
        revision=execution.revision,
        idempotency_key=request.POST.get("idempotency_key", ""),
    )
    return redirect(launched)


@require_POST
@page()
def delete(request: PageRequest, pk: UUID) -> HttpResponse:
    control.delete_execution(actor=request.user, execution=open_execution(request, pk))
    messages.success(request, "The execution is deleted.")
    return redirect("executions")


@page()
def budget(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = open_record(request, Execution, pk, to_change=True)
    caps = {"max_cost": execution.max_cost, "max_tokens": execution.max_tokens}
    form = BudgetForm(posted(request), initial=caps)
    if form.is_valid():
        with service_errors(form):
            budgets.set_budget(actor=request.user, execution=execution, **form.cleaned_data)
            report_saved_budget(request, budget_status(execution))
            return redirect(execution)
    return render(request, "executions/form.html", {"execution": execution, "form": form})


def report_saved_budget(request: PageRequest, status: BudgetStatus) -> None:
    if status.spent:
        messages.warning(request, f"The budget is saved, but leaves no room. {status.spent}")
    else:
        messages.success(request, "The budget is saved.")


@page()
def score_again(request: PageRequest, pk: UUID) -> HttpResponse:
    execution = open_record(request, Execution, pk, to_change=True)
    options = (execution.eval_run or execution.plan).options
    form = RescoreForm(request, options)
    if form.is_valid():
        judge = form.cleaned_data.pop("judge")
        with service_errors(form):
            rescored = rescore(
                actor=request.user,
                execution=execution,
                options=RunOptions.parse(options.dump() | form.cleaned_data),
                judge=judge,
                idempotency_key=request.POST.get("idempotency_key", ""),
            )
            return redirect(rescored)
    return render(request, "executions/form.html", {"execution": execution, "form": form})


resume = partial(control.resume, retry_errors=False)

pause_execution = partial(act, service=control.pause)
cancel_execution = partial(act, service=control.cancel)
resume_execution = partial(act, service=resume)


@require_safe
@page()
def download_execution(request: PageRequest, pk: UUID) -> HttpResponseBase:
    execution = open_record(request, Execution, pk)
    format = request.GET.get("format", "jsonl")
    results, filters = filtered_results(request, execution)
    only = results.matching() if filters.keys() - {"order"} else None
    download = export_execution(actor=request.user, execution=execution, format=format, only=only)
    return download.response()

"""The list of eval sets, and what is done to a set as a whole."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from evalplatform.accounts.models import RoleName
from evalplatform.web import (
    EditForm,
    LongTextField,
    PageRequest,
    open_record,
    page,
    paginate,
    posted,
    searched,
    service_errors,
)
from evals.cases.services import sets
from evals.cases.services.exports import export_set
from evals.cases.services.search.duplicates import near_duplicates
from evals.executions.services.listing import latest_by
from evals.models import EvalSet, Execution, TestCase


class SetForm(EditForm):
    name = forms.CharField()
    description = LongTextField(rows=2, required=False, empty_value=None)


def open_set(request: PageRequest, pk: UUID | str, *, to_change: bool = False) -> EvalSet:
    return open_record(request, EvalSet, pk, to_change=to_change)


def sets_of(request: PageRequest) -> QuerySet[EvalSet]:
    visible = EvalSet.objects.visible_to(request.user)
    return visible.filter(project=request.project).order_by("name", "pk")


@page(evals=True)
def set_list(request: PageRequest) -> HttpResponse:
    shown = paginate(request, sets_of(request).filter(name__icontains=searched(request)))
    cases = TestCase.objects.visible_to(request.user).filter(eval_set__in=list(shown))
    sizes = dict(cases.values_list("eval_set").annotate(Count("pk")))
    full_runs = Execution.objects.visible_to(request.user).full_runs()
    latest = latest_by("eval_set_id", full_runs.filter(eval_set__in=list(shown)))
    rows = [(each, sizes.get(each.pk, 0), latest.get(each.pk)) for each in shown]
    return render(request, "cases/list.html", {"page": shown, "rows": rows})


@page(role=RoleName.EDITOR, evals=True)
def new_set(request: PageRequest) -> HttpResponse:
    form = SetForm(posted(request))
    if form.is_valid():
        with service_errors(form):
            made = sets.create_set(actor=request.user, project=request.project, **form.cleaned_data)
            return redirect(made)
    context = {"title": "New eval set", "button": "Create the set", "back": reverse("sets")}
    return render(request, "forms/page.html", context | {"form": form})


@page()
def edit_set(request: PageRequest, pk: UUID) -> HttpResponse:
    eval_set = open_set(request, pk, to_change=True)
    form = SetForm(posted(request), initial=vars(eval_set))
    if form.is_valid():
        with service_errors(form):
            sets.update_set(actor=request.user, eval_set=eval_set, **form.cleaned_data)
            return redirect(eval_set)
    context = {"form": form, "title": "Edit the set", "button": "Save", "parent": eval_set}
    return render(request, "forms/page.html", context)


@require_POST
@page()
def share_set(request: PageRequest, pk: UUID) -> HttpResponse:
    eval_set = open_set(request, pk)
    sets.share_set(actor=request.user, eval_set=eval_set)
    messages.success(request, "Everyone in the project can now see these cases.")
    return redirect(eval_set)


@require_POST
@page()
def delete_set(request: PageRequest, pk: UUID) -> HttpResponse:
    eval_set = open_set(request, pk)
    sets.delete_set(actor=request.user, eval_set=eval_set, refuse_in_use=True)
    messages.success(request, f"{eval_set} is deleted. Its executions stay.")
    return redirect("sets")


@page()
def duplicates(request: PageRequest, pk: UUID) -> HttpResponse:
    eval_set = open_set(request, pk)
    found = near_duplicates(actor=request.user, eval_set=eval_set)
    return render(request, "cases/duplicates.html", {"eval_set": eval_set, "found": found})


@require_safe
@page()
def download_set(request: PageRequest, pk: UUID) -> HttpResponseBase:
    eval_set = open_record(request, EvalSet, pk)
    format = request.GET.get("format", "jsonl")
    return export_set(actor=request.user, eval_set=eval_set, format=format).response()

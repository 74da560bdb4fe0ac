"""Lists, shows and edits schedules."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery, UUIDField
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.models import Agent
from evalplatform.accounts.models import RoleName
from evalplatform.accounts.pages.fields import offer
from evalplatform.web import (
    EditForm,
    PageRequest,
    open_record,
    page,
    paginate,
    posted,
    service_errors,
)
from evalplatform_sdk.lib.errors import Invalid
from evals.models import EvalRun, Execution, Schedule, Tick
from evals.releases.services import schedules
from evals.releases.services.cron import Cron, zone_names

SHOWN = Schedule.objects.select_related("eval_run__agent", "agent", "owner")
REPLAY_FIELDS = ("transcript_count", "pass_threshold")
CHECK_FIELDS = ("runs_check", "allow_side_effects")


class ScheduleForm(EditForm):
    eval_run = forms.ModelChoiceField(EvalRun.objects.none(), empty_label=None)
    agent = forms.ModelChoiceField(Agent.objects.none(), empty_label=None)
    transcript_count = forms.IntegerField(label="Latest transcripts")
    pass_threshold = forms.FloatField(help_text="The share, of 100, that must match.")
    cron = forms.CharField(
        label="Cron expression",
        required=False,
        help_text="Minute, hour, day of month, month, day of week.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off"}),
    )
    time_zone = forms.CharField(widget=forms.TextInput({"list": "zones", "autocomplete": "off"}))
    on_new_revision = forms.BooleanField(label="Run on each new revision", required=False)
    runs_check = forms.BooleanField(
        label="Decide ship or hold",
        required=False,
        help_text="Check the revision against the active one's earlier runs, and rerun suspects.",
    )
    allow_side_effects = forms.BooleanField(
        required=False,
        help_text="A check's repeats and reruns may really call tools that have side effects.",
    )

    def drop(self, *names: str) -> None:
        for name in names:
            del self.fields[name]


@page(evals=True)
def schedule_list(request: PageRequest) -> HttpResponse:
    launched = Tick.objects.filter(schedule=OuterRef("pk"), execution__isnull=False)
    # Without an output field, SQLite gives a foreign key's id as text.
    last = Subquery(launched.order_by("-created_at").values("execution")[:1], UUIDField())
    listed = SHOWN.visible_to(request.user).filter(project=request.project)
    rows = paginate(request, listed.annotate(last_id=last).order_by("created_at"))
    executions = Execution.objects.visible_to(request.user).for_lists()
    latest = executions.in_bulk([schedule.last_id for schedule in rows])
    context = {"page": rows, "rows": [(each, latest.get(each.last_id)) for each in rows]}
    return render(request, "releases/schedules/list.html", context)


@page()
def schedule_detail(request: PageRequest, pk: UUID) -> HttpResponse:
    schedule = open_record(request, SHOWN, pk)
    ticks = Tick.objects.visible_to(request.user).filter(schedule=schedule)
    shown = ticks.select_related("execution__revision", "revision").order_by("-created_at")
    context = {
        "schedule": schedule,
        "page": paginate(request, shown.defer(*(f"execution__{n}" for n in Execution.BULKY))),
        "editable": Schedule.objects.editable_by(request.user).contains(schedule),
        "live": (ticks.waiting() | ticks.running()).exists(),
    }
    return render(request, "releases/schedules/detail.html", context)


@page(role=RoleName.EDITOR, evals=True)
def new_schedule(request: PageRequest) -> HttpResponse:
    initial = {name: Schedule._meta.get_field(name).default for name in REPLAY_FIELDS}  # type: ignore[union-attr]
    initial |= {"cron": "0 3 * * *", "time_zone": settings.TIME_ZONE, "on_new_revision": True}
    form = ScheduleForm(posted(request), initial=initial | request.GET.dict())
    if is_replay := "agent" in request.GET:
        form.drop("eval_run", *CHECK_FIELDS)
        target, choices = "agent", Agent.objects.visible_to(request.user)
    else:
        form.drop("agent", *REPLAY_FIELDS)
        target, choices = "eval_run", EvalRun.objects.editable_by(request.user)  # type: ignore[assignment]
    choices = choices.filter(project=request.project).order_by("name")
    offer(form, target, choices)
    if form.is_valid():
        with service_errors(form):
            schedule = schedules.create_schedule(
                actor=request.user, project=request.project, **form.cleaned_data
            )
            return _saved(request, schedule)
    return _show_form(request, form, is_replay=is_replay, has_choices=choices.exists())


@page()
def edit_schedule(request: PageRequest, pk: UUID) -> HttpResponse:
    schedule = open_record(request, SHOWN, pk, to_change=True)
    initial = {name: getattr(schedule, name) for name in schedules.FIELDS}
    form = ScheduleForm(posted(request), initial=initial)
    form.drop("eval_run", "agent", *(REPLAY_FIELDS if schedule.eval_run else CHECK_FIELDS))
    if form.is_valid():
        with service_errors(form):
            schedules.update_schedule(actor=request.user, schedule=schedule, **form.cleaned_data)
            messages.success(request, "Saved. It runs with your rights.")
            return _saved(request, schedule)
    return _show_form(request, form, schedule=schedule, has_choices=True)


def _saved(request: PageRequest, schedule: Schedule) -> HttpResponse:
    if obstacle := schedules.replay_obstacle(schedule):
        messages.warning(request, f"It cannot run yet. {obstacle}")
    return redirect(schedule)


@page()
def preview(request: PageRequest) -> HttpResponse:
    timing = _timing(request.GET.get("cron", ""), request.GET.get("time_zone", ""))
    return render(request, "releases/schedules/preview.html", timing)


def button(service: Callable[..., object], said: str, then: str = "") -> Callable[..., Any]:
    @require_POST
    @page()
    def press(request: PageRequest, pk: UUID) -> HttpResponse:
        schedule = open_record(request, SHOWN, pk)
        service(actor=request.user, schedule=schedule)
        if said:
            messages.success(request, said)
        return redirect(then or schedule)

    return press


def _show_form(request: PageRequest, form: ScheduleForm, **context: Any) -> HttpResponse:
    if not form.errors:
        context |= _timing(form["cron"].value() or "", form["time_zone"].value() or "")
    context |= {"form": form, "zones": zone_names().values()}
    return render(request, "releases/schedules/form.html", context)


def _timing(expression: str, time_zone: str) -> dict[str, Any]:
    try:
        return {"cron": Cron.parse(expression, time_zone)} if expression.strip() else {}
    except Invalid as error:
        return {"fault": str(error).removeprefix(f"{error.field}: ")}


run_now = button(schedules.run_now, "")
pause = button(schedules.pause_schedule, "Paused.")
resume = button(schedules.resume_schedule, "Resumed. It runs with your rights.")
delete = button(schedules.delete_schedule, "Deleted. Its executions stay.", "schedules")

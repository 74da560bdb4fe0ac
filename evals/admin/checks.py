"""Checks, with their reruns and accepted breaks."""

from django.contrib import admin

from evalplatform.admin.actions import Action
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import site
from evals.comparisons.services import checks
from evals.models import AcceptedBreak, Check, CheckRerun


@admin.register(Check, site=site)
class CheckAdmin(RecordAdmin):
    list_display = ["__str__", "eval_run", "revision", "decision", "created_by", "created_at"]
    details = [
        *("summary", "candidate", "baseline", "baseline_revision", "owner"),
        *("allow_side_effects", "stop_early", "stop_reason", "finished_at"),
    ]
    list_filter = ["project", "decision", "created_at"]
    search_fields = ["eval_run__name"]
    actions = [
        Action(
            "cancel",
            "Cancel",
            checks.cancel_check,
            "check",
            "Cancelled",
            applies=lambda check: not check.finished_at,
        ),
        Action(
            "resume",
            "Resume",
            checks.resume_check,
            "check",
            "Resumed",
            applies=lambda check: check.status in ("paused", "stopped"),
        ),
    ]

    def summary(self, check: Check) -> str:
        return check.summary


@admin.register(CheckRerun, site=site)
class CheckRerunAdmin(RecordAdmin):
    follows = "parent"
    list_display = ["__str__", "parent", "purpose", "execution", "created_at"]
    list_filter = ["purpose", "created_at"]
    search_fields = ["execution__name"]


@admin.register(AcceptedBreak, site=site)
class AcceptedBreakAdmin(RecordAdmin):
    follows = "parent"
    list_display = ["case_key", "parent", "reason", "created_by", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["case_key", "reason"]

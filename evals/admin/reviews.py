"""People's reviews, and the work that is put to a judge."""

from django.contrib import admin

from evalplatform.admin.actions import Action
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import site
from evals.models import JudgedPair, JudgeTrial, PairwiseJudgement, Review, ReviewItem, TrialResult
from evals.reviews.services import judge_tasks

PROGRESS = ("judge", "status", "done_count", "total_count", "created_at")
ENDING = ("message", "cost", "tokens", "finished_at")
TASK_ACTIONS = [
    Action(
        "stop",
        "Stop",
        judge_tasks.stop,
        "task",
        "Stopped",
        applies=lambda task: task.status == "running",
    ),
    Action(
        "resume",
        "Resume",
        judge_tasks.resume,
        "task",
        "Resumed",
        applies=lambda task: task.status == "stopped",
    ),
]


@admin.register(Review, site=site)
class ReviewAdmin(RecordAdmin):
    list_display = ["__str__", "result", "verdict", "note", "blind", "created_by", "created_at"]
    details = ["correction", "item"]
    list_filter = ["verdict", "blind", "created_at"]
    search_fields = ["note", "correction", "created_by__username"]


@admin.register(ReviewItem, site=site)
class ReviewItemAdmin(RecordAdmin):
    list_display = ["__str__", "result", "assignee", "sampled", "blind", "created_at", "done_at"]
    details = ["held_by", "held_until"]
    list_filter = ["sampled", "blind", "done_at"]
    search_fields = ["result__case__key", "assignee__username"]


@admin.register(JudgeTrial, site=site)
class JudgeTrialAdmin(RecordAdmin):
    list_display = ["__str__", "execution", *PROGRESS]
    details = ["function", "prompt", "adopted_at", *ENDING]
    list_filter = ["project", "status", "judge"]
    search_fields = ["execution__name", "prompt"]
    actions = TASK_ACTIONS


@admin.register(TrialResult, site=site)
class TrialResultAdmin(RecordAdmin):
    list_display = ["__str__", "task", "result", "outcome"]
    details = ["ruling"]
    list_filter = ["outcome"]
    search_fields = ["result__case__key"]


@admin.register(PairwiseJudgement, site=site)
class PairwiseJudgementAdmin(RecordAdmin):
    list_display = ["__str__", "baseline", "candidate", *PROGRESS]
    details = ["criteria", "unpaired_count", *ENDING]
    list_filter = ["project", "status", "judge"]
    search_fields = ["baseline__name", "candidate__name", "criteria"]
    actions = TASK_ACTIONS


@admin.register(JudgedPair, site=site)
class JudgedPairAdmin(RecordAdmin):
    list_display = ["__str__", "task", "baseline", "candidate", "outcome", "order_effect"]
    details = ["ruling"]
    list_filter = ["outcome", "order_effect"]
    search_fields = ["candidate__case__key"]

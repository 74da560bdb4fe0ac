"""Schedules, notifications and releases."""

from django.contrib import admin
from django.db.models import QuerySet

from evalplatform.accounts.models import Project, User
from evalplatform.admin.actions import Action, delete
from evalplatform.admin.editing import EditableAdmin
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import site
from evals.models import (
    Channel,
    Delivery,
    EvalRun,
    Notice,
    PromotionRule,
    Release,
    Requirement,
    Schedule,
    Tick,
)
from evals.releases.services import channels, deliveries, promotion, schedules


@admin.register(Schedule, site=site)
class ScheduleAdmin(EditableAdmin):
    list_display = ["__str__", "cron", "on_new_revision", "state", "next_run_at", "owner"]
    details = ["problem", "eval_run", "agent", "time_zone"]
    list_filter = ["project", "state", "on_new_revision"]
    search_fields = ["eval_run__name", "agent__name", "cron"]
    list_select_related = ["eval_run", "agent"]
    fields = ["cron", "time_zone", "on_new_revision"]
    update_service = schedules.update_schedule, "schedule"
    actions = [
        Action("run_now", "Run now", schedules.run_now, "schedule", "Asked to run"),
        Action(
            "pause",
            "Pause",
            schedules.pause_schedule,
            "schedule",
            "Paused",
            applies=lambda schedule: schedule.state == Schedule.State.ACTIVE,
        ),
        Action(
            "resume",
            "Resume",
            schedules.resume_schedule,
            "schedule",
            "Resumed, with you as its owner",
            applies=lambda schedule: schedule.state != Schedule.State.ACTIVE,
        ),
        delete(schedules.delete_schedule, "schedule", "Its executions stay."),
    ]


@admin.register(Tick, site=site)
class TickAdmin(RecordAdmin):
    list_display = ["__str__", "schedule", "cause", "state", "execution", "message", "created_at"]
    details = ["revision"]
    list_filter = ["state", "cause", "created_at"]
    search_fields = ["message"]


@admin.register(Channel, site=site)
class ChannelAdmin(EditableAdmin):
    list_display = ["name", "kind", "destination", "enabled", "owner", "project"]
    details = ["events", "agent"]
    list_filter = ["project", "kind", "enabled"]
    search_fields = ["name"]
    list_select_related = ["address"]
    fields = ["name", "enabled"]
    update_service = channels.update_channel, "channel"
    actions = [
        Action("test", "Send a test", deliveries.send_test, "channel", "Made a test delivery"),
        delete(channels.delete_channel, "channel", "Its deliveries and secrets go with it."),
    ]

    def destination(self, channel: Channel) -> str:
        return channel.destination


@admin.register(Delivery, site=site)
class DeliveryAdmin(RecordAdmin):
    list_display = ["__str__", "channel", "state", "failures", "due_at", "created_at"]
    details = ["execution", "schedule", "payload", "attempts"]
    list_filter = ["channel", "state", "created_at"]
    search_fields = ["channel__name"]
    actions = [
        Action(
            "send_again",
            "Send again",
            deliveries.send_again,
            "delivery",
            "Queued again",
            applies=lambda delivery: delivery.state != Delivery.State.PENDING,
        )
    ]


@admin.register(Notice, site=site)
class NoticeAdmin(RecordAdmin):
    list_display = ["event", "execution", "schedule", "message", "project", "due_at"]
    list_filter = ["project", "event"]
    search_fields = ["message"]

    def visible(self, actor: User) -> QuerySet[Notice]:
        entitled = Project.objects.editable_by(actor).filter(pk__in=actor.project_roles.entitled)
        return Notice.objects.filter(project__in=entitled)


def remove_rule(*, actor: User, rule: PromotionRule) -> None:
    promotion.remove_rule(actor=actor, agent=rule.agent)


@admin.register(PromotionRule, site=site)
class PromotionRuleAdmin(RecordAdmin):
    list_display = ["__str__", "agent", *promotion.TERMS, "updated_at"]
    list_filter = ["project", "require_ship", "require_no_worse"]
    search_fields = ["agent__name"]
    list_select_related = ["agent"]
    actions = [delete(remove_rule, "rule", "Any revision of the agent can then be activated.")]


@admin.register(Requirement, site=site)
class RequirementAdmin(RecordAdmin):
    follows = "rule"
    list_display = ["__str__", "rule", "eval_run", "created_at"]
    list_filter = ["rule"]
    search_fields = ["eval_run__name"]
    list_select_related = ["eval_run"]

    def visible(self, actor: User) -> QuerySet[Requirement]:
        return super().visible(actor).filter(eval_run__in=EvalRun.objects.visible_to(actor))


@admin.register(Release, site=site)
class ReleaseAdmin(RecordAdmin):
    """Its evidence may name hidden eval runs. The console's page shows each reader their part."""

    list_display = ["__str__", "agent", "guarded", "override_reason", "created_by", "created_at"]
    details = ["revision", "previous", "undoes"]
    list_filter = ["project", "agent", "guarded"]
    search_fields = ["agent__name", "override_reason"]
    list_select_related = ["revision"]

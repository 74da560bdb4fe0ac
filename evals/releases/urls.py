from django.urls import path

from evalplatform.api.routing import AGENT, PROJECT, routes
from evals.releases.pages import channels, releases, schedules
from evals.releases.rest.channels import ChannelViewSet, DeliveryViewSet
from evals.releases.rest.promotion import PromotionRuleViewSet, PromotionViewSet, ReleaseViewSet
from evals.releases.rest.schedules import ScheduleViewSet, TickViewSet

urlpatterns = [
    path("agents/<uuid:pk>/promotion-rule", releases.edit_rule, name="promotion-rule"),
    path(
        "agents/<uuid:pk>/promotion-rule/remove", releases.remove_rule, name="promotion-rule-remove"
    ),
    path("agents/<uuid:pk>/releases", releases.releases_of, name="releases"),
    path("releases", releases.overview, name="release-overview"),
    path("releases/<uuid:pk>/roll-back", releases.roll_back, name="release-roll-back"),
    path("revisions/<uuid:pk>/run-missing", releases.run_missing, name="revision-run-missing"),
    path("schedules", schedules.schedule_list, name="schedules"),
    path("schedules/new", schedules.new_schedule, name="schedule-new"),
    path("schedules/preview", schedules.preview, name="schedule-preview"),
    path("schedules/<uuid:pk>", schedules.schedule_detail, name="schedule"),
    path("schedules/<uuid:pk>/delete", schedules.delete, name="schedule-delete"),
    path("schedules/<uuid:pk>/edit", schedules.edit_schedule, name="schedule-edit"),
    path("schedules/<uuid:pk>/pause", schedules.pause, name="schedule-pause"),
    path("schedules/<uuid:pk>/resume", schedules.resume, name="schedule-resume"),
    path("schedules/<uuid:pk>/run", schedules.run_now, name="schedule-run"),
    path("settings/notifications", channels.channel_list, name="channels"),
    path(
        "settings/notifications/deliveries/<uuid:pk>/send-again",
        channels.send_again,
        name="delivery-again",
    ),
    path("settings/notifications/new", channels.new_channel, name="channel-new"),
    path("settings/notifications/<uuid:pk>", channels.channel_detail, name="channel"),
    path("settings/notifications/<uuid:pk>/delete", channels.delete, name="channel-delete"),
    path("settings/notifications/<uuid:pk>/edit", channels.edit_channel, name="channel-edit"),
    path(
        "settings/notifications/<uuid:pk>/replace-secret",
        channels.replace_secret,
        name="channel-secret",
    ),
    path("settings/notifications/<uuid:pk>/switch", channels.switch, name="channel-switch"),
    path("settings/notifications/<uuid:pk>/test", channels.send_test, name="channel-test"),
]

api_urlpatterns = [
    *routes(f"{PROJECT}/channel", ChannelViewSet, "channel"),
    *routes(f"{PROJECT}/delivery", DeliveryViewSet, "delivery"),
    *routes(f"{AGENT}/promotion-rule", PromotionRuleViewSet, "promotion-rule", single=True),
    *routes(f"{AGENT}/revision", PromotionViewSet, "revision-promotion"),
    *routes(f"{AGENT}/release", ReleaseViewSet, "release"),
    *routes(f"{PROJECT}/schedule", ScheduleViewSet, "schedule"),
    *routes(f"{PROJECT}/schedule/<schedule_id>/tick", TickViewSet, "tick"),
]

"""Periodic work: the alerts that no single result sets off."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import transaction

from evals.models import Alert, Monitor, MonitorResult
from evals.production.services.monitors.alerts import end_alerts, open_alert
from evals.production.services.monitors.intake import untaken
from evals.production.services.monitors.releases import compare_release, latest_release
from evals.production.services.monitors.silence import expects_traffic, last_heard, unusual_silence
from evals.production.services.monitors.states import lock_monitor

Kind, Ending, Outcome = Alert.Kind, Alert.Ending, MonitorResult.Outcome
Step = Callable[[], None]

INCOMPLETE_IN_A_ROW = 50


def update_alerts() -> None:
    for seen in Monitor.objects.alive().select_related("agent"):
        for find in (_release_step, _silence_step, _incomplete_step):
            # There is seldom anything to do, and looking needs no lock.
            if find(seen):
                with transaction.atomic():
                    if (monitor := lock_monitor(seen.pk)) and (step := find(monitor)):
                        step()


def _release_step(monitor: Monitor) -> Step | None:
    live = compare_release(monitor)
    if alert := _open(monitor, Kind.RELEASE):
        if alert.release != latest_release(monitor):
            return partial(end_alerts, monitor, Ending.SUPERSEDED, Kind.RELEASE)
        if live and live.after[1] and not live.is_lower:
            return partial(end_alerts, monitor, Ending.RECOVERED, Kind.RELEASE)
        return None
    if live is None or live.verdict != "worse":
        return None
    # The sums since the release still hold a drop that is over, or that someone has accepted.
    settled = monitor.alerts.filter(kind__in=Alert.OF_QUALITY, version=monitor.version).exclude(
        ending__in=("", Ending.SUPERSEDED)
    )
    if settled.filter(detected_at__gte=live.release.created_at).exists():
        return None
    return partial(
        open_alert,
        monitor,
        Kind.RELEASE,
        found=live.after,
        reference=live.before,
        release=live.release,
        began_at=live.release.created_at,
    )


def _silence_step(monitor: Monitor) -> Step | None:
    is_off = not expects_traffic(monitor)
    if alert := _open(monitor, Kind.SILENCE):
        if (last_heard(monitor) or alert.began_at) > alert.began_at:
            return partial(end_alerts, monitor, Ending.RECOVERED, Kind.SILENCE)
        return partial(end_alerts, monitor, Ending.SUPERSEDED, Kind.SILENCE) if is_off else None
    if is_off or not (silence := unusual_silence(monitor)) or _intake_is_behind(monitor):
        return None
    return partial(
        open_alert, monitor, Kind.SILENCE, found=(0, silence.expected), began_at=silence.since
    )


def _incomplete_step(monitor: Monitor) -> Step | None:
    """As when a deploy stops recording messages. The next result that is scored ends the alert."""
    skipped = monitor.results.filter(outcome=Outcome.SKIPPED).order_by("-occurred_at")
    latest = skipped.values_list("skip_reason", "backfilled", "occurred_at")[:INCOMPLETE_IN_A_ROW]
    times = [
        at for why, past, at in latest if why == MonitorResult.SkipReason.INCOMPLETE and not past
    ]
    if len(times) < INCOMPLETE_IN_A_ROW or _open(monitor, Kind.SCORING):
        return None
    whole = monitor.results.filter(outcome__in=("", Outcome.PASS, Outcome.FAIL, Outcome.ERROR))
    told = monitor.alerts.filter(kind=Kind.SCORING, detected_at__gte=times[-1])
    if whole.filter(occurred_at__gte=times[-1]).exists() or told.exists():
        return None
    return partial(open_alert, monitor, Kind.SCORING, found=(0, len(times)), began_at=times[-1])


def _open(monitor: Monitor, kind: str) -> Alert | None:
    return monitor.alerts.filter(kind=kind, ended_at=None).first() if monitor.alerting else None


def _intake_is_behind(monitor: Monitor) -> bool:
    settled = timedelta(seconds=settings.MONITOR_SETTLE_SECONDS + 60)
    return untaken(settled).filter(agent=monitor.agent_id).exists()

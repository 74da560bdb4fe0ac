"""Looks at each result for a drop, and for scoring that keeps failing.

It runs in the transaction that saves the results, so a crash neither skips nor repeats one.
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timedelta

from django.db.models import Q

from evalplatform_sdk.stats.alerts import FAIL, PASS, DropDetector, tally
from evals.engine.task_store import save_fields
from evals.models import Alert, Monitor, MonitorResult
from evals.production.services.monitors.alerts import end_alerts, open_alert

Kind, Ending, Outcome = Alert.Kind, Alert.Ending, MonitorResult.Outcome

JUDGED = Q(outcome__in=(Outcome.PASS, Outcome.FAIL)) | Q(agent_failed=True)
# A transcript that began this long before the newest is from an old log, and is not news.
STALE_AFTER = timedelta(days=1)
SCORINGS_KEPT = 50
# Errors in a row, or among those kept, that open an alert. It ends at far fewer, so as not to flap.
ERRORS_IN_A_ROW, ERRORS_TO_OPEN, ERRORS_TO_END = 10, 25, 2


def watch_results(monitor: Monitor, results: Sequence[MonitorResult]) -> None:
    detector, newest = DropDetector(**monitor.detector), monitor.newest_watched_at
    current = [result for result in results if result.version == monitor.version]
    for result in filter(_is_judged, current):
        passed, time = result.outcome == Outcome.PASS, result.occurred_at
        if result.backfilled or (newest and time < newest - STALE_AFTER):
            if time < monitor.created_at:
                detector.add_earlier(passed)
            continue
        newest, change = max(newest or time, time), detector.add(passed)
        if change == "dropped":
            open_alert(
                monitor,
                Kind.DROP,
                found=tally(detector.drop),
                reference=tally(detector.reference),
                began_at=_start_of_last(len(detector.drop), monitor, newest),
                detected_at=newest,
            )
        elif change == "recovered":
            end_alerts(monitor, Ending.RECOVERED, *Alert.OF_QUALITY, at=newest)
    scorings = _watch_scoring(monitor, [result for result in current if not result.agent_failed])
    save_fields(monitor, detector=asdict(detector), newest_watched_at=newest, scorings=scorings)


def watch_state(monitor: Monitor) -> None:
    if _is_stuck(monitor):
        open_alert(monitor, Kind.SCORING)


def start_afresh(monitor: Monitor) -> None:
    """For a new version, whose rate cannot be held against the last one's."""
    end_alerts(monitor, Ending.SUPERSEDED, *Alert.OF_QUALITY, Kind.SCORING)
    save_fields(monitor, detector={}, newest_watched_at=None, scorings="")


def accept_rate(monitor: Monitor, alert: Alert) -> None:
    detector = DropDetector(**monitor.detector)
    detector.accept(latest=alert.count)
    end_alerts(monitor, Ending.ACCEPTED, *Alert.OF_QUALITY)
    save_fields(monitor, detector=asdict(detector))


def _is_stuck(monitor: Monitor) -> bool:
    return monitor.state in (Monitor.State.OVER_BUDGET, Monitor.State.HALTED)


def _is_judged(result: MonitorResult) -> bool:
    """As in the pass rate: a run that crashed counts, and a judge that was down does not."""
    return result.outcome != Outcome.ERROR or result.agent_failed


def _start_of_last(count: int, monitor: Monitor, until: datetime) -> datetime:
    judged = monitor.results.filter(JUDGED, version=monitor.version, occurred_at__lte=until)
    times = judged.order_by("-occurred_at").values_list("occurred_at", flat=True)
    return min(times[:count], default=until)


def _watch_scoring(monitor: Monitor, results: Sequence[MonitorResult]) -> str:
    latest = monitor.scorings
    for result in results:
        latest = (latest + (PASS if _is_judged(result) else FAIL))[-SCORINGS_KEPT:]
    errors = latest.count(FAIL)
    if errors >= ERRORS_TO_OPEN or latest.endswith(FAIL * ERRORS_IN_A_ROW):
        open_alert(monitor, Kind.SCORING, found=tally(latest))
    elif results and errors <= ERRORS_TO_END and latest.endswith(PASS) and not _is_stuck(monitor):
        end_alerts(monitor, Ending.RECOVERED, Kind.SCORING)
    return latest

"""How each monitor's agent is doing now."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from evals.models import Monitor, MonitorResult
from evals.production.services.monitors.history import History, latest_day
from evals.production.services.monitors.intake import untaken

State = Monitor.State
# Once a live transcript has waited this long, the rate no longer says how things stand.
BEHIND_AFTER = timedelta(minutes=15)
STOPPED = {
    State.HALTED: ("stopped", "Halted"),
    State.OVER_BUDGET: ("stopped", "Over budget"),
    State.PAUSED: ("paused", "Paused"),
}


@dataclass(frozen=True)
class Health:
    monitor: Monitor
    day: History
    is_behind: bool

    @property
    def badge(self) -> tuple[str, str]:
        """A badge's state and its label. None says "healthy": nobody has set a rate to meet."""
        totals = self.day.totals
        if self.monitor.alerting and self.monitor.state != State.HALTED:
            return "worse", "Alerting"
        if self.monitor.state != State.ACTIVE:
            return STOPPED[State(self.monitor.state)]
        if self.is_behind:
            return "stopped", "Behind"
        if totals.scoring_errors > totals.judged:
            return "error", "Scoring fails"
        if not totals.judged:
            return "waiting", "Nothing scored" if totals.sums["volume"] else "No traffic"
        return "watching", "Watching"

    @property
    def is_well(self) -> bool:
        return self.badge[0] not in ("worse", "stopped", "error")


def health_of(monitors: Iterable[Monitor]) -> list[Health]:
    listed = list(monitors)
    if not listed:
        return []
    days = latest_day(listed)
    overdue = MonitorResult.objects.waiting().filter(
        monitor=OuterRef("pk"), backfilled=False, created_at__lt=timezone.now() - BEHIND_AFTER
    )
    unseen = untaken(BEHIND_AFTER).filter(agent=OuterRef("agent"))
    late = Monitor.objects.filter(Exists(overdue) | Exists(unseen), pk__in=days)
    behind = set(late.values_list("pk", flat=True))
    return [Health(monitor, days[monitor.pk], monitor.pk in behind) for monitor in listed]

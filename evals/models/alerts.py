"""What monitors have raised the alarm about."""

from django.db import models
from django.db.models import Q
from django.urls import reverse

from evalplatform.lib.models import Record
from evals.models.monitors import Monitor, OfMonitorQuerySet
from evals.models.releases import Release


class Alert(Record):
    """One spell of trouble. It holds only counts, and so can outlive the results."""

    class Kind(models.TextChoices):
        DROP = "drop", "The pass rate dropped"
        RELEASE = "release", "A release does worse than the last"
        SILENCE = "silence", "Traffic stopped"
        SCORING = "scoring", "Scoring keeps failing"

    class Ending(models.TextChoices):
        RECOVERED = "recovered"
        ACCEPTED = "accepted"
        # The monitor was changed, or another revision became active.
        SUPERSEDED = "superseded"

    # These are about the agent's answers. The others say that the monitor cannot see them.
    OF_QUALITY = (Kind.DROP, Kind.RELEASE)

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=16, choices=Kind)
    version = models.PositiveIntegerField()
    release = models.ForeignKey(Release, models.CASCADE, null=True, blank=True, related_name="+")
    # For a drop, these are times of transcripts, and the first is an estimate.
    began_at = models.DateTimeField()
    detected_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    ending = models.CharField(max_length=16, choices=Ending, blank=True)
    # The evidence when it was detected: passes of so many results, and what they were held against.
    passes = models.PositiveIntegerField(default=0)
    count = models.PositiveIntegerField(default=0)
    reference_passes = models.PositiveIntegerField(default=0)
    reference_count = models.PositiveIntegerField(default=0)

    objects = OfMonitorQuerySet["Alert"].as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["monitor", "kind"], condition=Q(ended_at=None), name="alert_open_once"
            ),
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    def get_absolute_url(self) -> str:
        return reverse("monitor-alerts", args=[self.monitor_id])

    @property
    def is_of_quality(self) -> bool:
        return self.kind in self.OF_QUALITY

    @property
    def causes_url(self) -> str:
        period = {"since": self.began_at, "until": self.ended_at}
        query = {name: time.isoformat() for name, time in period.items() if time}
        return reverse("monitor-causes", args=[self.monitor_id], query=query)

    @property
    def summary(self) -> str:
        if self.is_of_quality:
            now = describe_rate(self.passes, self.count)
            before = describe_rate(self.reference_passes, self.reference_count)
            if self.release and self.release.previous:
                new, last = self.release.revision.number, self.release.previous.number
                return f"Revision {new} passed {now}, against {before} for revision {last}."
            return f"The rate fell to {now}, from {before}."
        if self.kind == self.Kind.SILENCE:
            usual = f" Those hours usually bring {self.count:,}." if self.count else ""
            since = f"{self.began_at:%Y-%m-%d %H:%M} UTC"
            return f"No transcript came after {since}.{usual}"
        if not self.count:
            return "The monitor stopped scoring."
        return f"Of the last {self.count}, {self.count - self.passes} could not be scored."


def describe_rate(passes: int, count: int) -> str:
    from evalplatform_sdk.stats.wording import percent

    return f"{percent(passes / count)} ({passes:,} of {count:,})"

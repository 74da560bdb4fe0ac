"""Monitors, which score an agent's live transcripts, and what they found."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Count, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from agents.models import Agent, LanguageModel, Revision, Transcript
from evalplatform.accounts.models import ScopedQuerySet, User, ids_under
from evalplatform.accounts.models.scoping import M
from evalplatform.lib.fields import CharField, JsonField
from evalplatform.lib.models import Record
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.reasons import result_reason
from evals.models.executions import Execution
from evals.models.feedback import Thumb
from evals.models.tasks import Task

if TYPE_CHECKING:
    from evalplatform_sdk.scoring.results import FunctionResult

LONGEST_SILENCE_MINUTES = 365 * 24 * 60


class MonitorQuerySet(ScopedQuerySet["Monitor"]):
    """Its counts cover everyone's transcripts, so only those who see them all see a monitor."""

    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return Q(agent__in=ids_under(Agent.objects.with_runs_open_to, actor))

    def write_rule(self, actor: User) -> Q:
        return self.read_rule(actor) & Q(agent__in=ids_under(Agent.objects.ever_editable_by, actor))

    def alive(self) -> Self:
        return self.filter(agent__deleted_at=None)

    def with_counts(self) -> Self:
        """Each of `MonitorRollup.COUNTS`, over its whole history, and its `backlog`."""
        sums = {name: Coalesce(Sum(f"rollups__{name}"), 0) for name in MonitorRollup.COUNTS}
        waiting = MonitorResult.objects.waiting().filter(monitor=OuterRef("pk"))
        backlog = waiting.values("monitor").annotate(n=Count("pk")).values("n")
        return self.annotate(**sums, backlog=Coalesce(Subquery(backlog), 0))


class Monitor(Task):
    """A task whose list keeps growing. It is `completed` whenever it has caught up.

    `done_count` is the last `sequence` that it gave to a result.
    """

    class State(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        # It goes on by itself once there is room.
        OVER_BUDGET = "over_budget"
        # It could not go on, as with a wrong key. `message` says why, and it can be resumed.
        HALTED = "halted"

    name = CharField(max_length=255)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="monitors")
    # Whose rights it runs with: the last person who changed or resumed it.
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    functions = JsonField(default=list, blank=True)
    pass_threshold = models.FloatField(default=50)
    # Null if no function needs one.
    judge = models.ForeignKey(
        LanguageModel, models.PROTECT, null=True, blank=True, related_name="+"
    )
    filter = JsonField(default=dict, blank=True)
    # Goes up when one of the four above changes. Rates of different versions are not comparable.
    version = models.PositiveIntegerField(default=1)
    sample_rate = models.FloatField(
        default=1, validators=[MinValueValidator(0), MaxValueValidator(1)]
    )
    max_cost_per_day = models.FloatField(null=True, blank=True)
    # Null goes by its earlier traffic, and 0 never alerts.
    max_silence_minutes = models.PositiveIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(LONGEST_SILENCE_MINUTES)]
    )

    state = models.CharField(max_length=16, choices=State, default=State.ACTIVE)
    # Whether it has an open alert.
    alerting = models.BooleanField(default=False)
    # The fields of its `DropDetector`, and when the newest transcript that went into that began.
    detector = JsonField(default=dict, blank=True)
    newest_watched_at = models.DateTimeField(null=True, blank=True)
    # Whether each of the latest transcripts could be scored, as 1 or 0.
    scorings = models.CharField(max_length=255, blank=True)
    # The last day on which it spent anything, and how much.
    day = models.DateField(null=True, blank=True)
    day_cost = models.FloatField(default=0)
    # While it fills in the past: how far back it must go, and the transcript that it has reached.
    backfill_since = models.DateTimeField(null=True, blank=True)
    backfill_until = models.DateTimeField(null=True, blank=True)
    backfill_cursor = models.UUIDField(null=True, blank=True)
    # Results of earlier transcripts may be gone. To score those again would count them twice.
    pruned_before = models.DateTimeField(null=True, blank=True)

    objects = MonitorQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("monitor", args=[self.pk])

    @property
    def items(self) -> "MonitorResultQuerySet":
        return self.results.filter(backfilled=False) if self.holds_back_past else self.results.all()

    @property
    def holds_back_past(self) -> bool:
        """The second half of a day's budget is for live transcripts, which would go unwatched."""
        return self.max_cost_per_day is not None and self.cost_today >= self.max_cost_per_day / 2

    @property
    def options(self) -> RunOptions:
        rules = {"pass_threshold": self.pass_threshold, "require_all": True}
        return RunOptions.parse({"functions": self.functions, **rules})

    @property
    def cost_today(self) -> float:
        return self.day_cost if self.day == timezone.localdate() else 0


class OfMonitorQuerySet(ScopedQuerySet[M]):
    project_path = "monitor__project"
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return Q(monitor__in=ids_under(Monitor.objects.ever_visible_to, actor))

    def write_rule(self, actor: User) -> Q:
        return Q(monitor__in=ids_under(Monitor.objects.ever_editable_by, actor))


class MonitorResultQuerySet(OfMonitorQuerySet["MonitorResult"]):
    def waiting(self) -> Self:
        return self.filter(outcome="")

    def rated(self, thumb: str) -> Self:
        # The exclusion lets the database use the index, which leaves out the unrated.
        return self.filter(feedback=thumb).exclude(feedback="")


class MonitorResult(Record):
    """What became of one transcript that fits a monitor's filter. It goes when that does."""

    class Outcome(models.TextChoices):
        PASS = "pass"
        FAIL = "fail"
        ERROR = "error"
        SKIPPED = "skipped"
        UNSAMPLED = "unsampled", "Not in the sample"

    class SkipReason(models.TextChoices):
        INCOMPLETE = "incomplete", "The transcript is incomplete."
        PAUSED = "paused", "The monitor was paused."
        OVER_BUDGET = "over_budget", "The budget was spent."

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="results", db_index=False)
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="monitor_results")
    # These four are the transcript's, as the rollups counted it.
    revision = models.ForeignKey(
        Revision, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    occurred_at = models.DateTimeField()
    agent_cost = models.FloatField(null=True, blank=True)
    duration_ms = models.FloatField(null=True, blank=True)
    version = models.PositiveIntegerField()
    # Someone asked for it, so it says nothing of how the agent is doing now.
    backfilled = models.BooleanField(default=False)

    # Empty while it waits.
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    skip_reason = models.CharField(max_length=16, choices=SkipReason, blank=True)
    # Its place, from 1, among the monitor's passes, fails and errors in the order of their saving.
    sequence = models.PositiveBigIntegerField(null=True, blank=True)
    score = models.FloatField(null=True, blank=True)
    # These four are as in `JobResult`.
    functions = JsonField(default=list, blank=True)
    marks = JsonField(default=dict, blank=True)
    warnings = JsonField(default=list, blank=True)
    error = JsonField(null=True, blank=True)
    # The error is the agent's own, and no fault of scoring.
    agent_failed = models.BooleanField(default=False)
    scoring_cost = models.FloatField(null=True, blank=True)
    scored_at = models.DateTimeField(null=True, blank=True)
    # The transcript's `updated_at` when it was read for scoring.
    read_at = models.DateTimeField(null=True, blank=True)
    # What its users said, as the rollups counted it.
    feedback = models.CharField(max_length=8, choices=Thumb, blank=True, db_default="", default="")

    objects = MonitorResultQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["monitor", "transcript"], name="monitored_once"),
            models.UniqueConstraint(fields=["monitor", "sequence"], name="monitor_sequence_once"),
        ]
        indexes = [
            models.Index(fields=["monitor", "-occurred_at"]),
            models.Index(fields=["monitor", "outcome", "-occurred_at"]),
            models.Index(
                fields=["monitor", "backfilled", "occurred_at"],
                condition=Q(outcome=""),
                name="monitor_result_waiting",
            ),
            models.Index(
                fields=["monitor", "feedback", "-occurred_at"],
                condition=~Q(feedback=""),
                name="monitor_result_rated",
            ),
        ]

    def __str__(self) -> str:
        return f"Monitor result {self.pk.hex[:8]}"

    @cached_property
    def function_results(self) -> "list[FunctionResult]":
        from evalplatform_sdk.scoring.results import FunctionResult

        return [FunctionResult.model_validate(entry) for entry in self.functions]

    @property
    def reason(self) -> str:
        if self.skip_reason:
            return self.get_skip_reason_display()
        return result_reason(self.error, self.functions, self.warnings)

    @property
    def hour(self) -> datetime:
        return self.occurred_at.replace(minute=0, second=0, microsecond=0)

    @property
    def transcript_changed(self) -> bool:
        """More of the transcript came after it was scored."""
        return self.read_at is not None and self.transcript.updated_at > self.read_at


class MonitorRollup(Record):
    """The sums of one hour's results. It holds no text, and outlives them."""

    COUNTS = (
        *("volume", "pass_count", "fail_count", "error_count", "agent_error_count"),
        *("unsampled_count", "skipped_count", "incomplete_count", "paused_count"),
        *("over_budget_count", "up_count", "down_count"),
    )

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="rollups", db_index=False)
    # When the transcripts began, in UTC.
    hour = models.DateTimeField()
    revision = models.ForeignKey(
        Revision, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    version = models.PositiveIntegerField()

    # Every transcript that fits the filter, whether or not it was scored.
    volume = models.IntegerField(default=0)
    pass_count = models.IntegerField(default=0)
    fail_count = models.IntegerField(default=0)
    error_count = models.IntegerField(default=0)
    # Those of the errors in which the agent itself failed.
    agent_error_count = models.IntegerField(default=0)
    unsampled_count = models.IntegerField(default=0)
    # The sum of the three below.
    skipped_count = models.IntegerField(default=0)
    incomplete_count = models.IntegerField(default=0)
    paused_count = models.IntegerField(default=0)
    over_budget_count = models.IntegerField(default=0)
    # Transcripts that users rated, whether or not they were scored.
    up_count = models.IntegerField(default=0, db_default=0)
    down_count = models.IntegerField(default=0, db_default=0)
    # Sums over the volume, each with the number of transcripts for which it is known.
    agent_cost = models.FloatField(default=0)
    agent_cost_count = models.IntegerField(default=0)
    duration_ms = models.FloatField(default=0)
    duration_count = models.IntegerField(default=0)
    # For percentiles: counts by the bucket's upper bound, in milliseconds.
    durations = JsonField(default=dict, blank=True)
    scoring_cost = models.FloatField(default=0)

    objects = OfMonitorQuerySet["MonitorRollup"].as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["monitor", "hour", "version", "revision"], name="rollup_once"
            ),
            models.UniqueConstraint(
                fields=["monitor", "hour", "version"],
                condition=Q(revision=None),
                name="rollup_once_without_revision",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.hour:%Y-%m-%d %H:%M} UTC"


class MonitorReview(Record):
    """Some of a monitor's results, copied into an execution so that people can review them."""

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="reviews")
    execution = models.OneToOneField(Execution, models.CASCADE, related_name="monitor_review")
    version = models.PositiveIntegerField()
    # Drawn at random, from so many passes and fails. Only such a sample can audit the judge.
    sampled = models.BooleanField(default=False)
    pass_count = models.PositiveIntegerField(default=0)
    fail_count = models.PositiveIntegerField(default=0)

    objects = OfMonitorQuerySet["MonitorReview"].as_manager()

    def __str__(self) -> str:
        return f"Monitor review {self.pk.hex[:8]}"

from typing import Self, cast
from uuid import UUID

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse

from agents.models import Agent, Revision
from agents.models.agents import follows_run_visibility
from evalplatform.accounts.models import ProjectRecord, ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import CharField, TextField
from evalplatform.lib.models import Record
from evals.models.eval_runs import EvalRun
from evals.models.executions import Execution

MAX_TRANSCRIPTS = 1000


class ScheduleQuerySet(ScopedQuerySet["Schedule"]):
    """A schedule is as open as the executions that it launches."""

    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        replays = follows_run_visibility(actor, owner="owner")
        return replays | Q(eval_run__in=ids_under(EvalRun.objects.visible_to, actor))

    def write_rule(self, actor: User) -> Q:
        mine = Q(owner=actor) | Q(agent__in=ids_under(Agent.objects.ever_editable_by, actor))
        replays = follows_run_visibility(actor, owner="owner") & mine
        return replays | Q(eval_run__in=ids_under(EvalRun.objects.editable_by, actor))

    def of_agent(self, agent: Agent | UUID) -> Self:
        return self.filter(Q(agent=agent) | Q(eval_run__agent=agent))


class Schedule(ProjectRecord):
    """Launches an eval run, or replays an agent's latest transcripts, unasked."""

    class State(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        # Its owner may no longer launch it.
        STOPPED = "stopped"

    # Whoever last changed or resumed it, so that no one borrows another's rights.
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    eval_run = models.ForeignKey(
        EvalRun, models.CASCADE, null=True, blank=True, related_name="schedules"
    )
    # It checks the revision, where it would otherwise only launch the eval run.
    runs_check = models.BooleanField(default=False)
    allow_side_effects = models.BooleanField(default=False)
    # These three describe a replay.
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, blank=True, related_name="+")
    transcript_count = models.PositiveSmallIntegerField(
        default=20, validators=[MinValueValidator(1), MaxValueValidator(MAX_TRANSCRIPTS)]
    )
    pass_threshold = models.FloatField(
        default=90, validators=[MinValueValidator(0), MaxValueValidator(100)]
    )

    cron = CharField(max_length=255, blank=True)
    time_zone = CharField(max_length=64, default="UTC")
    on_new_revision = models.BooleanField(default=False)

    state = models.CharField(max_length=16, choices=State, default=State.ACTIVE)
    # Why it stopped, or why its last tick launched nothing.
    problem = TextField(blank=True)
    next_run_at = models.DateTimeField(null=True, blank=True)

    objects = ScheduleQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(eval_run=None) ^ Q(agent=None), name="schedule_has_one_target"
            )
        ]

    def __str__(self) -> str:
        return str(self.eval_run) if self.eval_run else f"Replay on {self.agent}"

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.pk])

    @property
    def target_agent(self) -> Agent:
        return self.eval_run.agent if self.eval_run else cast(Agent, self.agent)


class TickQuerySet(ScopedQuerySet["Tick"]):
    project_path = "schedule__project"
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        # A replay that an earlier owner launched may be hidden from the present one.
        shown = Q(execution__in=ids_under(Execution.objects.visible_to, actor)) | Q(execution=None)
        return shown & Q(schedule__in=ids_under(Schedule.objects.visible_to, actor))

    def waiting(self) -> Self:
        return self.filter(state=Tick.State.WAITING)

    def running(self) -> Self:
        """Those whose execution, or its check, has not ended. A paused one has not."""
        checking = Q(
            execution__as_candidate__isnull=False, execution__as_candidate__finished_at=None
        )
        return self.filter(Q(execution__isnull=False, execution__finished_at=None) | checking)


class Tick(Record):
    """One occasion for a schedule to launch, and what came of it."""

    class Cause(models.TextChoices):
        CRON = "cron", "Its time"
        REVISION = "revision", "A new revision"
        MANUAL = "manual", "Run now"

    class State(models.TextChoices):
        WAITING = "waiting"
        LAUNCHED = "launched"
        SKIPPED = "skipped"
        FAILED = "failed"

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="ticks")
    cause = models.CharField(max_length=16, choices=Cause)
    # Null is whichever is active when it launches.
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, blank=True, related_name="+")
    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    message = TextField(blank=True)
    execution = models.ForeignKey(
        Execution, models.SET_NULL, null=True, blank=True, related_name="+"
    )

    objects = TickQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["schedule"], condition=Q(state="waiting"), name="tick_waiting")
        ]

    def __str__(self) -> str:
        return f"Tick {self.pk.hex[:8]}"

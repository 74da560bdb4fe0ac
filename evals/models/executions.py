from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Now

from agents.models import Agent, LanguageModel, Revision
from agents.models.agents import follows_run_visibility
from evalplatform.accounts.models import ProjectRecord, ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import CharField, JsonField, TextField
from evalplatform.lib.models import Record
from evalplatform.lib.paths import path_to
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.warnings import execution_warnings
from evalplatform_sdk.stats.metrics import DETAIL_KEYS
from evals.models.eval_runs import EvalRun
from evals.models.matrices import Matrix
from evals.models.sets import EvalSet
from evals.plan import Plan


class ExecutionQuerySet(ScopedQuerySet["Execution"]):
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        direct = Q(eval_run=None) & follows_run_visibility(actor)
        return Q(eval_run__in=ids_under(EvalRun.objects.visible_to, actor)) | direct

    def write_rule(self, actor: User) -> Q:
        direct = Q(eval_run=None, agent__in=ids_under(Agent.objects.ever_editable_by, actor))
        by_eval_run = Q(eval_run__in=ids_under(EvalRun.objects.editable_by, actor))
        return by_eval_run | direct & follows_run_visibility(actor)

    def unfinished(self) -> Self:
        return self.filter(finished_at=None)

    def runnable(self) -> Self:
        return self.filter(status__in=Execution.RUNNABLE)

    def full_runs(self) -> Self:
        """Those that may stand as a baseline, a headline or grounds for promotion."""
        whole = self.filter(status=Execution.Status.COMPLETED, partial=False)
        return whole.exclude(kind=Execution.Kind.VARIANT)

    def for_lists(self) -> Self:
        """With what a badge needs and the revision's name, and without what is bulky."""
        marked = self.for_badges().annotate(worse_than=F("summary__worse_than"))
        return marked.defer("summary", "revision__content", *Execution.BULKY)

    def with_liveness(self) -> Self:
        """`is_live`: its counts may still move, as they do while a paused one's cases finish.

        It is read with the counts, so that a page never stops following just short of the last.
        """
        held = Exists(Lease.objects.filter(execution=OuterRef("pk"), expires_at__gt=Now()))
        return self.annotate(is_live=Q(status__in=Execution.RUNNABLE) | held)

    def with_origin(self) -> Self:
        """`by_client`, without reading the plan."""
        return self.annotate(by_client=Q(revision__kind="client") & ~Q(kind=Execution.Kind.SCORE))

    def for_badges(self) -> Self:
        marked = self.with_liveness().with_origin().select_related("revision")
        return marked.annotate(
            queue_paused=F("project__queue_paused"),
            decision=F("as_candidate__decision"),
            is_unreleased=Q(revision__number__gt=F("agent__active_revision__number")),
        )


class Execution(ProjectRecord):
    """One launch on one revision."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        PAUSED = "paused"
        COMPLETED = "completed"
        # It could not go on, as with a wrong key. `message` says why, and it can be resumed.
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Verdict(models.TextChoices):
        PASSED = "passed"
        FAILED = "failed"
        INCONCLUSIVE = "inconclusive"

    class Kind(models.TextChoices):
        RUN = "run"
        REPLAY = "replay"
        # Transcripts, scored as they are.
        SCORE = "score"
        RESCORE = "rescore", "Re-score"
        RECHECK = "recheck"
        # One of a matrix's. It becomes a plain run if it is made a candidate.
        VARIANT = "variant"

    RUNNABLE = (Status.PENDING, Status.RUNNING)
    UNDERWAY = (*RUNNABLE, Status.PAUSED, Status.FAILED)
    # Lists leave these unread.
    BULKY = ("frozen_plan", "reference_ids")

    name = CharField(max_length=255)
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.RUN)
    eval_run = models.ForeignKey(
        EvalRun, models.CASCADE, null=True, blank=True, related_name="executions"
    )
    eval_set = models.ForeignKey(
        EvalSet, models.PROTECT, null=True, blank=True, related_name="executions"
    )
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="executions")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="executions")
    judge = models.ForeignKey(
        LanguageModel, models.PROTECT, null=True, blank=True, related_name="+"
    )
    user_model = models.ForeignKey(
        LanguageModel, models.PROTECT, null=True, blank=True, related_name="+"
    )
    # The execution that this one re-scores or rechecks.
    source = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="follow_ups"
    )
    matrix = models.ForeignKey(
        Matrix, models.SET_NULL, null=True, blank=True, related_name="executions"
    )
    # Its name within its matrix.
    variant = CharField(max_length=255, blank=True, db_default="")
    frozen_plan = JsonField()
    # The transcripts that it replays, in case order, when it was launched on them directly.
    reference_ids = JsonField(default=list, blank=True)
    partial = models.BooleanField(default=False)
    has_restricted_cases = models.BooleanField(default=False)
    needs_environment = models.BooleanField(default=False)
    idempotency_key = CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # Why it is paused or could not go on.
    message = TextField(blank=True)
    # It paused at a cap, and goes on by itself once there is room.
    over_budget = models.BooleanField(default=False)
    total_count = models.PositiveIntegerField(default=0)
    pass_count = models.PositiveIntegerField(default=0)
    fail_count = models.PositiveIntegerField(default=0)
    error_count = models.PositiveIntegerField(default=0)
    cancelled_count = models.PositiveIntegerField(default=0)
    # Spent by the agent, the judge and simulated users. Null while no call's cost is known.
    cost = models.FloatField(null=True, blank=True)
    tokens = models.PositiveBigIntegerField(default=0)
    # The simulated users' part of those.
    user_cost = models.FloatField(null=True, blank=True)
    user_tokens = models.PositiveBigIntegerField(default=0, db_default=0)
    max_cost = models.FloatField(null=True, blank=True)
    max_tokens = models.PositiveBigIntegerField(null=True, blank=True)

    # Set when it ends. `evals.engine.summary` lists the keys of the summary.
    verdict = models.CharField(max_length=16, choices=Verdict, blank=True)
    score = models.FloatField(null=True, blank=True)
    summary = JsonField(default=dict, blank=True)

    queued_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    last_activity_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = ExecutionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "-created_at"]),
            models.Index(fields=["status"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "created_by", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="launch_once",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.pk.hex[:8]})"

    def get_absolute_url(self) -> str:
        return path_to("execution", self.pk)

    @cached_property
    def plan(self) -> Plan:
        return Plan.model_validate(self.frozen_plan)

    @cached_property
    def worse_than(self) -> Json | None:
        """The `id` and `revision` number of its baseline, if it was worse when it ended."""
        return self.summary.get("worse_than")

    @cached_property
    def decision(self) -> str | None:
        """That of the check whose first runs it is, if any."""
        return self.as_candidate.decision if hasattr(self, "as_candidate") else None

    @cached_property
    def is_unreleased(self) -> bool:
        """Its revision is newer than the active one."""
        active = self.agent.active_revision
        return active is not None and self.revision.number > active.number

    @cached_property
    def by_client(self) -> bool:
        """Its answers were uploaded by a client that ran the agent."""
        return self.plan.agent.is_uploaded and self.kind != self.Kind.SCORE

    @cached_property
    def queue_paused(self) -> bool:
        return self.project.queue_paused

    @property
    def waits_for_queue(self) -> bool:
        return self.status in self.RUNNABLE and self.queue_paused

    @property
    def early_stop(self) -> Json | None:
        """An `EarlyStop`, if it skipped cases once its comparison was settled."""
        return self.summary.get("early_stop")

    @property
    def warnings(self) -> dict[str, str]:
        """What must be read beside the verdict, by kind."""
        return execution_warnings(self.summary.get("warning_counts", {}))

    @property
    def ended_count(self) -> int:
        return self.pass_count + self.fail_count + self.error_count

    @property
    def remaining_count(self) -> int:
        return self.total_count - self.ended_count - self.cancelled_count

    @property
    def pass_rate(self) -> float | None:
        return self.pass_count / self.ended_count if self.ended_count else None

    def _function_figures(self) -> list[Json]:
        """Labels and fields' names come from cases, which not every reader of these may see."""
        hidden = DETAIL_KEYS if self.has_restricted_cases else ()
        return [
            {name: figure for name, figure in function.items() if name not in hidden}
            for function in self.summary.get("functions", [])
        ]

    def figures(self) -> Json:
        """The figures that every interface reports, under the keys of `run --json`."""
        return {
            "id": str(self.pk),
            "name": self.name,
            "status": self.status,
            "message": self.message,
            "partial": self.partial,
            "early_stop": self.early_stop,
            "verdict": self.verdict or None,
            "reason": self.summary.get("reason", ""),
            "warnings": list(self.warnings.values()),
            "warning_counts": self.summary.get("warning_counts", {}),
            "score": self.score,
            "total_count": self.total_count,
            "pass_count": self.pass_count,
            "fail_count": self.fail_count,
            "error_count": self.error_count,
            "cancelled_count": self.cancelled_count,
            "pass_rate": self.pass_rate,
            "pass_rate_interval": self.summary.get("pass_rate_interval"),
            "clustered_error": self.summary.get("clustered_error"),
            "pass_hat_k": self.summary.get("pass_hat_k", {}),
            "pass_at_k": self.summary.get("pass_at_k", {}),
            "functions": self._function_figures(),
            "cost": self.cost,
            "tokens": self.tokens,
            "user_cost": self.user_cost,
            "user_tokens": self.user_tokens,
        }


class Lease(Record):
    """One job's hold on some of an execution's results, and on a share of its concurrency."""

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="leases")
    slots = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Lease {self.pk.hex[:8]}"

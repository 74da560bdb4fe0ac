from typing import TYPE_CHECKING, Self
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from agents.models import Revision
from evalplatform.accounts.models import ProjectRecord, ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import CharField, JsonField, TextField
from evalplatform.lib.models import Record
from evalplatform_sdk.lib.values import Json
from evals.models.cases import follows_its_source
from evals.models.eval_runs import EvalRun
from evals.models.executions import Execution, ExecutionQuerySet
from evals.models.results import JobResult

if TYPE_CHECKING:
    from evalplatform_sdk.stats.decision import Decision


class CheckQuerySet(ScopedQuerySet["Check"]):
    """A decision names cases, so it is only for those who may see every one of them."""

    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return self._case_rule(actor) & Q(eval_run__in=ids_under(EvalRun.objects.visible_to, actor))

    def write_rule(self, actor: User) -> Q:
        editable = Q(eval_run__in=ids_under(EvalRun.objects.editable_by, actor))
        return self._case_rule(actor) & editable

    def unfinished(self) -> Self:
        return self.filter(finished_at=None)

    def involving(self, execution: Execution | UUID) -> Self:
        reruns = CheckRerun.objects.filter(execution=execution)
        return self.filter(Q(candidate=execution) | Q(pk__in=reruns.values("parent")))

    def _case_rule(self, actor: User) -> Q:
        hidden = JobResult.objects.exclude(follows_its_source(actor, "case__"))
        sees_all = ~Exists(hidden.filter(execution=OuterRef("candidate")))
        return Q(sees_all) | Q(candidate__has_restricted_cases=False)


class Check(ProjectRecord):
    """Decides whether a revision may ship: its first runs, its reruns, and what they showed."""

    class Outcome(models.TextChoices):
        SHIP = "ship"
        HOLD = "hold"
        UNDECIDED = "undecided"

    eval_run = models.ForeignKey(EvalRun, models.CASCADE, related_name="checks")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="checks")
    # Whoever started or last resumed it. Reruns are launched with their rights.
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # The first runs.
    candidate = models.OneToOneField(Execution, models.CASCADE, related_name="as_candidate")
    # The latest execution that the baseline's runs came from. Both are null for a file.
    baseline = models.ForeignKey(
        Execution, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    baseline_revision = models.ForeignKey(
        Revision, models.PROTECT, null=True, blank=True, related_name="+"
    )
    # [fingerprint, passes, runs] by case. Copied, so that deleting the baseline changes nothing.
    baseline_tallies = JsonField(default=dict, blank=True)
    # Sentences, known from the start, that say why the runs could hide a break.
    obstacles = JsonField(default=list, blank=True)
    allow_side_effects = models.BooleanField(default=False)
    stop_early = models.BooleanField(default=False)
    errors_retried = models.BooleanField(default=False)

    # Empty until it ends.
    decision = models.CharField(max_length=16, choices=Outcome, blank=True)
    # The `Decision` on the runs so far, which `evaluation` reads.
    report = JsonField(default=dict, blank=True)
    # Broken cases that fail on the baseline now too.
    failing_on_baseline = JsonField(default=list, blank=True)
    # Why it ended before it had made its runs. It can then be resumed.
    stop_reason = TextField(blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = CheckQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "-created_at"]),
            models.Index(fields=["created_at"], condition=Q(finished_at=None), name="check_open"),
        ]

    def __str__(self) -> str:
        return f"Check {self.pk.hex[:8]}"

    def get_absolute_url(self) -> str:
        return reverse("check", args=[self.pk])

    @property
    def executions(self) -> ExecutionQuerySet:
        """All that it launched, oldest first."""
        own = Q(pk=self.candidate_id) | Q(pk__in=self.reruns.values("execution"))
        return Execution.objects.filter(own).order_by("created_at")

    @property
    def current(self) -> Execution | None:
        """The execution that it waits for. It runs one at a time."""
        return None if self.finished_at else self.executions.unfinished().first()

    @property
    def status(self) -> str:
        """One of "running", "paused", "stopped" and "completed"."""
        if self.finished_at:
            return "stopped" if self.stop_reason else "completed"
        current = self.current
        return "paused" if current and current.status == Execution.Status.PAUSED else "running"

    @property
    def evaluation(self) -> "Decision | None":
        """None until the first runs have ended. Only a finished check's is final."""
        from evalplatform_sdk.stats.decision import Decision

        return Decision.model_validate(self.report) if self.report else None

    @property
    def summary(self) -> str:
        if self.finished_at:
            return str(self.report["summary"])
        current = self.current
        if current is None or current.status != Execution.Status.PAUSED:
            return "The check is running."
        if current.over_budget:
            return f"The check has spent its budget. To go on, raise that of {current}."
        return f"The check is paused. {current.message}"

    def figures(self) -> Json:
        """What every interface reports, under the keys of `check --json`."""
        lists = ("broken", "unsettled", "accepted", "flaky", "added", "edited", "removed", "cases")
        return {
            "id": str(self.pk),
            "status": self.status,
            "decision": self.decision or None,
            "summary": self.summary,
            **{name: self.report.get(name, []) for name in lists},
            "failing_on_baseline": self.failing_on_baseline,
            "compared": self.report.get("compared", 0),
            "runs": self.report.get("runs", 0),
            "detectable_drop": self.report.get("detectable_drop"),
            "eval_run_id": str(self.eval_run_id),
            "revision_id": str(self.revision_id),
            "candidate_id": str(self.candidate_id),
            "baseline_id": self.baseline_id and str(self.baseline_id),
        }


class CheckRerun(Record):
    """An execution that a check launched after its first runs."""

    class Purpose(models.TextChoices):
        BASELINE = "baseline", "Completes the baseline"
        SUSPECTS = "suspects", "Runs suspects again"
        BROKEN = "broken", "Runs broken cases on the baseline"

    # A model cannot have a field named `check`.
    parent = models.ForeignKey(Check, models.CASCADE, related_name="reruns", db_index=False)
    number = models.PositiveSmallIntegerField()
    purpose = models.CharField(max_length=16, choices=Purpose)
    execution = models.OneToOneField(Execution, models.CASCADE, related_name="as_rerun")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["parent", "number"], name="rerun_once")]

    def __str__(self) -> str:
        return f"Rerun {self.number}"


class AcceptedBreak(Record):
    """Someone's word that a case was meant to change."""

    parent = models.ForeignKey(
        Check, models.CASCADE, related_name="accepted_breaks", db_index=False
    )
    case_key = CharField(max_length=255)
    reason = TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["parent", "case_key"], name="accepted_once")]

    def __str__(self) -> str:
        return self.case_key

from functools import cached_property
from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from agents.models import Transcript
from evalplatform.accounts.models import RoleName, ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import JsonField
from evalplatform.lib.models import Record
from evalplatform.lib.paths import path_to
from evalplatform_sdk.scoring.reasons import result_reason
from evals.models.cases import CaseVersion, TestCase, follows_its_source
from evals.models.executions import Execution

if TYPE_CHECKING:
    from evalplatform_sdk.scoring.results import FunctionResult


class JobResultQuerySet(ScopedQuerySet["JobResult"]):
    project_path = "execution__project"
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return Q(execution__in=ids_under(Execution.objects.visible_to, actor)) & self._case_rule(
            actor
        )

    def write_rule(self, actor: User) -> Q:
        return Q(execution__in=ids_under(Execution.objects.editable_by, actor)) & self._case_rule(
            actor
        )

    def of(self, execution: Execution, actor: User) -> Self:
        """`visible_to`, more cheaply, for an execution that the actor is known to see."""
        results = self.filter(execution=execution)
        is_admin = actor.project_roles.has(RoleName.ADMIN, execution.project_id)
        if is_admin or not execution.has_restricted_cases:
            return results
        return results.filter(self._case_rule(actor))

    def flaky_in(self, execution: Execution) -> Self:
        """Those of the cases that both passed and failed in this execution."""
        passed, failed = (
            execution.results.filter(outcome=outcome).values("case") for outcome in ("pass", "fail")
        )
        return self.filter(case__in=passed).filter(case__in=failed)

    def open(self) -> Self:
        return self.filter(state__in=JobResult.OPEN)

    def in_order(self) -> Self:
        return self.order_by("position")

    def _case_rule(self, actor: User) -> Q:
        return follows_its_source(actor, "case__")


class JobResult(Record):
    """One repeat of one case in one execution."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ACTIVE = "active"
        # Scored, as a pass or a fail.
        COMPLETED = "completed"
        # Ended as an error.
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Outcome(models.TextChoices):
        PASS = "pass"
        FAIL = "fail"
        ERROR = "error"

    OPEN = (State.WAITING, State.ACTIVE)

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="results", db_index=False)
    case = models.ForeignKey(TestCase, models.PROTECT, related_name="results")
    version = models.ForeignKey(CaseVersion, models.PROTECT, related_name="+", db_index=False)
    # Its place in the execution: by case, then by repeat. Repeats count from 0.
    position = models.PositiveIntegerField()
    repeat = models.PositiveSmallIntegerField(default=0)
    must_pass = models.BooleanField(default=False)
    function_count = models.PositiveSmallIntegerField(default=1)

    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    lease_id = models.UUIDField(null=True, blank=True)
    # A call that is unsafe to repeat has been, or is about to be, sent.
    unsafe_sent = models.BooleanField(default=False)
    tries = models.PositiveSmallIntegerField(default=0)
    # False once it was taken off the queue's list.
    listed = models.BooleanField(default=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    # A re-score shares the transcripts of the execution that it re-scores.
    transcript = models.ForeignKey(
        Transcript, models.PROTECT, null=True, blank=True, related_name="results"
    )
    outcome = models.CharField(max_length=8, choices=Outcome, blank=True)
    score = models.FloatField(null=True, blank=True)
    # `FunctionResult`s, with judges' prompts and replies.
    functions = JsonField(default=list, blank=True)
    # `FunctionResult.mark` by function key: enough for rates, and far quicker to read.
    marks = JsonField(default=dict, blank=True)
    # Keys of `evalplatform_sdk.scoring.warnings.KINDS`.
    warnings = JsonField(default=list, blank=True)
    # A `Failure`, when the outcome is an error.
    error = JsonField(null=True, blank=True)

    objects = JobResultQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["execution", "position"], name="result_once")
        ]
        indexes = [
            # A result without an outcome is still to run, so this also finds the next ones.
            models.Index(fields=["execution", "outcome", "position"]),
            models.Index(
                fields=["lease_id"], condition=Q(lease_id__isnull=False), name="result_leased"
            ),
        ]

    def __str__(self) -> str:
        return f"Result {self.pk.hex[:8]}"

    def get_absolute_url(self) -> str:
        return path_to("result", self.pk)

    @cached_property
    def function_results(self) -> "list[FunctionResult]":
        from evalplatform_sdk.scoring.results import FunctionResult

        return [FunctionResult.model_validate(entry) for entry in self.functions]

    @property
    def reason(self) -> str:
        return result_reason(self.error, self.functions, self.warnings)


def transcripts_of_visible_results(actor: User) -> Q:
    return Q(Exists(JobResult.objects.visible_to(actor).filter(transcript=OuterRef("pk"))))

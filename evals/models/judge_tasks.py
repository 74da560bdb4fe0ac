"""Work that is put to a judge in the background, outside any execution."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models import OuterRef, Q
from django.db.models.functions import Coalesce
from django.urls import reverse

from agents.models import LanguageModel
from evalplatform.accounts.models import ScopedQuerySet, User, ids_under
from evalplatform.lib.fields import CharField, JsonField, TextField
from evalplatform_sdk.runtime.specs import Endpoint
from evals.models.executions import Execution
from evals.models.results import JobResult
from evals.models.reviews import OfResultQuerySet, Review, follows_result
from evals.models.tasks import Task, TaskItem

if TYPE_CHECKING:
    from evalplatform_sdk.scoring.judging.pairwise import Preference
    from evalplatform_sdk.scoring.results import CaseScore


class JudgeTask(Task):
    """Its `items` are written when it starts, and each gets a `ruling`."""

    judge = models.ForeignKey(LanguageModel, models.PROTECT, related_name="+")
    frozen_judge = JsonField()

    # The name of its page.
    route: str

    class Meta:
        abstract = True

    @cached_property
    def endpoint(self) -> Endpoint:
        return Endpoint.model_validate(self.frozen_judge)

    def get_absolute_url(self) -> str:
        return reverse(self.route, args=[self.pk])


class JudgeItem(TaskItem):
    # With the judge's prompts and replies.
    ruling = JsonField(null=True, blank=True)

    class Meta(TaskItem.Meta):
        abstract = True


class JudgeTrialQuerySet(ScopedQuerySet["JudgeTrial"]):
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return Q(execution__in=ids_under(Execution.objects.visible_to, actor))

    def write_rule(self, actor: User) -> Q:
        return Q(execution__in=ids_under(Execution.objects.editable_by, actor))


class JudgeTrial(JudgeTask):
    """An execution's reviewed results, scored again with another judge or prompt."""

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="judge_trials")
    # The key of the function that gets the prompt. Both are empty when only the model is new.
    function = CharField(max_length=255, blank=True)
    prompt = TextField(blank=True)
    adopted_at = models.DateTimeField(null=True, blank=True)

    route = "judge-trial"

    objects = JudgeTrialQuerySet.as_manager()


class TrialResultQuerySet(OfResultQuerySet["TrialResult"]):
    def with_reviews(self) -> Self:
        """`verdict` is the latest from the random sample, else the latest of any."""
        reviews = Review.objects.of_latest_try().filter(result=OuterRef("result"))
        drawn = reviews.filter(item__sampled=True).latest_value("verdict")
        return self.annotate(
            sampled_verdict=drawn, verdict=Coalesce(drawn, reviews.latest_value("verdict"))
        )


class TrialResult(JudgeItem):
    task = models.ForeignKey(JudgeTrial, models.CASCADE, related_name="items", db_index=False)
    result = models.ForeignKey(JobResult, models.CASCADE, related_name="+")

    objects = TrialResultQuerySet.as_manager()

    @cached_property
    def value(self) -> "CaseScore | None":
        from evalplatform_sdk.scoring.results import CaseScore

        return CaseScore.model_validate(self.ruling) if self.outcome else None


class PairwiseJudgementQuerySet(ScopedQuerySet["PairwiseJudgement"]):
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        visible = ids_under(Execution.objects.visible_to, actor)
        return Q(baseline__in=visible, candidate__in=visible)

    def write_rule(self, actor: User) -> Q:
        return Q(
            baseline__in=ids_under(Execution.objects.visible_to, actor),
            candidate__in=ids_under(Execution.objects.editable_by, actor),
        )


class PairwiseJudgement(JudgeTask):
    """Which of two executions' answers a judge prefers, case by case."""

    baseline = models.ForeignKey(Execution, models.CASCADE, related_name="+")
    candidate = models.ForeignKey(Execution, models.CASCADE, related_name="+")
    criteria = TextField(blank=True)
    # Cases that are on one side only, were edited between the two, or lack an answer.
    unpaired_count = models.PositiveIntegerField(default=0)

    route = "pairwise"

    objects = PairwiseJudgementQuerySet.as_manager()


class JudgedPairQuerySet(ScopedQuerySet["JudgedPair"]):
    project_path = "task__project"
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return follows_result(actor, "baseline") & follows_result(actor, "candidate")


class JudgedPair(JudgeItem):
    task = models.ForeignKey(
        PairwiseJudgement, models.CASCADE, related_name="items", db_index=False
    )
    baseline = models.ForeignKey(JobResult, models.CASCADE, related_name="+")
    candidate = models.ForeignKey(JobResult, models.CASCADE, related_name="+")
    # How the two orders relate, as `Preference.position` says.
    order_effect = models.CharField(max_length=16, blank=True)

    objects = JudgedPairQuerySet.as_manager()

    @cached_property
    def value(self) -> "Preference | None":
        from evalplatform_sdk.scoring.judging.pairwise import Preference

        return Preference.model_validate(self.ruling) if self.outcome else None

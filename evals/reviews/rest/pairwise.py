"""The pairwise judge."""

from typing import Any
from uuid import UUID

from django_filters import ChoiceFilter, UUIDFilter
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import LanguageModel
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter
from evalplatform.api.serializers import BlankAsNull, RecordOutput
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.judge_reports import PairwiseReport
from evals.models import Execution, JudgedPair, PairwiseJudgement
from evals.reviews.rest.judge_tasks import TASK_FIELDS, JudgeTaskViewSet
from evals.reviews.services.pairwise import WINNERS, judge_pairwise, pairwise_report


class PairwiseBody(Body):
    baseline_id: UUID
    candidate_id: UUID
    judge_id: UUID | None = Field(
        default=None, description="By default the candidate's judge, else the project's."
    )
    criteria: str = Field(default="", description="What makes one answer better than another.")


class PairwiseOutput(RecordOutput):
    class Meta:
        model = PairwiseJudgement
        fields = [*TASK_FIELDS, "baseline_id", "candidate_id", "criteria"]


class ReportedPairwiseOutput(PairwiseOutput):
    report = serializers.SerializerMethodField()

    class Meta(PairwiseOutput.Meta):
        fields = [*PairwiseOutput.Meta.fields, "report"]

    @extend_schema_field(PairwiseReport)  # type: ignore[arg-type]  # It takes pydantic models too.
    def get_report(self, judgement: PairwiseJudgement) -> Json:
        report = pairwise_report(actor=self.context["view"].actor, judgement=judgement)
        return report.model_dump(mode="json")


class JudgedPairOutput(RecordOutput):
    case = serializers.CharField(source="candidate.case.key")
    baseline_result_id = serializers.UUIDField(source="baseline_id")
    candidate_result_id = serializers.UUIDField(source="candidate_id")
    winner = BlankAsNull(source="outcome")
    order_effect = BlankAsNull()

    class Meta:
        model = JudgedPair
        fields = [
            "id",
            "case",
            "baseline_result_id",
            "candidate_result_id",
            "winner",
            "order_effect",
            "ruling",
        ]


class PairwiseFilter(RecordFilter):
    baseline_id = UUIDFilter("baseline")
    candidate_id = UUIDFilter("candidate")


class JudgedPairFilter(RecordFilter):
    winner = ChoiceFilter("outcome", choices=list(WINNERS.items()))


class PairwiseViewSet(JudgeTaskViewSet):
    """Which of two executions' answers a judge prefers, asked in both orders."""

    queryset = PairwiseJudgement.objects.select_related("created_by")
    serializer_class, list_serializer_class = ReportedPairwiseOutput, PairwiseOutput
    filterset_class = PairwiseFilter

    @extend_schema(request=PairwiseBody, responses={201: ReportedPairwiseOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Start judging in the background. Poll it until its status is no longer `running`."""
        body = self.body(PairwiseBody)
        judgement = judge_pairwise(
            actor=self.actor,
            baseline=self.lookup(Execution, body.baseline_id),
            candidate=self.lookup(Execution, body.candidate_id),
            judge=self.lookup(LanguageModel, body.judge_id) if body.judge_id else None,
            criteria=body.criteria,
        )
        return self.show(judgement, 201)


class JudgedPairViewSet(mixins.ListModelMixin, ProjectViewSet):
    """Each case's winner, with the judge's prompt and reply in both orders."""

    queryset = JudgedPair.objects.select_related("candidate__case")
    serializer_class, filterset_class = JudgedPairOutput, JudgedPairFilter
    ordering = ("position", "pk")
    parent_model, parent_kwarg = PairwiseJudgement, "pairwise_id"

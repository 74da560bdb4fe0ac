"""The audit of an execution's judge, and trials of other judges."""

from typing import Any
from uuid import UUID

from django_filters import UUIDFilter
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import LanguageModel
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter
from evalplatform.api.serializers import BlankAsNull, RecordOutput
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.judge_reports import JudgeAudit, TrialReport
from evals.models import Execution, JudgeTrial, TrialResult
from evals.reviews.rest.judge_tasks import TASK_FIELDS, JudgeTaskViewSet
from evals.reviews.services.audits import audit_judge
from evals.reviews.services.trials import adopt, trial_report, try_judge


class TrialBody(Body):
    execution_id: UUID
    judge_id: UUID | None = Field(default=None, description="By default, the execution's.")
    prompt: str = ""
    function: str = Field(default="", description="Whose prompt, if several functions are judges.")


class JudgeTrialOutput(RecordOutput):
    class Meta:
        model = JudgeTrial
        fields = [*TASK_FIELDS, "execution_id", "function", "prompt", "adopted_at"]


class ReportedJudgeTrialOutput(JudgeTrialOutput):
    report = serializers.SerializerMethodField()

    class Meta(JudgeTrialOutput.Meta):
        fields = [*JudgeTrialOutput.Meta.fields, "report"]

    @extend_schema_field(TrialReport)  # type: ignore[arg-type]  # It takes pydantic models too.
    def get_report(self, trial: JudgeTrial) -> Json:
        return trial_report(actor=self.context["view"].actor, trial=trial).model_dump(mode="json")


class TrialResultOutput(RecordOutput):
    case = serializers.CharField(source="result.case.key")
    current_outcome = serializers.CharField(source="result.outcome")
    outcome = BlankAsNull()
    review_verdict = serializers.CharField(source="verdict")

    class Meta:
        model = TrialResult
        fields = [
            "id",
            "result_id",
            "case",
            "current_outcome",
            "outcome",
            "review_verdict",
            "ruling",
        ]


class TrialFilter(RecordFilter):
    execution_id = UUIDFilter("execution")


class AuditViewSet(ProjectViewSet):
    needs_evals = True
    parent_model, parent_kwarg = Execution, "execution_id"

    @extend_schema(responses=JudgeAudit)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """How far the execution's verdicts agree with the reviews of its random sample."""
        found = audit_judge(actor=self.actor, execution=self.parent)
        return Response(found.model_dump(mode="json"))


class TrialViewSet(JudgeTaskViewSet):
    """Other judges or prompts, tried on an execution's reviewed results."""

    queryset = JudgeTrial.objects.select_related("created_by")
    serializer_class, list_serializer_class = ReportedJudgeTrialOutput, JudgeTrialOutput
    filterset_class = TrialFilter

    @extend_schema(request=TrialBody, responses={201: ReportedJudgeTrialOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Start a trial in the background. Poll it until its status is no longer `running`."""
        body = self.body(TrialBody)
        trial = try_judge(
            actor=self.actor,
            execution=self.lookup(Execution, body.execution_id),
            judge=self.lookup(LanguageModel, body.judge_id) if body.judge_id else None,
            prompt=body.prompt,
            function=body.function,
        )
        return self.show(trial, 201)

    @extend_schema(request=None)
    @action(methods=["post"], detail=True)
    def adopt(self, request: Request, **path: Any) -> Response:
        """Give the execution's eval run this judge and prompt."""
        trial = self.get_object()
        adopt(actor=self.actor, trial=trial)
        return self.show(trial)


class TrialResultViewSet(mixins.ListModelMixin, ProjectViewSet):
    """What the judge on trial made of each result, with its prompts and replies."""

    queryset = TrialResult.objects.select_related("result__case")
    serializer_class = TrialResultOutput
    ordering = ("position", "pk")
    parent_model, parent_kwarg = JudgeTrial, "judge_trial_id"

    def narrow(self, records: Any) -> Any:
        return records.with_reviews()

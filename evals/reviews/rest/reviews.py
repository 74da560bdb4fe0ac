"""Reviews, and the corrections that they carry."""

from typing import Any, Literal

from django_filters import ChoiceFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import RoleName
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter
from evalplatform.api.serializers import RecordOutput
from evalplatform.api.views import ProjectViewSet
from evals.models import CaseVersion, JobResult, Review
from evals.reviews.services.corrections import apply_correction
from evals.reviews.services.reviews import add_review


class ReviewBody(Body):
    verdict: Literal["pass", "fail", "unsure"]
    note: str = ""
    correction: str = Field(default="", description="The answer that the case should expect.")


class CorrectionBody(Body):
    keep_accepted: StrictBool = Field(
        default=False, description="Accept it beside the present answers, instead of them."
    )


class ReviewOutput(RecordOutput):
    sampled = serializers.BooleanField(help_text="Whether it feeds the audit of the judge.")
    of_earlier_try = serializers.BooleanField(help_text="It judged an error that was then retried.")

    class Meta:
        model = Review
        fields = [
            "id",
            "result_id",
            "item_id",
            "verdict",
            "note",
            "correction",
            "blind",
            "sampled",
            "of_earlier_try",
            "created",
            "created_by_user_id",
        ]


class CorrectedCaseOutput(RecordOutput):
    version = serializers.IntegerField(source="number")

    class Meta:
        model, fields = CaseVersion, ["case_id", "version"]


class ReviewFilter(RecordFilter):
    execution_id = UUIDFilter("result__execution")
    verdict = ChoiceFilter(choices=Review.Verdict.choices)


class Reviews(mixins.ListModelMixin, ProjectViewSet):
    queryset = Review.objects.select_related("created_by", "item", "result").defer(
        "result__functions"
    )
    serializer_class = ReviewOutput


class ReviewViewSet(mixins.RetrieveModelMixin, Reviews):
    """People's verdicts on results, newest first. They are never edited or removed."""

    filterset_class = ReviewFilter
    roles = {"apply_correction": RoleName.REVIEWER}

    @extend_schema(request=CorrectionBody, responses={201: CorrectedCaseOutput})
    @action(methods=["post"], detail=True, url_path="apply-correction")
    def apply_correction(self, request: Request, **path: Any) -> Response:
        """Make a new version of the case that expects the review's correction."""
        review = self.get_object()
        keep = self.body(CorrectionBody).keep_accepted
        version = apply_correction(actor=self.actor, review=review, keep_accepted=keep)
        return self.show(version, 201, CorrectedCaseOutput)


class ResultReviewViewSet(Reviews):
    """One result's reviews, newest first."""

    roles = {"create": RoleName.REVIEWER}
    parent_model, parent_kwarg = JobResult, "result_id"

    @extend_schema(request=ReviewBody, responses={201: ReviewOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Review a result of your own choosing. Such a review never feeds the judge's audit."""
        body = self.body(ReviewBody)
        return self.show(add_review(actor=self.actor, result=self.parent, **dict(body)), 201)

"""The review queue: filling it from an execution, and working through it."""

from typing import Any, Literal
from uuid import UUID

from django_filters import CharFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool, StrictInt
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import RoleName, User
from evalplatform.api.bodies import Body
from evalplatform.api.queries import BooleanFilter, RecordFilter
from evalplatform.api.serializers import Output, RecordOutput
from evalplatform.api.views import ProjectViewSet
from evalplatform.lib.batches import BATCH_SIZE
from evals.models import Execution, ReviewItem
from evals.reviews.rest.reviews import ReviewBody, ReviewOutput
from evals.reviews.services import queue
from evals.reviews.services.reviews import review_item


class AssigneesBody(Body):
    assignees: list[str] = Field(
        default_factory=list,
        max_length=100,
        description="User names. They share the items evenly; with none, any reviewer may answer.",
    )


class SampleBody(AssigneesBody):
    size: StrictInt = Field(default=queue.DEFAULT_SAMPLE, ge=1)
    blind: StrictBool = True


class PickedBody(AssigneesBody):
    outcome: Literal["pass", "fail", "error"] | None = None
    result_ids: list[UUID] | None = Field(default=None, max_length=BATCH_SIZE)
    blind: StrictBool = False


class NextItemBody(Body):
    execution_id: UUID | None = None
    after_id: UUID | None = Field(default=None, description="An item to skip past.")


class ItemCountOutput(Output):
    count = serializers.IntegerField(help_text="How many items it applied to.")


class ReviewItemOutput(RecordOutput):
    execution_id = serializers.UUIDField(source="result.execution_id")
    assignee = serializers.CharField(source="assignee.username", allow_null=True)
    case = serializers.CharField(source="result.case.key")
    input = serializers.CharField(source="result.version.input_text")
    expected = serializers.CharField(source="result.version.expected_text")
    output = serializers.CharField(source="result.transcript.output", allow_null=True)
    outcome = serializers.SerializerMethodField(help_text="Null while the item waits blind.")

    class Meta:
        model = ReviewItem
        fields = [
            "id",
            "execution_id",
            "result_id",
            "sampled",
            "blind",
            "assignee",
            "case",
            "input",
            "expected",
            "output",
            "outcome",
            "created",
            "done_at",
        ]

    def get_outcome(self, item: ReviewItem) -> str | None:
        return None if item.hides_verdict else item.result.outcome


class ReviewItemFilter(RecordFilter):
    execution_id = UUIDFilter("result__execution")
    assignee = CharFilter("assignee__username")
    waiting = BooleanFilter("done_at", "isnull")
    sampled = BooleanFilter()


class ReviewItemViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """The results that were queued for review, in the order that they are handed out."""

    queryset = ReviewItem.objects.select_related(
        "assignee", "result__case", "result__version", "result__transcript"
    )
    serializer_class, filterset_class = ReviewItemOutput, ReviewItemFilter
    ordering = ("created_at", "position", "pk")
    roles = dict.fromkeys(["next", "review"], RoleName.REVIEWER)

    @extend_schema(request=NextItemBody, responses={200: ReviewItemOutput, 204: None})
    @action(methods=["post"], detail=False)
    def next(self, request: Request, **path: Any) -> Response:
        """Take the next item that waits for you, or 204. It is held for you for ten minutes."""
        body = self.body(NextItemBody)
        item = queue.take_next(
            actor=self.actor,
            project=self.project,
            execution=self.lookup(Execution, body.execution_id) if body.execution_id else None,
            after=self.lookup(ReviewItem, body.after_id) if body.after_id else None,
        )
        return self.show(item) if item else Response(status=204)

    @extend_schema(request=ReviewBody, responses={201: ReviewOutput})
    @action(methods=["post"], detail=True)
    def review(self, request: Request, **path: Any) -> Response:
        """Answer the item. A second answer is appended, and counts instead of the first."""
        item = self.get_object()
        review = review_item(actor=self.actor, item=item, **dict(self.body(ReviewBody)))
        return self.show(review, 201, ReviewOutput)


class ReviewQueueViewSet(ProjectViewSet):
    serializer_class = ItemCountOutput
    needs_evals = True
    roles = dict.fromkeys(["sample", "add", "assign", "withdraw"], RoleName.REVIEWER)
    parent_model, parent_kwarg = Execution, "execution_id"

    @extend_schema(request=SampleBody)
    @action(methods=["post"], detail=False)
    def sample(self, request: Request, **path: Any) -> Response:
        """Add scored results to the execution's random sample, which audits its judge."""
        body = self.body(SampleBody)
        count = queue.draw_sample(
            actor=self.actor,
            execution=self.parent,
            size=body.size,
            assignees=self._assignees(body),
            blind=body.blind,
        )
        return self.show({"count": count})

    @extend_schema(request=PickedBody)
    @action(methods=["post"], detail=False)
    def add(self, request: Request, **path: Any) -> Response:
        """Queue the named results, those with an outcome, or else all that have finished."""
        body = self.body(PickedBody)
        count = queue.queue_results(
            actor=self.actor,
            execution=self.parent,
            outcome=body.outcome or "",
            result_ids=body.result_ids,
            assignees=self._assignees(body),
            blind=body.blind,
        )
        return self.show({"count": count})

    @extend_schema(request=AssigneesBody)
    @action(methods=["post"], detail=False)
    def assign(self, request: Request, **path: Any) -> Response:
        """Deal the execution's waiting items out anew."""
        assignees = self._assignees(self.body(AssigneesBody))
        count = queue.assign(actor=self.actor, execution=self.parent, assignees=assignees)
        return self.show({"count": count})

    @extend_schema(request=None)
    @action(methods=["post"], detail=False)
    def withdraw(self, request: Request, **path: Any) -> Response:
        """Take the execution's waiting items off the queue, except skipped ones of its sample."""
        return self.show({"count": queue.withdraw(actor=self.actor, execution=self.parent)})

    def _assignees(self, body: AssigneesBody) -> list[User]:
        return queue.reviewers_named(self.project, body.assignees)

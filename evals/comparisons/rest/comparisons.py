"""Comparisons, which are worked out on request, and the rechecks that follow them."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictInt
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Revision
from evalplatform.api.bodies import Body
from evalplatform.api.queries import parse_query
from evalplatform.api.serializers import Output, ValueField
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.values import Json, Value
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN
from evalplatform_sdk.stats.recheck import (
    DEFAULT_REPEATS,
    FEWEST_REPEATS,
    MOST_REPEATS,
    RecheckReport,
)
from evalplatform_sdk.stats.report import Comparison, Origin
from evalplatform_sdk.stats.transcript_diff import CaseComparison
from evals.comparisons.rest.checks import ConsentBody
from evals.comparisons.services import changes, comparisons, rechecks
from evals.comparisons.services.comparisons import read_side
from evals.executions.rest.outputs import ExecutionOutput
from evals.models import Execution, Recheck


class PairQuery(serializers.Serializer[Any]):
    baseline_id = serializers.UUIDField(
        required=False,
        help_text="By default, the active revision's latest execution, else the one before.",
    )
    candidate_id = serializers.UUIDField()


class ComparisonQuery(PairQuery):
    margin = serializers.FloatField(default=DEFAULT_MARGIN, help_text="In points of pass rate.")


class CaseQuery(PairQuery):
    case = serializers.CharField(trim_whitespace=False, help_text="Your id for the case.")
    baseline_repeat = serializers.IntegerField(required=False, min_value=0)
    candidate_repeat = serializers.IntegerField(required=False, min_value=0)


class DiffQuery(serializers.Serializer[Any]):
    before_id = serializers.UUIDField()
    after_id = serializers.UUIDField()


class PairBody(Body):
    baseline_id: UUID
    candidate_id: UUID


class RecheckBody(PairBody, ConsentBody):
    repeats: StrictInt = Field(default=DEFAULT_REPEATS, ge=FEWEST_REPEATS, le=MOST_REPEATS)


class ChangedField(Value):
    path: str
    before: str | None
    after: str | None


class RevisionDiff(Value):
    changes: list[ChangedField]


def _answer(value: Value, status: int = 200) -> Response:
    return Response(value.model_dump(mode="json"), status)


class PairViewSet(ProjectViewSet):
    needs_evals = True
    pagination_class = None
    resource = "execution"

    def pair(self, given: Json) -> Json:
        candidate = self.lookup(Execution, given["candidate_id"])
        if "baseline_id" in given:
            baseline = self.lookup(Execution, given["baseline_id"])
        elif usual := comparisons.default_baseline(actor=self.actor, candidate=candidate):
            baseline = usual
        else:
            raise Refused(
                "There is no earlier execution of these cases, scored alike. Give `baseline_id`."
            )
        return {"actor": self.actor, "baseline": baseline, "candidate": candidate}


class ComparisonViewSet(PairViewSet):
    @extend_schema(parameters=[ComparisonQuery], responses=Comparison)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """Compare two finished executions, case by case. An unfinished one gives a 409."""
        query = parse_query(request, ComparisonQuery)
        return _answer(comparisons.compare(**self.pair(query), margin=query["margin"]))


class CaseComparisonViewSet(PairViewSet):
    @extend_schema(parameters=[CaseQuery], responses=CaseComparison)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """One case's two transcripts, step beside step, and where they first part."""
        query = parse_query(request, CaseQuery)
        repeats = query.get("baseline_repeat"), query.get("candidate_repeat")
        pair = changes.case_pair(**self.pair(query), key=query["case"], repeats=repeats)
        return _answer(pair.report)


class RescoreViewSet(PairViewSet):
    @extend_schema(request=PairBody, responses={201: ExecutionOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Score the baseline's saved answers as the candidate's were, in a new execution."""
        rescored = comparisons.score_alike(**self.pair(self.body(PairBody).given()))
        return self.show(rescored, 201, ExecutionOutput)


class RecheckViewSet(PairViewSet):
    queryset = Recheck.objects.select_related("baseline_again", "candidate_again")

    @extend_schema(request=RecheckBody, responses={201: RecheckReport})
    def create(self, request: Request, **path: Any) -> Response:
        """Run the regressed cases again on both revisions. The verdict does not change."""
        body = self.body(RecheckBody)
        recheck = rechecks.start_recheck(
            **self.pair(body.given()),
            repeats=body.repeats,
            allow_side_effects=body.allow_side_effects,
        )
        return _answer(rechecks.report_recheck(actor=self.actor, recheck=recheck), 201)

    @extend_schema(responses=RecheckReport)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """A recheck's progress and, once it is completed, its reading of each case."""
        return _answer(rechecks.report_recheck(actor=self.actor, recheck=self.get_object()))


class RevisionDiffViewSet(ProjectViewSet):
    resource = "task_agent"

    @extend_schema(parameters=[DiffQuery], responses=RevisionDiff)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """The fields that differ between two revisions."""
        query = parse_query(request, DiffQuery)
        before, after = (self.lookup(Revision, query[key]) for key in ("before_id", "after_id"))
        found = changes.diff_revisions(actor=self.actor, before=before, after=after)
        return _answer(RevisionDiff(changes=[ChangedField(**c._asdict()) for c in found]))


class OutcomesOutput(Output):
    origin = ValueField(Origin)
    results = serializers.ListField(child=serializers.DictField())
    scoring = serializers.DictField(help_text="Digests that differ if the scoring does.")
    abridged = serializers.BooleanField(help_text="Cases that you may not see were left out.")


class OutcomesViewSet(ProjectViewSet):
    needs_evals = True
    parent_model, parent_kwarg = Execution, "execution_id"
    resource = "execution"

    @extend_schema(responses=OutcomesOutput)
    def retrieve(self, request: Request, **path: Any) -> Response:
        """All that a comparison needs of a completed execution: each outcome, without any text."""
        side = read_side(actor=self.actor, execution=self.parent)
        results = [result._asdict() for result in side.results]
        return Response(side._asdict() | {"origin": side.origin.model_dump(), "results": results})

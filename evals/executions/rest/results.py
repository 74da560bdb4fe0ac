"""The results of an execution."""

from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django_filters import CharFilter, ChoiceFilter, NumberFilter, UUIDFilter
from django_filters.rest_framework import FilterSet
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import RoleName
from evalplatform.api.bodies import Body
from evalplatform.api.queries import BooleanFilter, SearchFilter
from evalplatform.api.serializers import BlankAsNull, RecordOutput, ValueField
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.runtime.messages import Failure, Run
from evalplatform_sdk.scoring.results import FunctionResult
from evalplatform_sdk.scoring.warnings import KINDS
from evals.cases.rest.cases import CaseOutput
from evals.cases.services.conversations import freeze_conversation
from evals.executions.services.function_details import Cell
from evals.executions.services.results import Filters
from evals.models import EvalSet, Execution, JobResult

# As columns, since a list would spend most of its time on making the related records.
RESULTS = JobResult.objects.defer("marks").annotate(
    key=F("case__key"),
    case_version=F("version__number"),
    input=F("version__input_text"),
    expected=F("version__expected_text"),
    output=F("transcript__output"),
    duration_ms=F("transcript__duration_ms"),
)


def _with_run() -> QuerySet[JobResult]:
    return RESULTS.select_related("transcript")


class ResultOutput(RecordOutput):
    case = serializers.CharField(source="key", help_text="The case's key.")
    case_version = serializers.IntegerField()
    input = serializers.CharField()
    expected = BlankAsNull()
    output = serializers.CharField(allow_null=True)
    duration_ms = serializers.FloatField(allow_null=True)
    outcome = BlankAsNull(help_text="pass, fail or error; null until the case has ended.")
    reason = serializers.CharField()
    warnings = ValueField(list[str])
    error = ValueField(Failure | None)

    class Meta:
        model = JobResult
        fields = [
            *("id", "execution_id", "case_id", "case", "case_version", "repeat", "must_pass"),
            *("state", "outcome", "score", "reason", "error", "input", "expected", "output"),
            *("warnings", "transcript_id", "duration_ms", "started_at", "finished_at"),
        ]


class ResultDetailOutput(ResultOutput):
    functions = ValueField(list[FunctionResult], source="function_results")
    run = ValueField(Run | None, source="transcript.run", allow_null=True)

    class Meta(ResultOutput.Meta):
        fields = [*ResultOutput.Meta.fields, "functions", "run"]


class FreezeBody(Body):
    eval_set_id: UUID | None = Field(None, description="By default, the set of the result's case.")


class ResultFilter(FilterSet):
    outcome = ChoiceFilter(choices=JobResult.Outcome.choices)
    state = ChoiceFilter(choices=JobResult.State.choices)
    case = CharFilter("case__key")
    case_id = UUIDFilter("case")
    must_pass = BooleanFilter()
    error_kind = CharFilter("error__kind", label="agent, timeout, function, diverged or user.")
    warning = ChoiceFilter("warnings", "has_item", choices=[(kind, kind) for kind in KINDS])
    q = SearchFilter("case__key", "version__input_text", "transcript__output")
    flaky = BooleanFilter(method="keep_flaky", label="Of cases that both passed and failed.")
    tag = CharFilter(method="narrow", strip=False)
    function = CharFilter(method="narrow", label="The key of a function that was not passed.")
    of = CharFilter(method="skip", label="The function that the next four are about, by its key.")
    expected = CharFilter(method="skip", strip=False, label="The label that was expected.")
    predicted = CharFilter(method="skip", strip=False, label="The label that was given.")
    unlabelled = BooleanFilter(method="skip", label="True for answers that gave no label.")
    field = CharFilter(method="skip", strip=False, label="The name of a field that was wrong.")
    score_from = NumberFilter("score", "gte")
    score_below = NumberFilter("score", "lt")

    def filter_queryset(self, queryset: Any) -> Any:
        given = {name: value for name in Cell._fields if (value := self.form.cleaned_data[name])}
        results = super().filter_queryset(queryset)
        return Cell(**given).narrow(results) if given else results

    def skip(self, results: Any, name: str, value: Any) -> Any:
        """For the parts of a cell, which are applied together."""
        return results

    def narrow(self, results: Any, name: str, value: Any) -> Any:
        return Filters(**{name: value}).narrow(results)

    def keep_flaky(self, results: Any, name: str, wanted: bool) -> Any:
        flaky = results.flaky_in(self.request.parser_context["view"].parent)
        return flaky if wanted else results.exclude(pk__in=flaky)


class ResultListViewSet(mixins.ListModelMixin, ProjectViewSet):
    """An execution's results, by case and then by repeat."""

    queryset = RESULTS
    serializer_class = ResultOutput
    filterset_class = ResultFilter
    ordering = ("position",)
    parent_model, parent_kwarg = Execution, "execution_id"
    resource = "execution"

    def get_queryset(self) -> Any:
        if getattr(self, "swagger_fake_view", False):
            return self.queryset
        return RESULTS.of(self.parent, self.actor)


class ResultViewSet(mixins.RetrieveModelMixin, ProjectViewSet):
    """A result with its messages, and with each function's score, prompt and raw reply."""

    queryset = RESULTS
    serializer_class = ResultDetailOutput
    roles = {"freeze": RoleName.EDITOR}

    def get_object(self) -> JobResult:
        return self.checked(self.lookup(_with_run, self.kwargs["id"]))

    @extend_schema(request=FreezeBody, responses={200: CaseOutput, 201: CaseOutput})
    @action(["POST"], detail=True)
    def freeze(self, request: Request, **path: Any) -> Response:
        """Make a fixed case of a simulated conversation. A second time, 200 gives the same case."""
        result = self.get_object()
        eval_set = self.lookup_optional(EvalSet, self.body(FreezeBody).eval_set_id)
        test_case, is_new = freeze_conversation(actor=self.actor, result=result, eval_set=eval_set)
        return self.show(test_case, 201 if is_new else 200, CaseOutput)

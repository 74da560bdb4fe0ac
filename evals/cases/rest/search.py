"""Search, similar cases, near-duplicates, and the project's embedding model."""

from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import RoleName
from evalplatform.api.bodies import Body
from evalplatform.api.queries import parse_query
from evalplatform.api.serializers import Output
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.values import Json
from evals.cases.rest.cases import CaseOutput
from evals.cases.services.search import sources
from evals.cases.services.search.corpora import LONGEST_PART
from evals.cases.services.search.duplicates import DEFAULT_THRESHOLD, near_duplicates
from evals.cases.services.search.finding import search_cases, search_eval_runs, similar_cases
from evals.cases.services.search.results import MOST_ITEMS
from evals.eval_runs.rest.eval_runs import EvalRunOutput
from evals.models import EmbeddingEndpoint, EvalRun, EvalSet, TestCase


class FindQuery(serializers.Serializer[Any]):
    limit = serializers.IntegerField(min_value=1, max_value=MOST_ITEMS, required=False)
    by = serializers.ChoiceField(["meaning", "words"], required=False)


class SearchQuery(FindQuery):
    q = serializers.CharField(source="query", max_length=LONGEST_PART)


class SimilarQuery(FindQuery):
    eval_set_id = serializers.UUIDField(required=False, help_text="Look only in this set.")


class CaseSearchQuery(SearchQuery, SimilarQuery):
    pass


class DuplicateQuery(FindQuery):
    threshold = serializers.FloatField(min_value=0.001, max_value=1, default=DEFAULT_THRESHOLD)


class FoundOutput(Output):
    by = serializers.CharField(help_text="`meaning` or `words`.")
    notice = serializers.CharField(allow_null=True, help_text="Why the results may fall short.")


class CaseHitOutput(Output):
    case = CaseOutput(source="record")
    score = serializers.FloatField()


class EvalRunHitOutput(Output):
    eval_run = EvalRunOutput(source="record")
    score = serializers.FloatField()


class DuplicateOutput(Output):
    case = CaseOutput()
    original = CaseOutput(help_text="The most similar of the cases before it.")
    score = serializers.FloatField()


class FoundCasesOutput(FoundOutput):
    results = CaseHitOutput(source="items", many=True)


class FoundEvalRunsOutput(FoundOutput):
    results = EvalRunHitOutput(source="items", many=True)


class FoundDuplicatesOutput(FoundOutput):
    results = DuplicateOutput(source="items", many=True)


class FindViewSet(ProjectViewSet):
    needs_evals = True

    def arguments(self, shape: type[FindQuery]) -> Json:
        given = parse_query(self.request, shape)
        if "eval_set_id" in given:
            given["eval_set"] = self.lookup(EvalSet, given.pop("eval_set_id"))
        return given | {"actor": self.actor}


class CaseSearchViewSet(FindViewSet):
    queryset = TestCase.objects.all()
    serializer_class = FoundCasesOutput
    resource = "case"

    @extend_schema(parameters=[CaseSearchQuery])
    @action(detail=False)
    def search(self, request: Request, **path: Any) -> Response:
        """The cases nearest to a text, best first."""
        return self.show(search_cases(project=self.project, **self.arguments(CaseSearchQuery)))

    @extend_schema(parameters=[SimilarQuery])
    @action(detail=True)
    def similar(self, request: Request, **path: Any) -> Response:
        """The other cases that are most like this one, best first."""
        return self.show(similar_cases(test_case=self.get_object(), **self.arguments(SimilarQuery)))


class EvalRunSearchViewSet(FindViewSet):
    queryset = EvalRun.objects.all()
    serializer_class = FoundEvalRunsOutput
    resource = "eval_run"

    @extend_schema(parameters=[SearchQuery])
    @action(detail=False)
    def search(self, request: Request, **path: Any) -> Response:
        """The eval runs nearest to a text, best first."""
        return self.show(search_eval_runs(project=self.project, **self.arguments(SearchQuery)))


class DuplicateViewSet(FindViewSet):
    queryset = EvalSet.objects.all()
    serializer_class = FoundDuplicatesOutput
    resource = "set"

    @extend_schema(parameters=[DuplicateQuery])
    @action(detail=True)
    def duplicates(self, request: Request, **path: Any) -> Response:
        """The set's cases that repeat an earlier one, closest first."""
        found = near_duplicates(eval_set=self.get_object(), **self.arguments(DuplicateQuery))
        return self.show(found)


class EmbeddingModelBody(Body):
    base_url: str = Field(description="Of an OpenAI-compatible server.")
    name: str
    api_key: str | None = Field(None, description="Without it and `headers`, the stored ones stay.")
    headers: dict[str, str] | None = None


class EmbeddingModelOutput(Output):
    source = serializers.CharField(allow_null=True, help_text="`endpoint`, `local`, or null.")  # type: ignore[assignment]
    name = serializers.CharField(allow_null=True)
    base_url = serializers.CharField(allow_null=True)
    behind = serializers.BooleanField(help_text="Records are still waiting for their vectors.")
    error = serializers.CharField(allow_null=True, help_text="Why the last pass stopped.")


class EmbeddingModelViewSet(ProjectViewSet):
    queryset = EmbeddingEndpoint.objects.all()
    serializer_class = EmbeddingModelOutput
    needs_evals = True
    write_role = RoleName.ADMIN

    def retrieve(self, request: Request, **path: Any) -> Response:
        """Where the project's vectors come from. With no source, search is by words."""
        return self.show(sources.embedding_status(actor=self.actor, project=self.project))

    @extend_schema(request=EmbeddingModelBody)
    def update(self, request: Request, **path: Any) -> Response:
        """Set the project's embeddings endpoint. Another model embeds every record again."""
        given = self.body(EmbeddingModelBody).given()
        sources.set_endpoint(actor=self.actor, project=self.project, **given)
        return self.retrieve(request)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Remove the endpoint, with its key and its vectors."""
        sources.remove_endpoint(actor=self.actor, project=self.project)
        return Response(status=204)

"""Sets of test cases, and filling them."""

from typing import Any

from django.db.models import Func, IntegerField, OuterRef
from django.http import HttpResponseBase
from django_filters import CharFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter, SearchFilter, parse_query
from evalplatform.api.schema import file_responses
from evalplatform.api.serializers import Output, RecordOutput
from evalplatform.api.views import ProjectViewSet, ReadableViewSet
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.cases import Case
from evals.cases.rest.cases import NewCase
from evals.cases.rest.transcript_filters import TranscriptChoice
from evals.cases.services import sets
from evals.cases.services.batches import save_cases
from evals.cases.services.exports import FORMATS, export_set
from evals.cases.services.references import add_transcripts
from evals.models import EvalSet, TestCase

REPLACE = Field(False, description="Also delete the set's other cases.")


class SetChanges(Body):
    name: str | None = None
    description: str | None = None


class SetBody(SetChanges):
    name: str


class CasesBody(Body):
    cases: list[NewCase]
    replace: StrictBool = REPLACE

    def each_case(self) -> list[Case]:
        found = []
        for index, fields in enumerate(self.cases):
            try:
                found.append(fields.case())
            except Invalid as error:
                raise Invalid(str(error), field=f"cases.{index}.{error.field}") from None
        return found


class TranscriptsBody(TranscriptChoice):
    replace: StrictBool = REPLACE


class SetOutput(RecordOutput):
    case_count = serializers.IntegerField(help_text="Those that the caller may see.")

    class Meta:
        model = EvalSet
        fields = [
            *("id", "name", "description", "agent_id", "shared", "case_count"),
            *("created", "modified", "created_by_user_id"),
        ]


class SavedOutput(Output):
    added = serializers.IntegerField()
    changed = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    removed = serializers.IntegerField()
    ids = serializers.ListField(child=serializers.UUIDField(), help_text="In the order given.")


class SetFilter(RecordFilter):
    name = CharFilter()
    agent_id = UUIDFilter("agent")
    q = SearchFilter("name", "description")


class SetViewSet(ReadableViewSet):
    """Sets of test cases."""

    queryset = EvalSet.objects.select_related("created_by")
    serializer_class = SetOutput
    filterset_class = SetFilter

    def narrow(self, records: Any) -> Any:
        held = TestCase.objects.visible_to(self.actor).filter(eval_set=OuterRef("pk"))
        return records.annotate(
            case_count=held.values(count=Func("pk", function="COUNT", output_field=IntegerField()))
        )

    @extend_schema(request=SetBody, responses={201: SetOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Create an empty set."""
        fields = self.body(SetBody).given()
        eval_set = sets.create_set(actor=self.actor, project=self.project, **fields)
        return self.show(self.get_queryset().get(pk=eval_set.pk), 201)

    @extend_schema(request=SetChanges)
    def update(self, request: Request, **path: Any) -> Response:
        """Rename or describe a set."""
        eval_set = self.get_object()
        changes = self.body(SetChanges).given("description")
        sets.update_set(actor=self.actor, eval_set=eval_set, **changes)
        return self.show(self.get_object())

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete a set. Its cases stay, in no set, and so do their results."""
        sets.delete_set(actor=self.actor, eval_set=self.get_object())
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def share(self, request: Request, **path: Any) -> Response:
        """Let the whole project see the cases that were made from restricted transcripts."""
        sets.share_set(actor=self.actor, eval_set=self.get_object())
        return self.show(self.get_object())

    @extend_schema(request=CasesBody, responses=SavedOutput)
    @action(["POST"], detail=True)
    def cases(self, request: Request, **path: Any) -> Response:
        """Add or update cases by their keys: all of them or, if one is wrong, none."""
        eval_set = self.get_object()
        body = self.body(CasesBody)
        saved = save_cases(
            actor=self.actor, eval_set=eval_set, cases=body.each_case(), replace=body.replace
        )
        return self.show(saved, output=SavedOutput)

    @extend_schema(request=TranscriptsBody, responses=SavedOutput)
    @action(["POST"], detail=True)
    def transcripts(self, request: Request, **path: Any) -> Response:
        """Add a case for each transcript, with a copy of it as the reference."""
        eval_set = self.get_object()
        body = self.body(TranscriptsBody)
        saved = add_transcripts(
            actor=self.actor,
            eval_set=eval_set,
            transcripts=body.transcripts(self),
            replace=body.replace,
        )
        return self.show(saved, output=SavedOutput)


class SetExportQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(FORMATS, default="jsonl")


class SetExportViewSet(ProjectViewSet):
    queryset = EvalSet.objects.all()
    resource = "set"

    @extend_schema(parameters=[SetExportQuery], responses=file_responses(FORMATS))
    @action(["get"], detail=True, url_path="export")
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The set's cases, as a file that imports again unchanged."""
        eval_set, query = self.get_object(), parse_query(request, SetExportQuery)
        return export_set(actor=self.actor, eval_set=eval_set, **query).response()

"""Checks: starting them, reading their decisions, and steering them."""

from typing import Any, Literal
from uuid import UUID

from django_filters import ChoiceFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Revision
from evalplatform.api.bodies import Body
from evalplatform.api.queries import RecordFilter
from evalplatform.api.schema import IDEMPOTENCY_KEY
from evalplatform.api.serializers import BlankAsNull, RecordOutput, ValueField
from evalplatform.api.views import ProjectViewSet, ReadableViewSet
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.files.upload import SentBaseline
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.check_report import CheckReport
from evalplatform_sdk.stats.decision import CheckedCase, Decision
from evals.comparisons.services import checks
from evals.comparisons.services.checks.reports import agent_spec, check_report
from evals.models import AcceptedBreak, Check, EvalRun, Execution
from evals.suites.rest import SuiteRunOutput


class ConsentBody(Body):
    allow_side_effects: StrictBool = Field(
        False, description="Repeats and reruns may really call tools that have side effects."
    )


class CheckOptions(ConsentBody):
    baseline: UUID | Literal["active"] | SentBaseline = Field(
        "active", description="An execution's id, the active revision's runs, or a file's results."
    )
    accept: list[str] = Field(default_factory=list, description="Cases that are meant to change.")
    stop_early: StrictBool = Field(False, description="End as soon as it is sure to hold.")


class CheckBody(CheckOptions):
    revision_id: UUID | None = Field(None, description="By default, the active one.")


class SuiteCheckBody(CheckOptions):
    suite: Suite


class RecordBody(ConsentBody):
    suite: Suite


class AcceptBody(Body):
    case: str = Field(description="Your id for the case.")
    reason: str = Field(max_length=2000)


class AcceptedBreakOutput(RecordOutput):
    case = serializers.CharField(source="case_key")

    class Meta:
        model = AcceptedBreak
        fields = ["case", "reason", "created", "created_by_user_id"]


def _reported(name: str, shape: Any, default: Any) -> ValueField:
    return ValueField(shape, source=f"report.{name}", default=default)


class CheckOutput(RecordOutput):
    status = ValueField(Literal["running", "paused", "stopped", "completed"])
    decision = BlankAsNull(help_text="`ship`, `hold` or `undecided`. Null until it ends.")
    summary = serializers.CharField()
    broken = _reported("broken", list[str], list)
    unsettled = _reported("unsettled", list[str], list)
    runs = _reported("runs", int, 0)

    class Meta:
        model = Check
        fields = [
            *("id", "status", "decision", "summary", "broken", "unsettled", "runs"),
            *("eval_run_id", "revision_id", "candidate_id", "baseline_id", "baseline_revision_id"),
            *("allow_side_effects", "stop_early", "created", "finished_at", "created_by_user_id"),
        ]


class CheckDetailOutput(CheckOutput):
    accepted = _reported("accepted", list[str], list)
    flaky = _reported("flaky", list[str], list)
    added = _reported("added", list[str], list)
    edited = _reported("edited", list[str], list)
    removed = _reported("removed", list[str], list)
    cases = _reported("cases", list[CheckedCase], list)
    compared = _reported("compared", int, 0)
    detectable_drop = _reported("detectable_drop", int | None, None)
    failing_on_baseline = ValueField(list[str], help_text="Broken, but on the baseline now too.")
    accepted_breaks = AcceptedBreakOutput(many=True)
    evaluation = ValueField(Decision | None, help_text="All that the runs so far show.")
    current_execution_id = serializers.UUIDField(
        source="current.pk", allow_null=True, help_text="The execution that it waits for."
    )

    class Meta(CheckOutput.Meta):
        fields = [
            *CheckOutput.Meta.fields,
            *("accepted", "flaky", "added", "edited", "removed", "cases", "compared"),
            *("detectable_drop", "failing_on_baseline", "accepted_breaks", "evaluation"),
            "current_execution_id",
        ]


class StartedCheckOutput(CheckDetailOutput):
    warnings = ValueField(
        list[str], help_text="Of side effects, and of people's changes that a suite overwrote."
    )

    class Meta(CheckDetailOutput.Meta):
        fields = [*CheckDetailOutput.Meta.fields, "warnings"]


class RecordingOutput(SuiteRunOutput):
    agent_spec = ValueField(Json, help_text="The agent without its keys, for a baseline file.")

    class Meta(SuiteRunOutput.Meta):
        fields = [*SuiteRunOutput.Meta.fields, "agent_spec"]


class CheckFilter(RecordFilter):
    eval_run_id = UUIDFilter("eval_run")
    revision_id = UUIDFilter("revision")
    agent_id = UUIDFilter("revision__agent")
    decision = ChoiceFilter(choices=Check.Outcome.choices)


def _arguments(view: ProjectViewSet, body: CheckOptions) -> Json:
    named = body.baseline
    stored = view.lookup(Execution, named) if isinstance(named, UUID) else None
    return {
        "actor": view.actor,
        "baseline": named.side() if isinstance(named, SentBaseline) else stored,
        "idempotency_key": view.idempotency_key(),
        **body.model_dump(include={"accept", "allow_side_effects", "stop_early"}),
    }


class EvalRunCheckViewSet(ProjectViewSet):
    queryset = EvalRun.objects.all()
    resource = "eval_run"

    @extend_schema(
        request=CheckBody, parameters=[IDEMPOTENCY_KEY], responses={201: StartedCheckOutput}
    )
    @action(["POST"], detail=True, url_path="check")
    def start(self, request: Request, **path: Any) -> Response:
        """Check a revision: ship, hold or undecided. Poll the check until it has a decision."""
        eval_run, body = self.get_object(), self.body(CheckBody)
        revision = self.lookup_optional(Revision, body.revision_id)
        warnings: list[str] = []
        check: Any = checks.start_check(
            eval_run=eval_run, revision=revision, warn=warnings.append, **_arguments(self, body)
        )
        check.warnings = warnings
        return self.show(check, 201, StartedCheckOutput)


class CheckViewSet(ReadableViewSet):
    """Decisions on revisions: ship, hold or undecided."""

    queryset = Check.objects.select_related("created_by").defer("baseline_tallies")
    serializer_class = CheckOutput
    detail_class = CheckDetailOutput
    filterset_class = CheckFilter
    permissions = {"create": "project:run_suite", "record": "project:run_suite"}

    @extend_schema(
        request=SuiteCheckBody, parameters=[IDEMPOTENCY_KEY], responses={201: StartedCheckOutput}
    )
    def create(self, request: Request, **path: Any) -> Response:
        """Upsert a suite and check its revision, as `evalplatform check --server` does."""
        body = self.body(SuiteCheckBody)
        warnings: list[str] = []
        check: Any = checks.check_suite(
            project=self.project, suite=body.suite, warn=warnings.append, **_arguments(self, body)
        )
        check.warnings = warnings
        return self.show(check, 201, StartedCheckOutput)

    @extend_schema(
        request=RecordBody, parameters=[IDEMPOTENCY_KEY], responses={201: RecordingOutput}
    )
    @action(["POST"], detail=False)
    def record(self, request: Request, **path: Any) -> Response:
        """Upsert a suite and run each case five times. The execution can serve as a baseline."""
        body = self.body(RecordBody)
        warnings: list[str] = []
        execution: Any = checks.record_baseline(
            actor=self.actor,
            project=self.project,
            source=body.suite,
            allow_side_effects=body.allow_side_effects,
            idempotency_key=self.idempotency_key(),
            warn=warnings.append,
        )
        execution.overwritten, execution.baseline_id = warnings, None
        execution.agent_spec = agent_spec(actor=self.actor, revision=execution.revision)
        return self.show(execution, 201, RecordingOutput)

    @extend_schema(responses=CheckReport)
    @action(["GET"], detail=True)
    def report(self, request: Request, **path: Any) -> Response:
        """What `evalplatform check` prints: cases with their inputs, and the agent's changes."""
        report = check_report(actor=self.actor, check=self.get_object())
        return Response(report.model_dump(mode="json"))

    @extend_schema(request=AcceptBody, responses=CheckDetailOutput)
    @action(["POST"], detail=True)
    def accept(self, request: Request, **path: Any) -> Response:
        """Say that a broken or unsettled case was meant to change, and decide again."""
        check, body = self.get_object(), self.body(AcceptBody)
        return self._detail(checks.accept_break(actor=self.actor, check=check, **dict(body)))

    @extend_schema(request=None, responses=CheckDetailOutput)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **path: Any) -> Response:
        """Break off its runs. It is then undecided, unless they already show a reason to hold."""
        return self._detail(checks.cancel_check(actor=self.actor, check=self.get_object()))

    @extend_schema(request=ConsentBody, responses=CheckDetailOutput)
    @action(["POST"], detail=True)
    def resume(self, request: Request, **path: Any) -> Response:
        """Go on with a paused or stopped check."""
        check, body = self.get_object(), self.body(ConsentBody)
        return self._detail(checks.resume_check(actor=self.actor, check=check, **dict(body)))

    def _detail(self, check: Check) -> Response:
        return self.show(check, output=CheckDetailOutput)

"""Executions: following them, steering them, and scoring again."""

from typing import Any

from django_filters import ChoiceFilter, UUIDFilter
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import LanguageModel
from evalplatform.api.bodies import Body
from evalplatform.api.queries import BooleanFilter, RecordFilter, SearchFilter
from evalplatform.api.schema import IDEMPOTENCY_KEY
from evalplatform.api.views import ReadableViewSet
from evalplatform_sdk.scoring.options import RunOptions
from evals.eval_runs.rest.options import OptionsBody
from evals.executions.rest.budget import BudgetBody
from evals.executions.rest.outputs import ExecutionOutput
from evals.executions.services import budgets, control
from evals.executions.services.listing import without_reruns
from evals.executions.services.reruns import rescore
from evals.models import Execution


class ResumeBody(Body):
    retry_errors: StrictBool = True
    retry_unsafe: StrictBool = Field(
        False, description="Also retry the cases that may already have had a side effect."
    )


class ExecutionFilter(RecordFilter):
    eval_run_id = UUIDFilter("eval_run")
    eval_set_id = UUIDFilter("eval_set")
    agent_id = UUIDFilter("agent")
    revision_id = UUIDFilter("revision")
    kind = ChoiceFilter(choices=Execution.Kind.choices)
    status = ChoiceFilter(choices=Execution.Status.choices)
    verdict = ChoiceFilter(choices=Execution.Verdict.choices)
    partial = BooleanFilter()
    q = SearchFilter("name")


class ExecutionViewSet(ReadableViewSet):
    """Launches. The counts rise as cases end; the verdict and the score come at the end."""

    queryset = Execution.objects.select_related("created_by").defer("reference_ids")
    serializer_class = ExecutionOutput
    filterset_class = ExecutionFilter

    def narrow(self, records: Any) -> Any:
        return without_reruns(records) if self.action == "list" else records

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete an execution with its results."""
        control.delete_execution(actor=self.actor, execution=self.get_object())
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **path: Any) -> Response:
        """Break off the cases that are running. Results that have ended are kept."""
        control.cancel(actor=self.actor, execution=self.get_object())
        return self.show(self.get_object())

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def pause(self, request: Request, **path: Any) -> Response:
        """Start no further case until it is resumed."""
        control.pause(actor=self.actor, execution=self.get_object())
        return self.show(self.get_object())

    @extend_schema(request=ResumeBody)
    @action(["POST"], detail=True)
    def resume(self, request: Request, **path: Any) -> Response:
        """Finish what is waiting and, unless told not to, retry what ended as an error."""
        execution = self.get_object()
        control.resume(actor=self.actor, execution=execution, **dict(self.body(ResumeBody)))
        return self.show(self.get_object())

    @extend_schema(request=BudgetBody)
    @action(["POST"], detail=True)
    def budget(self, request: Request, **path: Any) -> Response:
        """Change what it may spend before it pauses."""
        execution = self.get_object()
        limits = self.body(BudgetBody).over(execution.max_cost, execution.max_tokens)
        budgets.set_budget(actor=self.actor, execution=execution, **limits)
        return self.show(self.get_object())

    @extend_schema(
        request=OptionsBody, parameters=[IDEMPOTENCY_KEY], responses={201: ExecutionOutput}
    )
    @action(["POST"], detail=True)
    def rescore(self, request: Request, **path: Any) -> Response:
        """Score the saved answers in a new execution, without calling the agent.

        Options replace those of this execution. With none, it is scored as its eval run now says.
        """
        execution = self.get_object()
        body = self.body(OptionsBody)
        changes = body.changes_to(execution.plan.options)
        follow_up = rescore(
            actor=self.actor,
            execution=execution,
            options=RunOptions.parse(execution.plan.options.dump() | changes) if changes else None,
            judge=self.lookup_optional(LanguageModel, body.judge_id),
            idempotency_key=self.idempotency_key(),
        )
        return self.show(follow_up, 201)

"""The contract's eval runs: recorded runs, replayed on a candidate revision and judged."""

from typing import Annotated, Any, Self
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool, StrictInt, model_validator
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import LanguageModel
from evalplatform.accounts.services.access import find
from evalplatform.api.bodies import Body
from evalplatform.api.schema import IDEMPOTENCY_KEY
from evalplatform_sdk.lib.errors import NotEvaluable
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.specs import ToolMode
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.rest.agent_sets import AgentEvals, RunIds
from evals.cases.services.references import latest_runs
from evals.executions.rest.replay_outputs import ReplayDetailOutput, ReplayOutput
from evals.executions.services.launch import replay
from evals.models import EvalSet, Execution

SELECTORS = ("eval_set_id", "task_agent_run_ids", "last_n")
DEFAULT_LAST_N = 5


class ReplayBody(Body):
    """Give at most one of `eval_set_id`, `task_agent_run_ids` and `last_n`; none is the last 5."""

    candidate_revision_id: UUID | None = Field(None, description="By default, the active one.")
    eval_set_id: UUID | None = None
    task_agent_run_ids: RunIds | None = None
    last_n: Annotated[StrictInt, Field(ge=1, le=20)] | None = None
    judge_model_id: UUID | None = Field(None, description="By default, the project's judge.")
    tool_mode: ToolMode | None = Field(
        None, description="`recorded` answers tool calls from the recording; `live` makes them."
    )
    allow_side_effects: StrictBool | None = Field(
        None, description="Let a set's cases that have no recording really call their tools."
    )

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        if len(self.given().keys() & SELECTORS) > 1:
            raise ValueError(f"Give only one of {', '.join(SELECTORS)}.")
        return self


class ReplayViewSet(AgentEvals):
    """An agent's replays. One that is read alone also has its results and metrics."""

    queryset = (
        Execution.objects.filter(kind=Execution.Kind.REPLAY)
        .select_related("created_by", "eval_set")
        .defer("frozen_plan", "summary")
    )
    serializer_class = ReplayOutput
    detail_class = ReplayDetailOutput

    @extend_schema(request=ReplayBody, parameters=[IDEMPOTENCY_KEY], responses={201: ReplayOutput})
    def create(self, request: Request, **path: Any) -> Response:
        """Replay recorded runs on a revision, and have a judge compare each with its original."""
        body, key = self.body(ReplayBody), self.idempotency_key()
        candidate_id = body.candidate_revision_id or self.parent.active_revision_id
        if candidate_id is None:
            raise NotEvaluable("The agent has no revision to replay its runs on. Add one.")
        execution = replay(
            actor=self.actor,
            revision=find(self.parent.revisions.all(), candidate_id),
            judge=self.lookup_optional(LanguageModel, body.judge_model_id),
            options=RunOptions(tool_mode=body.tool_mode or "recorded"),
            allow_side_effects=bool(body.allow_side_effects),
            idempotency_key=key,
            asked=self.as_asked(body),
            **self._selected(body),
        )
        return self.show(execution, 201)

    def _selected(self, body: ReplayBody) -> Json:
        if body.eval_set_id:
            own = self.visible(EvalSet).filter(agent=self.parent)
            return {"eval_set": find(own, body.eval_set_id)}
        if body.task_agent_run_ids:
            return {"transcripts": self.named_runs(body.task_agent_run_ids)}
        count = body.last_n or DEFAULT_LAST_N
        return {"transcripts": latest_runs(actor=self.actor, agent=self.parent, count=count)}

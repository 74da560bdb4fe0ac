"""Executions that are launched directly on transcripts."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import LanguageModel, Revision
from evalplatform.api.schema import IDEMPOTENCY_KEY
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.rest.transcript_filters import TranscriptChoice
from evals.eval_runs.rest.options import OptionsBody
from evals.executions.rest.outputs import ExecutionOutput
from evals.executions.services.launch import replay, score_transcripts


class ScoreBody(TranscriptChoice, OptionsBody):
    pass


class TranscriptReplayBody(ScoreBody):
    revision_id: UUID = Field(description="The candidate.")


class TranscriptLaunchViewSet(ProjectViewSet):
    serializer_class = ExecutionOutput
    needs_evals = True
    resource = "execution"

    @extend_schema(
        request=ScoreBody, parameters=[IDEMPOTENCY_KEY], responses={201: ExecutionOutput}
    )
    @action(["POST"], detail=False)
    def score(self, request: Request, **path: Any) -> Response:
        """Score recorded runs as they are, without calling their agent."""
        return self.show(score_transcripts(**self._asked(self.body(ScoreBody))), 201)

    @extend_schema(
        request=TranscriptReplayBody, parameters=[IDEMPOTENCY_KEY], responses={201: ExecutionOutput}
    )
    @action(["POST"], detail=False)
    def replay(self, request: Request, **path: Any) -> Response:
        """Replay recorded runs on a revision. With no functions, a judge compares the two."""
        body = self.body(TranscriptReplayBody)
        revision = self.lookup(Revision, body.revision_id)
        return self.show(replay(revision=revision, **self._asked(body)), 201)

    def _asked(self, body: ScoreBody) -> Json:
        return {
            "actor": self.actor,
            "transcripts": body.transcripts(self),
            "options": RunOptions.parse(body.new_options()),
            "judge": body.judge_id and self.lookup(LanguageModel, body.judge_id),
            "idempotency_key": self.idempotency_key(),
            "asked": self.as_asked(body),
        }

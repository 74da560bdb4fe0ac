"""A replay as the contract shows it: an eval run, its results and its metrics."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any
from uuid import UUID

from django.db.models import F
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evalplatform.api.serializers import Constant, Output, RecordOutput, TimeField
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Usage
from evals.models import Execution, JobResult

STATUSES = {"paused": "running", "cancelled": "failed"}


@dataclass
class Spent:
    """What one run took. None is unknown."""

    tokens: int | None
    duration_ms: float | None

    @property
    def total_tokens(self) -> int:
        return self.tokens or 0


class SpentOutput(Output):
    total_tokens = serializers.IntegerField()
    duration_ms = serializers.FloatField(allow_null=True)
    charged_credits = Constant("0")


class ResultMetricsOutput(Output):
    reference = SpentOutput(allow_null=True)
    candidate = SpentOutput(allow_null=True)


class ReplayResultOutput(Output):
    id = serializers.UUIDField()
    eval_run_id = serializers.UUIDField()
    eval_case_id = serializers.UUIDField()
    reference_run_id = serializers.UUIDField(allow_null=True, help_text="Null for a written case.")
    candidate_run_id = serializers.UUIDField(allow_null=True)
    verdict = serializers.ChoiceField(["pass", "fail"], allow_null=True)
    reasoning = serializers.CharField(allow_null=True)
    is_error = serializers.BooleanField()
    error_message = serializers.CharField(allow_null=True)
    judge_input_tokens = serializers.IntegerField()
    judge_output_tokens = serializers.IntegerField()
    created = TimeField()
    metrics = ResultMetricsOutput()


class ChangeOutput(Output):
    reference_avg = serializers.FloatField()
    candidate_avg = serializers.FloatField()
    delta_pct = serializers.FloatField()


class MetricsOutput(Output):
    token_cost = ChangeOutput(allow_null=True)
    duration_ms = ChangeOutput(allow_null=True)
    charged_credits = Constant(None)


class JudgeOutput(Output):
    name = serializers.CharField()
    provider = serializers.CharField()


class ReplayOutput(RecordOutput):
    task_agent_id = serializers.UUIDField(source="agent_id")
    candidate_revision_id = serializers.UUIDField(source="revision_id")
    task_agent_run_ids = serializers.ListField(
        source="reference_ids", child=serializers.UUIDField()
    )
    pass_rate = serializers.FloatField(allow_null=True)
    eval_set_id = serializers.SerializerMethodField()
    status = serializers.SerializerMethodField()
    completed_at = serializers.SerializerMethodField()
    error_message = serializers.SerializerMethodField()

    class Meta:
        model = Execution
        fields = [
            *("id", "task_agent_id", "project_id", "candidate_revision_id", "eval_set_id"),
            *("task_agent_run_ids", "status", "pass_count", "fail_count", "error_count"),
            *("pass_rate", "created", "modified", "started_at", "completed_at"),
            *("last_activity_at", "error_message", "created_by_user_id"),
        ]

    def get_eval_set_id(self, replay: Execution) -> UUID | None:
        return None if replay.eval_set and replay.eval_set.deleted_at else replay.eval_set_id

    @extend_schema_field({"type": "string", "enum": ["pending", "running", "completed", "failed"]})
    def get_status(self, replay: Execution) -> str:
        return STATUSES.get(replay.status, replay.status)

    @extend_schema_field(TimeField(allow_null=True))
    def get_completed_at(self, replay: Execution) -> str | None:
        if self.get_status(replay) in ("pending", "running"):
            return None
        return TimeField().to_representation(replay.finished_at or replay.updated_at)

    def get_error_message(self, replay: Execution) -> str | None:
        stopped = f"The eval run was {replay.status}." if replay.status in STATUSES else None
        return replay.message or stopped


class ReplayDetailOutput(ReplayOutput):
    judge_model = JudgeOutput()
    results = ReplayResultOutput(many=True)
    metrics = MetricsOutput(allow_null=True)

    class Meta(ReplayOutput.Meta):
        fields = [*ReplayOutput.Meta.fields, "judge_model", "results", "metrics"]

    def to_representation(self, replay: Any) -> Json:
        ended = JobResult.objects.of(replay, self.context["request"].user).exclude(outcome="")
        results = [_result(result) for result in _with_both_runs(ended.in_order())]
        judge = {
            "name": replay.plan.judge.name if replay.plan.judge else "",
            "provider": replay.judge.provider if replay.judge else "",
        }
        return ReplayOutput(replay).data | {
            "judge_model": judge,
            "results": ReplayResultOutput(results, many=True).data,
            "metrics": (metrics := _metrics(results)) and MetricsOutput(metrics).data,
        }


def _with_both_runs(results: Any) -> Any:
    """Reads the two runs' figures, and leaves their messages in the database."""
    return results.annotate(
        reference_id=F("case__source_transcript_id"),
        reference_usage=F("version__content__reference__usage"),
        reference_ms=F("version__content__reference__duration_ms"),
        candidate_usage=F("transcript__content__usage"),
        candidate_ms=F("transcript__duration_ms"),
    )


def _result(result: Any) -> Json:
    is_error = result.outcome == JobResult.Outcome.ERROR
    judged = sum((f.usage for f in result.function_results if f.usage), Usage())
    return {
        "id": result.pk,
        "eval_run_id": result.execution_id,
        "eval_case_id": result.case_id,
        "reference_run_id": result.reference_id,
        "candidate_run_id": result.transcript_id,
        "verdict": None if is_error else result.outcome,
        "reasoning": None if is_error else result.reason,
        "is_error": is_error,
        "error_message": f"{result.error['kind']}: {result.reason}" if is_error else None,
        "judge_input_tokens": judged.input_tokens,
        "judge_output_tokens": judged.output_tokens,
        "created": result.finished_at or result.created_at,
        "metrics": {
            "reference": result.reference_id
            and _spent(result.reference_usage, result.reference_ms),
            "candidate": result.transcript_id
            and _spent(result.candidate_usage, result.candidate_ms),
        },
    }


def _spent(usage: Json | None, duration_ms: float | None) -> Spent:
    return Spent(None if usage is None else Usage(**usage).total_tokens, duration_ms)


def _metrics(results: list[Json]) -> Json | None:
    sides = [(r["metrics"]["reference"], r["metrics"]["candidate"]) for r in results]
    if not (pairs := [pair for pair in sides if all(pair)]):
        return None
    return {
        "token_cost": _change([(old.tokens, new.tokens) for old, new in pairs]),
        "duration_ms": _change([(old.duration_ms, new.duration_ms) for old, new in pairs]),
    }


def _change(pairs: list[tuple[Any, Any]]) -> Json | None:
    if not (known := [pair for pair in pairs if None not in pair]):
        return None
    reference, candidate = map(fmean, zip(*known, strict=True))
    delta = 100 * (candidate - reference) / reference if reference else 0
    return {"reference_avg": reference, "candidate_avg": candidate, "delta_pct": delta}

"""An execution, as every route of our own shows it."""

from typing import Any

from rest_framework import serializers

from evalplatform.api.serializers import BlankAsNull, RecordOutput, ValueField
from evalplatform_sdk.scoring.options import RunOptions
from evals.models import Execution


class ExecutionOutput(RecordOutput):
    """It has the keys of `evalplatform run --json`, but for latency and the failing cases."""

    verdict = BlankAsNull()
    by_client = serializers.BooleanField(help_text="A client ran it, and uploaded the results.")
    pass_rate = serializers.FloatField(allow_null=True)
    reason = serializers.CharField(source="reported.reason")
    warnings = ValueField(list[str], source="reported.warnings")
    warning_counts = ValueField(dict[str, int], source="reported.warning_counts")
    pass_rate_interval = ValueField(list[float] | None, source="reported.pass_rate_interval")
    clustered_error = ValueField(float | None, source="reported.clustered_error")
    pass_hat_k = ValueField(dict[str, float], source="reported.pass_hat_k")
    pass_at_k = ValueField(dict[str, float], source="reported.pass_at_k")
    functions = ValueField(list[dict[str, Any]], source="reported.functions")
    early_stop = ValueField(dict[str, Any] | None, help_text="Set if it stopped early.")
    options = ValueField(RunOptions, source="plan.options")
    path = serializers.CharField(source="get_absolute_url", help_text="Its page in the console.")

    def to_representation(self, execution: Any) -> dict[str, Any]:
        execution.reported = execution.figures()  # Once, for the fields that are parts of it.
        return super().to_representation(execution)

    class Meta:
        model = Execution
        fields = [
            *("id", "name", "kind", "status", "message", "partial", "verdict", "reason", "score"),
            *("warnings", "warning_counts", "early_stop", "by_client"),
            *("total_count", "pass_count", "fail_count", "error_count", "cancelled_count"),
            *("pass_rate", "pass_rate_interval", "clustered_error", "pass_hat_k", "pass_at_k"),
            *("functions", "cost", "tokens", "max_cost", "max_tokens", "options", "path"),
            *("eval_run_id", "eval_set_id", "agent_id", "revision_id", "judge_id", "source_id"),
            *("user_model_id", "user_cost", "user_tokens", "matrix_id", "variant"),
            *("created", "started_at", "finished_at", "created_by_user_id"),
        ]

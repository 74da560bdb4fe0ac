"""Transcripts as the contract shows them: runs and their events."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.models import Transcript
from agents.rest.events import termination_reason
from evalplatform.api.serializers import Constant, Output, RecordOutput, TimeField
from evalplatform_sdk.lib.values import Json

# A traced run also came in through an API.
TRIGGER_TYPES = {"manual": "manual", "api": "api", "trace": "api", "eval": "eval"}


def session_of(transcript: Transcript) -> str:
    """A run outside any conversation is one by itself."""
    return transcript.session_id or str(transcript.pk)


class ZeroIfUnknown(serializers.IntegerField):
    """The contract has no way to say "unknown", so that is 0."""

    def get_attribute(self, record: object) -> int:
        return super().get_attribute(record) or 0


class RunOutput(RecordOutput):
    task_agent_id = serializers.UUIDField(source="agent_id")
    task_agent_revision_id = serializers.UUIDField(source="revision_id", allow_null=True)
    user_id = serializers.UUIDField(allow_null=True)
    primary_llm_model_id = serializers.UUIDField(allow_null=True)
    fallback_llm_model_id = serializers.UUIDField(allow_null=True)
    used_fallback_model = serializers.BooleanField()
    is_error = serializers.BooleanField()
    input_tokens = ZeroIfUnknown()
    output_tokens = ZeroIfUnknown()
    total_tokens = ZeroIfUnknown()
    duration_ms = serializers.IntegerField(allow_null=True)
    completed = TimeField(source="finished_at", allow_null=True)
    last_activity_at = TimeField(source="updated_at")
    session_id = serializers.SerializerMethodField()
    termination_reason = serializers.SerializerMethodField()
    trigger_type = serializers.SerializerMethodField()

    class Meta:
        model = Transcript
        fields = [
            *("id", "task_agent_id", "task_agent_revision_id", "user_id", "session_id", "status"),
            *("primary_llm_model_id", "fallback_llm_model_id", "used_fallback_model", "is_error"),
            *("is_continuation", "input_tokens", "output_tokens", "total_tokens", "duration_ms"),
            *("created", "completed", "last_activity_at", "termination_reason", "trigger_type"),
        ]
        constants: Json = {
            **dict.fromkeys(("charged_credits", "total_charged_credits", "adk_session_user_id")),
            **dict.fromkeys(("invocation_id", "invocation_ids", "primary_failure_reason")),
            **dict.fromkeys(("task_tools_invoked", "skills_activated", "mcp_tools_invoked")),
            **dict.fromkeys(("integration_tools_invoked", "phase_timings", "context_usage")),
            **dict.fromkeys(("chaos_config", "chaos_events")),
            **{name: [] for name in ("approval_request_ids", "approval_requests")},
            **{name: [] for name in ("model_usages", "files")},
            **dict.fromkeys(("had_task_tool_fail", "had_mcp_tool_fail"), False),
            **dict.fromkeys(("had_integration_tool_fail", "is_chaos_run"), False),
        }

    def get_session_id(self, run: Transcript) -> str:
        return session_of(run)

    def get_termination_reason(self, run: Transcript) -> str | None:
        failure = run.failure  # type: ignore[attr-defined]
        return failure and termination_reason(failure["kind"], failure.get("detail", {}))

    @extend_schema_field({"type": "string", "enum": ["manual", "api", "eval"]})
    def get_trigger_type(self, run: Transcript) -> str:
        return TRIGGER_TYPES[run.trigger]


class ToolCallOutput(Output):
    name = serializers.CharField()
    args = serializers.DictField(allow_null=True)


class ToolResultOutput(Output):
    name = serializers.CharField()
    result = serializers.DictField(allow_null=True)
    tool_result_type = serializers.CharField()
    task_run_id = Constant(None)
    mcp_server_name = Constant(None)
    is_formatter_output = serializers.BooleanField()


class EventOutput(Output):
    id = serializers.CharField()
    author = serializers.CharField()
    timestamp = TimeField()
    event_type = serializers.ChoiceField(
        ["user_message", "text", "tool_call", "tool_result", "error"]
    )
    content = serializers.CharField(allow_null=True)
    error_message = serializers.CharField(allow_null=True)
    tool_calls = serializers.ListField(child=ToolCallOutput(), allow_null=True)
    tool_results = serializers.ListField(child=ToolResultOutput(), allow_null=True)
    metadata = serializers.DictField(allow_null=True)
    files = Constant([])


class EventsOutput(Output):
    run_id = serializers.UUIDField()
    session_id = serializers.CharField()
    events = EventOutput(many=True)

"""How to make each instrumentor record messages."""

VERCEL = "leave `recordInputs` and `recordOutputs` on in the AI SDK's telemetry settings"
OPENLLMETRY = "set TRACELOOP_TRACE_CONTENT=true"
GENAI = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"
# By the name of the instrumentation scope, or its start. The first that fits counts.
CONTENT_SETTINGS = {
    "pydantic-ai": "give pydantic-ai `InstrumentationSettings(include_content=True)`",
    "com.anthropic.sdk": "set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content",
    "ai": VERCEL,
    "gen_ai": VERCEL,
    "openinference": "unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other "
    "OPENINFERENCE_HIDE_ settings",
    "opentelemetry.instrumentation.anthropic": OPENLLMETRY,
    "opentelemetry.instrumentation.openai": OPENLLMETRY,
    "opentelemetry.instrumentation.genai": GENAI,
    "opentelemetry.instrumentation.openai_v2": GENAI,
    "opentelemetry.util.genai": GENAI,
}


def content_advice(scope: str) -> str:
    for name, setting in CONTENT_SETTINGS.items():
        if f"{scope}.".startswith(f"{name}."):
            return f"Where the agent runs, {setting}."
    return (
        f"Make {f'`{scope}`' if scope else 'its instrumentor'} record content. For OpenTelemetry's "
        f"own instrumentors, {GENAI}; for OpenLLMetry's, {OPENLLMETRY}."
    )

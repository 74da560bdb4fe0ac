"""An agent with one tool, traced by the real SDK. Its arguments: a convention, then questions."""

import json
import sys

from openai import OpenAI
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

TOOLS = [{"type": "function", "function": {"name": "find_order", "parameters": {"type": "object"}}}]


def answer(client, question):
    messages = [{"role": "system", "content": "Help."}, {"role": "user", "content": question}]
    while True:
        reply = client.chat.completions.create(model="scripted", messages=messages, tools=TOOLS)
        message = reply.choices[0].message
        if not message.tool_calls:
            return
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            order = json.loads(call.function.arguments) | {"status": "shipped"}
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(order)})


def main(convention, *questions):
    if convention == "genai":
        from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    else:
        from openinference.instrumentation.openai import OpenAIInstrumentor

    provider = TracerProvider()
    # One span a request, so that each trace arrives in pieces.
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_export_batch_size=1))
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    client = OpenAI()
    for question in questions:
        with provider.get_tracer("shop").start_as_current_span("POST /chat"):
            answer(client, question)
    provider.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""OTLP's two encodings, read into plain spans."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2 as trace

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.storable import storable
from evalplatform_sdk.lib.values import Json
from evals.production.traces.request_size import check_protobuf, check_spans
from evals.production.traces.steps import RawSpan, Rejections

PROTOBUF, JSON = "application/x-protobuf", "application/json"
TRACE_ID, SPAN_ID = re.compile(r"(?!0+$)[0-9a-f]{32}"), re.compile(r"(?!0+$)[0-9a-f]{16}")
JSON_IDS = {"traceId": "trace_id", "spanId": "span_id", "parentSpanId": "parent_span_id"}
MAX_SCOPE_LENGTH = 100


@dataclass
class Export:
    spans: list[RawSpan] = field(default_factory=list)
    rejections: Rejections = field(default_factory=Rejections)


def read_export(body: bytes, content_type: str) -> Export:
    """Raises `Invalid` only if nothing can be read. A bad span is rejected by itself."""
    export = Export()
    found = _in_json(body, export.rejections) if content_type == JSON else _in_protobuf(body)
    for count, (span, resource, scope) in enumerate(found, 1):
        check_spans(count)
        try:
            export.spans.append(_plain(span, resource, scope))
        except Invalid as error:
            export.rejections.add(str(error))
    return export


def write_receipt(rejections: Rejections, content_type: str) -> bytes:
    receipt = service.ExportTraceServiceResponse()
    if rejections.count:
        receipt.partial_success.rejected_spans = rejections.count
        receipt.partial_success.error_message = " ".join(rejections.reasons)
    return _encoded(receipt, content_type)


def write_refusal(message: str, content_type: str) -> bytes:
    return _encoded(Status(message=message), content_type)


def _encoded(message: Message, content_type: str) -> bytes:
    if content_type == JSON:
        return json_format.MessageToJson(message, indent=None).encode()
    return message.SerializeToString()


def _in_protobuf(body: bytes) -> Iterator[tuple[trace.Span, Json, str]]:
    try:
        check_protobuf(body, service.ExportTraceServiceRequest.DESCRIPTOR)
        request = service.ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise Invalid("The body is not an ExportTraceServiceRequest in protobuf.") from None
    for group in request.resource_spans:
        resource = _attributes(group.resource.attributes)
        for scoped in group.scope_spans:
            yield from ((span, resource, scoped.scope.name) for span in scoped.spans)


def _in_json(body: bytes, rejections: Rejections) -> Iterator[tuple[trace.Span, Json, str]]:
    try:
        request = storable(json.loads(body))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not valid JSON: {error}") from None
    for group in _items(request, "resourceSpans", "resource_spans"):
        scopes = _items(group, "scopeSpans", "scope_spans")
        spans = [(span, _scope_name(each)) for each in scopes for span in _items(each, "spans")]
        try:
            resource = _attributes(_parsed(group.get("resource") or {}, Resource()).attributes)
        except Invalid as error:
            rejections.add(str(error), len(spans))
            continue
        for span, scope in spans:
            try:
                yield _json_span(span), resource, scope
            except Invalid as error:
                rejections.add(str(error))


def _scope_name(scoped: Json) -> str:
    scope = scoped.get("scope")
    return str(scope.get("name") or "") if isinstance(scope, dict) else ""


def _items(holder: Any, *spellings: str) -> list[Any]:
    if isinstance(holder, dict):
        items: Any = next((holder[key] for key in spellings if holder.get(key) is not None), [])
        if isinstance(items, list):
            return items
    raise Invalid(f"The body is not OTLP: `{spellings[0]}` must be a list in an object.")


def _json_span(raw: Any) -> trace.Span:
    if not isinstance(raw, dict):
        raise Invalid("A span must be an object.")
    # OTLP writes ids in hex, where protobuf's own JSON has base64.
    try:
        ids = {
            name: bytes.fromhex(raw.pop(key, None) or raw.pop(name, None) or "")
            for key, name in JSON_IDS.items()
        }
    except (TypeError, ValueError):
        raise Invalid("A span's ids must be written in hex.") from None
    raw.pop("links", None)
    span: trace.Span = _parsed(raw, trace.Span())
    for name, value in ids.items():
        setattr(span, name, value)
    return span


def _parsed(raw: Any, message: Any) -> Any:
    try:
        return json_format.ParseDict(raw, message, ignore_unknown_fields=True)
    except (json_format.ParseError, TypeError, ValueError) as error:
        raise Invalid(f"A {type(message).__name__.lower()} is malformed: {error}") from None


def _plain(span: trace.Span, resource: Json, scope: str) -> RawSpan:
    trace_id, span_id, parent_id = (
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
    )
    if not (TRACE_ID.fullmatch(trace_id) and SPAN_ID.fullmatch(span_id)):
        raise Invalid("A span needs a trace id of 16 bytes and an id of 8, neither all zeros.")
    failed = span.status.code == trace.Status.STATUS_CODE_ERROR
    return RawSpan(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=parent_id if SPAN_ID.fullmatch(parent_id) else "",
        parent_is_remote=bool(span.flags & trace.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK),
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        error=(span.status.message or "The span ended with an error.") if failed else "",
        attributes=_attributes(span.attributes),
        events={event.name: _attributes(event.attributes) for event in span.events},
        resource=resource,
        dropped_attributes=span.dropped_attributes_count,
        scope=storable(scope[:MAX_SCOPE_LENGTH]),
    )


def _attributes(pairs: Iterable[KeyValue]) -> Json:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return value.bytes_value.decode(errors="replace")
    return kind and storable(getattr(value, kind))

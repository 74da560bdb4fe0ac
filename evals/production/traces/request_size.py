"""Counts what an OTLP request holds. An empty span is two bytes, and hundreds once parsed."""

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from evalplatform_sdk.lib.errors import TooLarge
from evalplatform_sdk.lib.limits import LIMITS, variable

VARINT, LENGTH_DELIMITED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}


def check_spans(count: int) -> None:
    _check(count, "spans", "max_request_spans")


def check_protobuf(body: bytes, outermost: Descriptor) -> None:
    """Walks the wire format, and builds nothing."""
    position = values = spans = 0
    # The messages that are open, each with its end.
    inside = [(outermost, len(body))]
    while position < len(body):
        while position >= inside[-1][1]:
            inside.pop()
        tag, position = _varint(body, position)
        number, wire_type = divmod(tag, 8)
        _check(values := values + 1, "values", "max_json_values")
        if wire_type == VARINT:
            _, position = _varint(body, position)
        elif wire_type in FIXED_BYTES:
            position += FIXED_BYTES[wire_type]
        elif wire_type == LENGTH_DELIMITED:
            length, position = _varint(body, position)
            field = inside[-1][0].fields_by_number.get(number)
            if field is None or field.message_type is None:
                position += length
                continue
            inside.append((field.message_type, position + length))
            if field.message_type is Span.DESCRIPTOR:
                check_spans(spans := spans + 1)
        else:
            raise DecodeError


def _check(count: int, what: str, limit: str) -> None:
    if count > (most := getattr(LIMITS, limit)):
        raise TooLarge(f"The request has more than {most:,} {what} ({variable(limit)}).")


def _varint(body: bytes, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for place, byte in enumerate(body[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise DecodeError

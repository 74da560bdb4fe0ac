"""Refuses a request by its size, before parsing can make it many times larger."""

import json
import re
from itertools import islice

from django.http import HttpRequest

from evalplatform_sdk.lib.errors import TooLarge
from evalplatform_sdk.lib.limits import LIMITS, variable

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# A value, with the key before it if it has one.
JSON_VALUE = re.compile(rf'(?:{_STRING}\s*+:\s*+)?(?:{_STRING}|[\[{{]|[^\s"\[\]{{}},:]++)', re.S)


def too_large(limit: str) -> TooLarge:
    most = getattr(LIMITS, limit)
    return TooLarge(f"The body is larger than {most:,} bytes ({variable(limit)}).")


def check_length(request: HttpRequest, limit: str) -> None:
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > getattr(LIMITS, limit):
        raise too_large(limit)


def check_json_values(body: bytes) -> None:
    """`{},` is three bytes as text, and about seventy once parsed."""
    most, text = LIMITS.max_json_values, body.decode(json.detect_encoding(body), "replace")
    # Each value but the first follows one of these, so most bodies need no closer look.
    if sum(map(text.count, ",[{")) >= most and any(islice(JSON_VALUE.finditer(text), most, None)):
        raise TooLarge(f"The JSON has more than {most:,} values ({variable('max_json_values')}).")

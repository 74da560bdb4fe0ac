"""Reads a request's JSON into a pydantic model, so that a body can hold the core's own values."""

import json
import math
from typing import Any, NoReturn, TypeVar

from django.http import HttpRequest
from pydantic import BaseModel, ConfigDict, ValidationError

from evalplatform.api.errors import Fault, Unprocessable
from evalplatform.lib.sizes import check_json_values, check_length, too_large
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.storable import storable
from evalplatform_sdk.lib.values import Json

B = TypeVar("B", bound=BaseModel)
# Pydantic describes all of its faults or none, at about a kilobyte each.
MAX_FAULTS_READ = 100_000


class Body(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, defer_build=True)

    def given(self, *nullable: str) -> Json:
        """The fields that were sent. A null counts only for those named, which it clears."""
        sent = {name: getattr(self, name) for name in self.model_fields_set}
        return {key: value for key, value in sent.items() if value is not None or key in nullable}


def parse_body(request: HttpRequest, shape: type[B], limit: str = "max_upload_bytes") -> B:
    try:
        return shape.model_validate(_read_json(read_bytes(request, limit)))
    except ValidationError as error:
        if (count := error.error_count()) > MAX_FAULTS_READ:
            raise Unprocessable(Fault(["body"], f"It has {count:,} wrong values.")) from None
        faults = [
            Fault(["body", *f["loc"]], f["msg"].removeprefix("Value error, "), f["type"])
            for f in error.errors(include_url=False, include_context=False, include_input=False)
        ]
        raise Unprocessable(*faults) from None


def _read_json(body: bytes) -> Any:
    """Whatever the content type says, since curl calls every body a form. No body is `{}`."""
    check_json_values(body)
    try:
        data = json.loads(body or b"{}", parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        _too_deep()
    except ValueError as error:
        fault = Fault(["body"], f"This is not valid JSON: {error}", "json_invalid")
        raise Unprocessable(fault) from None
    _check_depth(data)
    return storable(data)


def read_bytes(request: HttpRequest, limit: str = "max_upload_bytes") -> bytes:
    check_length(request, limit)
    environ = request.META
    if environ.get("CONTENT_LENGTH") or not environ.get("wsgi.input_terminated"):
        return request.body
    # Django reads a chunked body as empty, which here would be a valid request for the defaults.
    body: bytes = environ["wsgi.input"].read(getattr(LIMITS, limit) + 1)
    if len(body) > getattr(LIMITS, limit):
        raise too_large(limit)
    return body


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _check_depth(data: Any) -> None:
    level = [data]
    for _ in range(LIMITS.max_nesting_depth + 1):
        level = [
            inner
            for value in level
            if isinstance(value, dict | list)
            for inner in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return
    _too_deep()


def _too_deep() -> NoReturn:
    limit = f"{LIMITS.max_nesting_depth} levels ({variable('max_nesting_depth')})"
    raise Unprocessable(Fault(["body"], f"It is nested deeper than {limit}.", "too_deep"))

"""The base of every plain value: specs, messages, plans and scores."""

import hashlib
import json
from decimal import Decimal
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evalplatform_sdk.lib.errors import Invalid

Json = dict[str, Any]
_SORTED = json.JSONEncoder(sort_keys=True)


class Value(BaseModel):
    # Schemas are built on first use, so that a command pays only for the ones it needs.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate a user's input, raising `Invalid` for the first fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise first_fault(error) from None

    def dump(self) -> Json:
        """The JSON form, without the fields that hold their default."""
        return self.model_dump(mode="json", exclude_defaults=True)


def first_fault(error: ValidationError) -> Invalid:
    fault = error.errors(include_url=False, include_input=False)[0]
    field = ".".join(str(part) for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    return Invalid(f"{field}: {message}" if field else message, field=field)


def digest(value: Any) -> str:
    """A hash of a JSON value that does not depend on the order of keys."""
    text = _SORTED.encode(value)
    if "e+" in text:
        text = json.dumps(json.loads(text, parse_float=_as_stored))
    return hashlib.sha256(text.encode()).hexdigest()


def _as_stored(number: str) -> float:
    """PostgreSQL gives 2e+30 back as a whole number, and it must keep its hash."""
    return int(Decimal(number)) if "e+" in number else float(number)

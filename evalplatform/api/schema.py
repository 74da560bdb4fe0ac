"""Adds what every route shares to its OpenAPI description."""

import re
from collections.abc import Iterable
from inspect import cleandoc
from typing import Any

from drf_spectacular import openapi
from drf_spectacular.extensions import (
    OpenApiAuthenticationExtension,
    OpenApiSerializerFieldExtension,
)
from drf_spectacular.plumbing import ResolvedComponent, get_lib_doc_excludes
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from pydantic import BaseModel, TypeAdapter

from evalplatform.api.paging import PageQuery
from evalplatform.api.serializers import Output, RecordOutput, ValueField
from evalplatform.lib.downloads import CONTENT_TYPES
from evalplatform_sdk.lib.values import Json

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "maxLength": 255},
    OpenApiParameter.HEADER,
    description="Sending the same request with the same key again returns the first execution.",
)


def _object(**keys: Json) -> Json:
    return {"type": "object", "required": list(keys), "properties": keys}


def _reason(reason: str, key: str, value: Json) -> Json:
    keys = {"message": TEXT, "reason": {"const": reason}, key: value}
    return _object(**keys, detail=_object(**keys))


TEXT: Json = {"type": "string"}
PARTY = _object(type=TEXT, id={"type": ["string", "null"]})
LOCATION = {"type": "array", "items": {"type": ["string", "integer"]}}

ERROR_BODIES = {
    "Refusal": _object(detail=TEXT),
    "Faults": _object(
        detail={"type": "array", "items": _object(loc=LOCATION, msg=TEXT, type=TEXT)}
    ),
    "InvalidToken": _object(detail=TEXT, error=_object(code={"const": 401}, message=TEXT)),
    "MalformedId": _reason(
        "MALFORMED_RESOURCE_IDENTIFIER",
        "malformedResourceIdentifierError",
        _object(field=TEXT, value=TEXT, expected_format=TEXT),
    ),
    "MissingAuthentication": _reason(
        "MISSING_AUTHENTICATION", "missingAuthenticationError", _object()
    ),
    "PermissionCheckFailed": _reason(
        "PERMISSION_CHECK_FAILED",
        "permissionCheckFailedError",
        _object(permission=TEXT, subject=PARTY, resource=PARTY),
    ),
}
ERRORS = {
    "400": ("A path id is not a UUID, or the request breaks a rule.", "MalformedId", "Refusal"),
    "401": ("The token is invalid or expired.", "InvalidToken"),
    "403": ("No token, or no permission.", "MissingAuthentication", "PermissionCheckFailed"),
    "404": ("There is no such record, or the caller may not see it.", "Refusal"),
    "409": ("The record's state forbids it.", "Refusal"),
    "413": ("The body is too large.", "Refusal"),
    "422": ("A value is wrong, or the agent cannot be evaluated.", "Faults", "Refusal"),
    "503": ("The queue or the database cannot be reached.", "Refusal"),
}
ONLY_ON_WRITES = ("409", "413")


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "evalplatform.api.authentication.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> Json:
        return {"type": "http", "scheme": "bearer", "description": "An API token or an OIDC JWT."}


class ValueScheme(OpenApiSerializerFieldExtension):
    target_class = ValueField
    match_subclasses = True

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> Json:
        schema = TypeAdapter(self.target.shape).json_schema(
            ref_template="#/components/schemas/{model}", mode="serialization"
        )
        for name, part in schema.pop("$defs", {}).items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, part, name)
            auto_schema.registry.register_on_missing(component)
        return schema


class AutoSchema(openapi.AutoSchema):
    view: Any

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            for status in ERRORS:
                if self.method != "GET" or status not in ONLY_ON_WRITES:
                    shared = {"$ref": f"#/components/responses/{status}"}
                    operation["responses"].setdefault(status, shared)
        return operation

    def get_operation_id(self) -> str:
        return f"{self.view.basename}_{self.view.action}".replace("-", "_")

    def get_description(self) -> str:  # type: ignore[override]
        """The action's own docstring, else its viewset's. Those of base classes are for us."""
        action = vars(type(self.view)).get(self.view.action)
        return cleandoc(getattr(action, "__doc__", None) or type(self.view).__doc__ or "")

    def get_tags(self) -> list[str]:
        return [self.view.basename]

    def get_override_parameters(self) -> list[Any]:
        ids = [
            OpenApiParameter(name, {"type": "string", "format": "uuid"}, OpenApiParameter.PATH)
            for name in re.findall(r"\{(id|\w+_id)\}", self.path)
        ]
        paged = self.view.action == "list" and self.view.pagination_class
        return [*ids, PageQuery] if paged else ids

    def _map_serializer_field(self, *args: Any, **kwargs: Any) -> Any:
        schema = super()._map_serializer_field(*args, **kwargs)
        # "Exactly one of any JSON and null" is how the library says "nullable", and no null fits.
        if schema and {"type": "null"} in schema.get("oneOf", ()):
            schema["anyOf"] = schema.pop("oneOf")
        return schema

    def _get_request_for_media_type(self, serializer: Any, direction: Any = "request") -> Any:
        schema, required = super()._get_request_for_media_type(serializer, direction)
        if isinstance(serializer, type) and issubclass(serializer, BaseModel):
            required = any(field.is_required() for field in serializer.model_fields.values())
        return schema, required


def undocumented_classes() -> list[type]:
    """Base classes, whose docstrings would otherwise describe everything built on them."""
    return [*get_lib_doc_excludes(), Output, RecordOutput]


def add_errors(result: Json, **_: Any) -> Json:
    components = result["components"]
    components["schemas"] = components.get("schemas", {}) | ERROR_BODIES
    components["responses"] = {
        status: {
            "description": description,
            "content": {
                "application/json": {
                    "schema": {"anyOf": [{"$ref": f"#/components/schemas/{b}"} for b in bodies]}
                }
            },
        }
        for status, (description, *bodies) in ERRORS.items()
    }
    return result


def file_responses(extensions: Iterable[str]) -> dict[tuple[int, str], Any]:
    return {
        (200, CONTENT_TYPES[each].partition(";")[0]): OpenApiTypes.BINARY for each in extensions
    }

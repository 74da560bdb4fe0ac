"""promptfoo's assertions as eval functions. Nothing in one is ever run or fetched."""

import re
from typing import Any

from evalplatform_sdk.files.importers.assertion_cells import split_items
from evalplatform_sdk.files.scalars import as_json, as_text, is_null
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.cases import FunctionSpec
from evalplatform_sdk.scoring.checks import check_specs

VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
NEEDS_PROMPTFOO = re.compile(r"^(file://|package:)|\{\{(?!\s*\w+\s*\}\})|\{%")
UNDERSTOOD_KEYS = {"type", "value", "threshold", "metric", "weight"}
FORMAT = re.compile(r'"format"\s*:\s*"')
CONTAINS = re.compile(r"(i?)contains(?:-(any|all))?")


def as_function(assertion: Json, variables: Json) -> Json | None:
    """The function that checks the same thing, or None if we have none."""
    if assertion.keys() - UNDERSTOOD_KEYS or as_json(assertion.get("weight", 1)) != 1:
        return None
    kind = as_text(assertion.get("type"))
    negated = kind.startswith("not-")
    try:
        value = _filled(assertion.get("value"), variables)
        function_id, config = _equal_of(kind.removeprefix("not-"), value, assertion, variables)
        # As in promptfoo, each assertion must hold.
        spec = {"id": function_id, "required": True, "config": config}
        config |= {"negate": True} if negated else {}
        check_specs([FunctionSpec.parse(spec)], {})
    except (LookupError, ValueError, Invalid):
        return None
    return spec | ({"name": as_text(assertion["metric"])} if assertion.get("metric") else {})


def _filled(value: Any, variables: Json) -> Any:
    """The value with its variables put in. Any other template is promptfoo's to render."""
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if is_null(value) or isinstance(value, dict):
        return as_json(value)
    if NEEDS_PROMPTFOO.search(text := as_text(value)):
        raise LookupError(text)
    return VARIABLE.sub(lambda found: as_text(variables[found[1]]), text)


def _equal_of(kind: str, value: Any, assertion: Json, variables: Json) -> tuple[str, Json]:
    threshold = assertion.get("threshold")
    if kind in ("is-json", "contains-json"):
        if value and FORMAT.search(as_text(value)):
            raise LookupError("promptfoo checks a schema's `format`, and we do not")
        where = {"where": "any_object" if kind == "contains-json" else "bare"}
        return "json_schema", where | ({"schema": value} if value else {})
    if kind == "latency":
        return "max_latency", {"seconds": float(as_text(threshold)) / 1000}
    if kind == "cost":
        return "max_cost", {"dollars": float(as_text(threshold))}
    # Ours reads the context that the agent reports, and never a test's.
    if kind == "context-faithfulness" and threshold is None and "context" not in variables:
        return "groundedness", {}
    if value is None or threshold is not None:
        raise LookupError(kind)
    return _contains(kind, value) or _with_value(kind, value)


def _contains(kind: str, value: Any) -> tuple[str, Json] | None:
    if not (found := CONTAINS.fullmatch(kind)):
        return None
    ignore_case, match = found.groups()
    if match and isinstance(value, str):
        value = split_items(value)
    if not value or (isinstance(value, list) and not match):
        raise LookupError(kind)
    config = {"value": value} | ({"match": match} if match else {})
    return "contains", config | ({"case_sensitive": False} if ignore_case else {})


def _with_value(kind: str, value: Any) -> tuple[str, Json]:
    if kind == "equals":
        return "exact_match" if isinstance(value, str) else "json_match", {"value": value}
    text = as_text(value)
    functions: dict[str, tuple[str, Json]] = {
        "regex": ("regex", {"value": text}),
        "starts-with": ("regex", {"value": rf"\A{re.escape(text)}"}),
        "llm-rubric": ("llm_as_judge", {"prompt": text}),
        "g-eval": ("llm_as_judge", {"prompt": text}),
        "model-graded-closedqa": ("llm_as_judge", {"prompt": text}),
        "factuality": ("llm_as_judge", {"prompt": f"The answer must agree with this: {text}"}),
    }
    return functions["factuality" if kind == "model-graded-factuality" else kind]

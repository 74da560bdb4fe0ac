"""JSON Schema validation that fetches nothing and cannot run for ever."""

from collections.abc import Hashable, Iterator
from copy import deepcopy
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from evalplatform_sdk.lib.text import clipped, quoted
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring import patterns
from evalplatform_sdk.scoring.protocol import CannotScore
from evalplatform_sdk.scoring.time_limit import each_in_time, time_left

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Their values are data, in which a key such as "$ref" means nothing.
DATA_KEYWORDS = ("const", "default", "enum", "examples")
NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def check_schema(definition: Json) -> None:
    """Raises ValueError for a schema that cannot be used."""
    try:
        _dialect(definition).check_schema(definition, format_checker=None)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema: {clipped(error.message, 300)}") from None
    parts = list(_subschemas(definition))
    for part in parts:
        for target in (part.get(keyword) for keyword in REFERENCES):
            if isinstance(target, str) and not target.startswith("#"):
                raise ValueError(f"{quoted(target)} is not fetched: copy it into $defs")
        for pattern in (part.get("pattern", ""), *part.get("patternProperties", ())):
            patterns.compiled(pattern)
    # The library matches that pair with patterns that no limit reaches.
    if {"patternProperties", "unevaluatedProperties"} <= {key for part in parts for key in part}:
        raise ValueError("with patternProperties, use additionalProperties, not unevaluated ones")


class Schema:
    def __init__(self, definition: Json) -> None:
        # An empty registry, since the default one fetches remote references.
        self._validator = _limited(_dialect(definition))(
            _without_dialect(definition), registry=Registry()
        )

    def fault(self, instance: Any) -> str | None:
        """Where and how the instance first breaks the schema. Call it within `run_check`."""
        try:
            error = next(self._validator.iter_errors(instance), None)
        except Unresolvable as unresolvable:
            raise CannotScore(f"The schema has nothing at {unresolvable.ref!r}.") from None
        except RecursionError:
            raise CannotScore("The schema refers to itself without end.") from None
        return error and f"{clipped(error.json_path)}: {clipped(error.message, 300)}"


def _dialect(definition: Json) -> Any:
    if not isinstance(definition.get("$schema", ""), str):
        raise ValueError("$schema must be text")
    return validators.validator_for(definition, default=Draft202012Validator)


def _subschemas(node: Any) -> Iterator[Json]:
    if isinstance(node, list):
        for item in node:
            yield from _subschemas(item)
    elif isinstance(node, dict):
        yield node
        for keyword, child in node.items():
            if keyword in NAMED_SCHEMAS and isinstance(child, dict):
                yield from _subschemas(list(child.values()))
            elif keyword not in DATA_KEYWORDS:
                yield from _subschemas(child)


def _without_dialect(definition: Json) -> Json:
    # On meeting "$schema" the library goes back to its own validator, which has no limits.
    copy = deepcopy(definition)
    for part in list(_subschemas(copy)):
        part.pop("$schema", None)
    return copy


@cache
def _limited(dialect: Any) -> Any:
    def timed(check: Any) -> Any:
        def keyword(*arguments: Any) -> Any:
            time_left()
            return check(*arguments)

        return keyword

    def unevaluated(check: Any) -> Any:
        # The library's loop takes quadratic time, and may reach no other keyword.
        def keyword(validator: Any, rule: Any, instance: Any, schema: Json) -> Any:
            timed_copy = TIMED_TYPES.get(type(instance))
            return check(validator, rule, timed_copy(instance) if timed_copy else instance, schema)

        return keyword

    def additional(validator: Any, rule: Any, instance: Any, schema: Json) -> Any:
        if isinstance(instance, dict) and (named := schema.get("patternProperties")):
            instance = {
                key: item
                for key, item in instance.items()
                if not any(patterns.found(pattern, key) for pattern in named)
            }
            schema = {"properties": schema.get("properties", {})}
        return dialect.VALIDATORS["additionalProperties"](validator, rule, instance, schema)

    keywords = dialect.VALIDATORS | {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": additional,
        "uniqueItems": _unique_items,
    }
    for name in keywords.keys() & {"unevaluatedItems", "unevaluatedProperties"}:
        keywords[name] = unevaluated(keywords[name])
    return validators.extend(dialect, {name: timed(check) for name, check in keywords.items()})


class _TimedList(list[Any]):
    def __iter__(self) -> Iterator[Any]:
        return each_in_time(super().__iter__())


class _TimedDict(dict[str, Any]):
    def __iter__(self) -> Iterator[str]:
        return each_in_time(super().__iter__())


TIMED_TYPES: dict[type, type] = {list: _TimedList, dict: _TimedDict}


def _unique_items(validator: Any, unique: bool, instance: Any, schema: Json) -> Iterator[Any]:
    # The library compares every object with every other.
    if unique and isinstance(instance, list):
        places: dict[Hashable, int] = {}
        for place, item in enumerate(each_in_time(instance)):
            if (first := places.setdefault(_hashable(item), place)) != place:
                yield ValidationError(f"items {first} and {place} are equal, but must be unique")
                return


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    # To Python, True equals 1.
    return (bool, value) if isinstance(value, bool) else value


def _pattern(validator: Any, pattern: str, instance: Any, schema: Json) -> Iterator[Any]:
    if isinstance(instance, str) and not patterns.found(pattern, instance):
        yield ValidationError(f"{quoted(instance)} does not match {quoted(pattern)}")


def _pattern_properties(validator: Any, rules: Json, instance: Any, schema: Json) -> Iterator[Any]:
    if isinstance(instance, dict):
        for pattern, rule in rules.items():
            for key in (key for key in instance if patterns.found(pattern, key)):
                yield from validator.descend(instance[key], rule, path=key)

"""What a test asks, as a hash that is the same on every machine and version of Python."""

import ast
import dataclasses
import inspect
from collections.abc import Callable, Mapping, Set
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any

import pytest
from pydantic import BaseModel

from evalplatform_sdk.lib.values import digest

SCALARS = (str, int, float, type(None))


def fingerprint(item: pytest.Item) -> str:
    """Of its body and parameters. Markers are left out: adding `xfail` must not hide a break."""
    function = getattr(item, "function", None)
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return digest([_body(function) if function else None, _plain(parameters)])


@cache
def _body(function: Callable[..., Any]) -> Any:
    try:
        source = inspect.getsource(function)
        # `dedent` would change the text of a method's strings, or fail on them.
        tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
        node = next(
            n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
        )
    except (OSError, TypeError, SyntaxError, StopIteration):
        return None  # A generated test has no source, and is always compared.
    return _syntax(node.body[ast.get_docstring(node) is not None :])


def _syntax(node: Any) -> Any:
    """Unlike `ast.dump`, it leaves out the empty fields that new versions of Python add."""
    if isinstance(node, list):
        return [_syntax(each) for each in node]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {name: _syntax(v) for name, v in ast.iter_fields(node) if v not in (None, [])}
    return [type(node).__name__, fields]


def _plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Any other object counts by its type, since its `repr` may hold an address or a path."""
    if isinstance(value, Enum | date | Decimal | bytes):
        return ascii(value)
    if isinstance(value, SCALARS):
        return value
    if id(value) in within:
        return None
    within += (id(value),)
    if isinstance(value, BaseModel):
        # A default may be a new id, or the time.
        value = {name: getattr(value, name) for name in value.model_fields_set}
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping | Set):
        members = value.items() if isinstance(value, Mapping) else value
        return sorted(digest(_plain(each, within)) for each in members)
    if isinstance(value, list | tuple):
        return [_plain(each, within) for each in value]
    return type(value).__name__

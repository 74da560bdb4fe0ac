"""A hash of a scorer's code, which tells that it was edited since a baseline."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from evalplatform_sdk.lib.values import digest

MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "setdefault", "update"}
# A key differs between machines, and says nothing of how a case is scored.
KEY_NAME = re.compile(r"(api_?key|token|secret|password)$", re.IGNORECASE)


def code_digest(scorer: Any) -> str:
    """Covers the constants, functions and classes of its own module that it uses.

    Comments, layout and the rest of its file are left out, so that they raise no false alarm.
    """
    root = scorer
    while isinstance(root, partial):
        root = root.func
    described = _Describer(getattr(root, "__module__", "")).describe(scorer)
    return digest([described, getattr(scorer, "score_scale", None)])[:16]


class _Describer:
    def __init__(self, module: str) -> None:
        self._module = module
        # Holds each value, so that no other takes its id.
        self._seen: dict[int, Any] = {}

    def describe(self, value: Any) -> Any:
        match value:
            case None | str() | bytes() | int() | float():
                return repr(value)
            case re.Pattern():
                return [repr(value.pattern), value.flags]
            case set() | frozenset():
                return sorted(str(_Describer(self._module).describe(item)) for item in value)
        if id(value) in self._seen:
            return "seen"
        self._seen[id(value)] = value
        return [self.describe(part) for part in self._parts(value)]

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if getattr(value, "__module__", None) != self._module:
            return []
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, type):
            return _class_parts(value)
        return [type(value), _settings(value)]


def _function_parts(function: FunctionType) -> list[Any]:
    code = list(_nested(function.__code__))
    names = {name for each in code for name in each.co_names if not name.startswith("__")}
    used = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            used[name] = cell.cell_contents
    # A lambda's source is its whole line, and a function typed at a prompt has none.
    tree = None if function.__name__ == "<lambda>" else _parsed(function.__code__)
    state = set(_changed_names(tree)) if tree else set()
    if not tree and names & MUTATORS:
        state = {name for name, value in used.items() if isinstance(value, list | dict | set)}
    return [
        ast.unparse(tree) if tree else _compiled(code),
        [used[name] for name in sorted(used.keys() - state) if not _is_key(name, used[name])],
        function.__defaults__,
        function.__kwdefaults__,
    ]


def _changed_names(tree: ast.AST) -> Iterator[str]:
    """What a function changes, such as a cache or a count, is its state and not its code."""
    for node in ast.walk(tree):
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names
            case ast.Attribute(ctx=ast.Store()):
                yield ast.unparse(node)
            case ast.Subscript(owner, ctx=ast.Store()):
                yield ast.unparse(owner)
            case ast.Attribute(owner, method) if method in MUTATORS:
                yield ast.unparse(owner)


def _settings(instance: Any) -> dict[str, Any]:
    """Its attributes, apart from those that change after it is made."""
    state: set[str] = set()
    for name, method in inspect.getmembers_static(type(instance), inspect.isfunction):
        if "init" not in name.split("_") and (tree := _parsed(method.__code__)):
            state.update(_changed_names(tree))
    attributes = getattr(instance, "__dict__", {}).items()
    return {k: v for k, v in attributes if f"self.{k}" not in state and not _is_key(k, v)}


def _is_key(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(KEY_NAME.search(name))


def _class_parts(kind: type) -> list[Any]:
    members = [
        getattr(member, "__func__", None) or getattr(member, "fget", member)
        for name, member in vars(kind).items()
        if not name.startswith(("__", "_abc")) or inspect.isfunction(member)
    ]
    defaults = {name: field.default for name, field in getattr(kind, "model_fields", {}).items()}
    return [members, defaults, kind.__bases__]


def _parsed(code: CodeType) -> ast.AST | None:
    try:
        return ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return None


def _compiled(code: list[CodeType]) -> list[Any]:
    return [
        [each.co_code, each.co_names, [c for c in each.co_consts if not isinstance(c, CodeType)]]
        for each in code
    ]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)

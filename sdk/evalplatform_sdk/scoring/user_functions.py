"""Scorers in the user's own code: a Python callable, or one that a suite names as `file.py:name`.

Only the command line and the SDK load them. To a server, such an id is a name that cannot run.
"""

import linecache
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import Field

from evalplatform_sdk.lib.calls import user_traceback
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.text import clipped
from evalplatform_sdk.lib.values import digest
from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.scoring.cases import Case, FunctionSpec
from evalplatform_sdk.scoring.code_digest import code_digest
from evalplatform_sdk.scoring.plain import as_class
from evalplatform_sdk.scoring.protocol import CannotScore, Context, EvalFunction, Sample, Score

# `python:brief` is the id of a callable that was handed to the SDK.
USER_ID = re.compile(r"(?:python|(?P<file>.+\.py)):(?P<name>\w+)")
ONLY_LOCAL = "A scorer in your own code runs only from the command line or the SDK"

FunctionLike = str | Mapping[str, Any] | FunctionSpec | Callable[..., Any]

# By id and digest, for specs that this process loaded and has since read back from the database.
_from_files: dict[tuple[str, str], type[EvalFunction]] = {}


class LoadedSpec(FunctionSpec):
    """A spec that holds its code. What is stored or sent holds only the code's digest."""

    function: type[EvalFunction] = Field(exclude=True)


class NotLoaded(EvalFunction):
    """Stands for a user's scorer wherever its code is not at hand."""

    async def score(self, sample: Sample, context: Context) -> Score:
        raise CannotScore(f"{ONLY_LOCAL}.")


def user_name(function_id: str) -> str:
    """The scorer's own name, or nothing for the id of any other function."""
    return found["name"] if (found := USER_ID.fullmatch(function_id)) else ""


def loaded(spec: FunctionSpec) -> type[EvalFunction] | None:
    """Never reads a file."""
    if isinstance(spec, LoadedSpec):
        return spec.function
    return _from_files.get((spec.id, spec.digest))


def load_functions(items: Iterable[FunctionLike], folder: Path | str = ".") -> list[FunctionSpec]:
    """Specs that `Scorer` runs, from ids, callables, and dicts whose `id` is either.

    This runs the files that they name, which are looked for from `folder`.
    """
    return [load_function(item, folder) for item in items]


def load_function(item: FunctionLike, folder: Path | str = ".") -> FunctionSpec:
    given = dict(item) if isinstance(item, Mapping) else {"id": item}
    if callable(target := given.get("id")):
        name = _name_of(target)
        return _with_code(FunctionSpec.parse(given | {"id": f"python:{name}"}), target, name)
    spec = item if isinstance(item, FunctionSpec) else FunctionSpec.parse(given)
    if isinstance(spec, LoadedSpec) or not (found := USER_ID.fullmatch(spec.id)):
        return spec
    if not found["file"]:
        raise Invalid(f"{spec.id} was given to the SDK. Name its file, as in scorers.py:brief.")
    path = (Path(folder) / found["file"]).resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise Invalid(f"The scorer's file {path} cannot be read: {error.strerror}.") from None
    function, code = _from_file(path, source, found["name"])
    _from_files[spec.id, code] = function
    return LoadedSpec(**dict(spec) | {"digest": code}, function=function)


def reload(spec: FunctionSpec, folder: Path) -> FunctionSpec:
    """For a stored spec, as when an execution is resumed. Its scorer must be as it was."""
    if not user_name(spec.id) or loaded(spec):
        return spec
    try:
        now = load_function(spec, folder)
    except Invalid as error:
        raise Halt(str(error)) from None
    if spec.digest and now.digest != spec.digest:
        raise Halt(f"{spec.id} was edited after this run began. Undo that, or start a new run.")
    return now


def load_case_functions(case: Case, folder: Path | str = ".") -> Case:
    """The case, with the scorers that it names itself."""
    if not any(user_name(spec.id) for spec in case.functions):
        return case
    try:
        return case.model_copy(update={"functions": load_functions(case.functions, folder)})
    except Invalid as error:
        raise Invalid(f"Case {case.key or case.name}: {error}", field="cases") from None


def _with_code(spec: FunctionSpec, target: Any, name: str) -> LoadedSpec:
    function = _as_eval_function(target, name)
    return LoadedSpec(**dict(spec) | {"digest": code_digest(target)}, function=function)


@lru_cache(maxsize=256)
def _from_file(path: Path, source: bytes, name: str) -> tuple[type[EvalFunction], str]:
    if not callable(target := getattr(_run_file(path, source), name, None)):
        raise Invalid(f"{path.name} has no function `{name}`.")
    return _as_eval_function(target, name), code_digest(target)


@lru_cache(maxsize=64)
def _run_file(path: Path, source: bytes) -> ModuleType:
    """Not imported: two folders may each have a scorers.py, and a .pyc may miss a quick edit."""
    module = ModuleType(f"evalplatform_scorers_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    linecache.cache.pop(str(path), None)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # Last, so that its neighbours hide none of our modules.
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise Invalid(f"{path.name} did not load.\n{user_traceback(error)}") from None
    return module


def _as_eval_function(target: Any, name: str) -> type[EvalFunction]:
    if isinstance(target, type) and issubclass(target, EvalFunction):
        return target
    try:
        return as_class(target, name)
    except (TypeError, ValueError):
        raise Invalid(f"{clipped(repr(target))} cannot be a scorer. Give a function.") from None


def _name_of(target: Any) -> str:
    while isinstance(target, partial):
        target = target.func
    return re.sub(r"\W", "", getattr(target, "__name__", type(target).__name__)) or "scorer"

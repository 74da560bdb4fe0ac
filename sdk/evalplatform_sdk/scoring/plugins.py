"""Eval functions that other packages register through an entry point."""

import asyncio
import inspect
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.plain import ARGUMENTS, as_class
from evalplatform_sdk.scoring.protocol import Context, EvalFunction, Sample, Score

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "evalplatform.functions"


@cache
def installed() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in sorted(entry_points(group=GROUP), key=lambda e: e.name)}


@cache
def load(function_id: str) -> type[EvalFunction]:
    try:
        target = installed()[function_id].load()
    except Exception as error:  # Importing someone's package can raise anything.
        raise Invalid(f"The eval function {function_id!r} did not load: {error!r}") from error
    if isinstance(target, type) and issubclass(target, EvalFunction):
        return target
    if inspect.isfunction(target):
        return as_class(target, function_id) if _names_parts(target) else _as_class(target)
    raise Invalid(f"The entry point {function_id!r} is neither an EvalFunction nor a function.")


def _names_parts(function: Callable[..., Any]) -> bool:
    """Any other is called as `score(sample, context)`, whatever it calls those two."""
    parameters = list(inspect.signature(function).parameters.values())
    required = {p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD}
    first_two = [p.name for p in parameters[:2]]
    if not required <= set(ARGUMENTS) or first_two == ["sample", "context"]:
        return False
    return any(name in ARGUMENTS for name in first_two)


def _as_class(function: Callable[[Sample, Context], Any]) -> type[EvalFunction]:
    class Plain(EvalFunction):
        __doc__ = function.__doc__ or ""

        async def score(self, sample: Sample, context: Context) -> Score:
            if inspect.iscoroutinefunction(function):
                return await function(sample, context)
            return await asyncio.to_thread(function, sample, context)

    return Plain

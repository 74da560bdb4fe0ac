"""Turns a plain function, which names what it wants, into an eval function."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from difflib import get_close_matches
from numbers import Real
from typing import Any, ClassVar, TypeVar

from pydantic import Field, create_model

from evalplatform_sdk.lib.calls import call
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.storable import storable_text
from evalplatform_sdk.lib.text import clipped
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.protocol import (
    BEST,
    CannotScore,
    Context,
    EvalFunction,
    Sample,
    Score,
)

F = TypeVar("F", bound=Callable[..., Any])

SAMPLE_PARTS = ("input", "output", "expected", "tool_calls", "metadata")
ARGUMENTS = (*SAMPLE_PARTS, "sample", "context")
# A cosine of equal vectors can exceed 1 by a last digit of a 32-bit float.
ROUNDING = 1e-6


def scorer(*, scale: float) -> Callable[[F], F]:
    """Declares the best number that a scorer returns, such as 1. Without it, that is 100."""

    def declare(function: F) -> F:
        function.score_scale = scale  # type: ignore[attr-defined]
        return function

    return declare


class PlainFunction(EvalFunction):
    """Each subclass calls one function. Its parameters with defaults are the config."""

    function: ClassVar[Callable[..., Any]]
    wanted: ClassVar[dict[str, inspect.Parameter]]

    scale: float | None = Field(
        default=None, gt=0, description="The best number that it returns, if that is not 100."
    )

    def lacks(self, case: Case) -> str | None:
        if not (parameter := self.wanted.get("expected")):
            return None
        if not case.accepted and parameter.default is parameter.empty:
            return "an expected value"
        if len(case.accepted) > 1 and _type_name(parameter) in ("str", "str | None"):
            return "a single expected value (its `expected` is a `str`)"
        return None

    async def score(self, sample: Sample, context: Context) -> Score | dict[str, Score]:  # type: ignore[override]
        arguments = {name: self._argument(name, sample, context) for name in self.wanted}
        fields = type(self).model_fields
        for name in self.model_fields_set - {"scale"}:
            arguments[str(fields[name].validation_alias)] = deepcopy(getattr(self, name))
        try:
            returned = await call(type(self).function, **arguments)
        except SystemExit as error:
            raise CannotScore(f"It called exit({error.code!r}).") from None
        if not isinstance(returned, dict):
            return self._as_score(returned)
        if not returned or not all(isinstance(name, str) and name for name in returned):
            raise CannotScore(f"It returned {clipped(repr(returned))}, not scores with names.")
        return {
            storable_text(name): self._as_score(value, f" for {name!r}")
            for name, value in returned.items()
        }

    def _argument(self, name: str, sample: Sample, context: Context) -> Any:
        if name == "expected":
            accepted, parameter = sample.expected, self.wanted[name]
            if not accepted:
                return parameter.default
            as_list = len(accepted) > 1 or _type_name(parameter).lower().startswith("list")
            return accepted if as_list else accepted[0]
        if name in SAMPLE_PARTS:
            # Copied, or what one scorer changes would reach the next, and the stored result.
            return deepcopy(getattr(sample, name))
        return sample if name == "sample" else context

    def _as_score(self, returned: Any, where: str = "") -> Score:
        if getattr(returned, "shape", None) == ():  # A scalar of NumPy's or PyTorch's.
            returned = returned.item()
        if isinstance(returned, bool):
            return Score.of(returned, f"It returned {returned}.")
        # `Score.of` gives full marks on any scale.
        if isinstance(returned, Score) and returned.value == BEST and (self.scale or 0) < BEST:
            return returned
        value = returned.value if isinstance(returned, Score) else returned
        best = self.scale or BEST
        if not (isinstance(value, Real) and 0 <= float(value) <= best * (1 + ROUNDING)):
            shown = clipped(repr(value))
            raise CannotScore(f"It returned {shown}{where}, not a score from 0 to {best:g}.")
        scaled = min(BEST, float(value) * (BEST / best))
        if isinstance(returned, Score):
            return returned.model_copy(update={"value": scaled})
        return Score(value=scaled, reason=f"It returned {float(value):g} of {best:g}.")


def as_class(function: Callable[..., Any], name: str) -> type[PlainFunction]:
    """Raises `Invalid` for a parameter that nothing could fill."""
    wanted, fields = {}, dict[str, Any]()
    for key, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if key in ARGUMENTS and parameter.kind != parameter.POSITIONAL_ONLY:
            wanted[key] = parameter
        elif parameter.default is parameter.empty:
            near = "".join(f"Did you mean `{n}`? " for n in get_close_matches(key, ARGUMENTS, n=1))
            raise Invalid(
                f"The scorer {name} has a parameter `{key}` that nothing fills. {near}"
                f"By name, it can have {', '.join(ARGUMENTS)}."
            )
        elif key != "scale":
            # By another name, since `title` or `json` would hide an attribute of the class.
            fields[f"option_{key}"] = (Any, Field(default=None, validation_alias=key))
    if not wanted:
        raise Invalid(f"The scorer {name} must take one of {', '.join(ARGUMENTS)}.")
    if (scale := getattr(function, "score_scale", None)) is not None:
        if not (isinstance(scale, int | float) and scale > 0):
            raise Invalid(f"The scale of {name} must be a number above 0, such as 1.")
        fields["scale"] = (float, Field(default=scale, gt=0))
    kind = create_model(name, __base__=PlainFunction, __doc__=function.__doc__ or "", **fields)
    kind.function, kind.wanted = function, wanted
    return kind


def _type_name(parameter: inspect.Parameter) -> str:
    annotation = parameter.annotation
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)

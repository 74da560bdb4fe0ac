"""What scoring a case leaves behind."""

from typing import Literal

from pydantic import Field

from evalplatform_sdk.lib.values import Json, Value
from evalplatform_sdk.runtime.messages import Failure, Usage


class FunctionResult(Value):
    """One function's say on one case: a score with a reason, or an error."""

    id: str
    name: str
    # Unique in a case and the same across cases, so that rates can be given per function.
    key: str
    required: bool = False
    # The shared config under the function's own, without secrets.
    config: Json = Field(default_factory=dict)
    score: float | None = None
    passed: bool | None = None
    reason: str = ""
    error: str = ""
    # The rest is a judge's.
    verdict: Literal["pass", "fail"] | None = None
    prompt: str = ""
    reply: str = ""
    usage: Usage | None = None
    cost: float | None = None


class CaseScore(Value):
    outcome: Literal["pass", "fail", "error"]
    score: float | None = None
    functions: list[FunctionResult] = Field(default_factory=list)
    failure: Failure | None = None
    # Keys of `warnings.KINDS`.
    warnings: list[str] = Field(default_factory=list)

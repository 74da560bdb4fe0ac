"""What an eval run configures and a plan freezes, apart from its agent, cases and judge."""

from typing import Any

from pydantic import Field, model_validator

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.specs import ToolMode
from evalplatform_sdk.scoring.cases import FunctionSpec, Rules


class RunOptions(Rules):
    functions: list[FunctionSpec] = Field(default_factory=list)
    # Passed to every function; a function's own config overrides it key by key.
    config: Json = Field(default_factory=dict)
    timeout_in_seconds: float = Field(default=180, gt=0, le=86_400)
    repeats: int = Field(default=1, ge=1, le=100)
    concurrency: int = Field(default=16, ge=1, le=4096)
    tool_mode: ToolMode = "recorded"
    max_cost: float | None = Field(default=None, gt=0)
    max_tokens: int | None = Field(default=None, gt=0, le=10**15)


class UserOptions(RunOptions):
    """As someone writes them in a suite or a request. Stored options keep their own default."""

    require_all: bool = Field(
        default=True,
        description="Every function must pass, unless it says `required: false`. Giving a "
        "threshold or a scoring method without this turns it off.",
    )

    @model_validator(mode="before")
    @classmethod
    def _yield_to_given_rules(cls, data: Any) -> Any:
        if isinstance(data, dict) and any(data.get(key) is not None for key in Rules.model_fields):
            return {"require_all": False} | data
        return data

    def dump(self) -> Json:
        # A threshold that was set to its default is left out, and so could not speak for itself.
        return super().dump() | {"require_all": self.require_all}

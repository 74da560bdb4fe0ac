"""The public protocol of an eval function: what it is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from evalplatform_sdk.lib.values import Json, Value
from evalplatform_sdk.runtime.messages import Run, ToolCall, Usage, last_user_text
from evalplatform_sdk.runtime.specs import Endpoint
from evalplatform_sdk.scoring.cases import Case

if TYPE_CHECKING:
    from evalplatform_sdk.runtime.runner import Runtime

BEST = 100.0


@dataclass(frozen=True, slots=True)
class Sample:
    """A case, and what the agent did with it."""

    case: Case
    run: Run

    @property
    def input(self) -> str:
        """The last thing that the user said."""
        if self.case.user:
            return self.run.input
        return last_user_text(self.case.messages)

    @property
    def output(self) -> str:
        return self.run.output

    @property
    def expected(self) -> list[str]:
        return self.case.accepted

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.run.tool_calls

    @property
    def metadata(self) -> Json:
        return self.case.metadata


@dataclass(frozen=True, slots=True)
class Context:
    """What a function may use besides its sample."""

    runtime: "Runtime"
    judge: Endpoint | None = None
    # The eval run's shared config under the function's own, unknown keys included.
    config: Json = field(default_factory=dict)
    user_model: Endpoint | None = None


class Exchange(Value):
    """What a judge was asked and what it replied, word for word, with the cost of every try."""

    prompt: str = ""
    reply: str = ""
    usage: Usage | None = None
    cost: float | None = None


class FieldScore(Value):
    score: float = Field(ge=0, le=BEST)
    reason: str = ""


class Labels(Value):
    """One result's cell of a confusion matrix."""

    expected: str = Field(min_length=1, max_length=255)
    # Empty if the answer gave none.
    predicted: str = Field(max_length=255)


class Score(Value):
    value: float = Field(ge=0, le=BEST, strict=True)
    reason: str = ""
    verdict: Literal["pass", "fail"] | None = None
    exchange: Exchange | None = None
    # Over an execution, these give the accuracy by field and the confusion matrix.
    fields: dict[str, FieldScore] | None = None
    labels: Labels | None = None

    @classmethod
    def of(cls, passed: bool, reason: str) -> "Score":
        """All or nothing."""
        return cls(value=BEST if passed else 0.0, reason=reason)


class CannotScore(Exception):
    """The function could not finish. The case ends as an error, with this message."""

    def __init__(self, message: str, exchange: Exchange | None = None) -> None:
        super().__init__(message)
        self.exchange = exchange


def _sentence_case(name: str, _field: Any) -> str:
    return name.replace("_", " ").capitalize()


class EvalFunction(Value):
    """Fields are the config and the docstring is the description; both reach forms and docs."""

    model_config = ConfigDict(field_title_generator=_sentence_case)

    title: ClassVar[str] = ""
    # Whether it needs `context.judge`.
    llm: ClassVar[bool] = False
    # Whether it waits on anything outside the process. If so, the case's timeout applies.
    calls_out: ClassVar[bool] = True

    async def score(self, sample: Sample, context: Context) -> Score:
        raise NotImplementedError

    def lacks(self, case: Case) -> str | None:
        """What the case would need to be scored, as in "an expected value". Asked at launch."""
        return None

    def matches_any_object(self, case: Case) -> bool:
        """Whether it lets an expected `{}` stand for any object, which the result warns of."""
        return False

    def is_own_bar_met(self, score: float) -> bool:
        """A function may ask for more than the case's threshold before it passes."""
        return True

    @property
    def required_by_default(self) -> bool:
        return False

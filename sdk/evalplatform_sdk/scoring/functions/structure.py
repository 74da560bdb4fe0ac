"""Functions that read the answer as JSON."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.json_values import difference, has_empty_object, objects_in, read_json
from evalplatform_sdk.scoring.protocol import Context, EvalFunction, Sample, Score
from evalplatform_sdk.scoring.time_limit import SHORT_ANSWER, each_in_time, run_check

if TYPE_CHECKING:
    from evalplatform_sdk.scoring.schemas import Schema


class JsonFunction(EvalFunction):
    calls_out = False

    embedded: bool = Field(
        default=False,
        description="Take the first object or list within the answer, not the whole answer.",
    )
    negate: bool = Field(default=False, description="Pass when the check does not hold.")

    @property
    def slow(self) -> bool:
        """Whether it may take long even on a short answer."""
        return False

    def check(self, answer: Any, case: Case) -> tuple[bool, str]:
        raise NotImplementedError

    def answers(self, output: str) -> list[Any]:
        """The values of which one must pass the check."""
        return [read_json(output, embedded=self.embedded)]

    async def score(self, sample: Sample, context: Context) -> Score:
        if self.slow or len(sample.output) > SHORT_ANSWER:
            return await run_check(lambda: self._score(sample))
        return self._score(sample)

    def _score(self, sample: Sample) -> Score:
        try:
            answers = self.answers(sample.output)
        except ValueError as error:
            return Score.of(self.negate, f"The answer is not JSON: {error}.")
        held, reason = False, "The answer holds no JSON object."
        for answer in each_in_time(answers):
            held, reason = self.check(answer, sample.case)
            if held:
                break
        return Score.of(held != self.negate, reason)


class JsonSchema(JsonFunction):
    """Passes when the answer, bare or in a code fence, is JSON that fits a schema."""

    title = "JSON Schema"

    definition: Json = Field(
        default_factory=dict,
        alias="schema",
        title="Schema",
        description="Without one, any JSON passes. A `$ref` must point within the schema. "
        "`format` is not checked.",
    )
    where: Literal["answer", "bare", "any_object"] = Field(
        default="answer",
        description="`bare` allows no code fence. With `any_object`, it is enough that one "
        "object within the answer fits. Either overrides `embedded`.",
    )

    @field_validator("definition", mode="before")
    @classmethod
    def _from_text(cls, definition: Any) -> Any:
        return read_json(definition) if isinstance(definition, str) else definition

    @field_validator("definition")
    @classmethod
    def _usable(cls, definition: Json) -> Json:
        from evalplatform_sdk.scoring.schemas import check_schema

        check_schema(definition)
        return definition

    @cached_property
    def _schema(self) -> "Schema":
        from evalplatform_sdk.scoring.schemas import Schema

        return Schema(self.definition)

    @property
    def slow(self) -> bool:
        return bool(self.definition)

    def answers(self, output: str) -> list[Any]:
        if self.where == "any_object":
            return list(objects_in(output))
        return [read_json(output, bare=True)] if self.where == "bare" else super().answers(output)

    def check(self, answer: Any, case: Case) -> tuple[bool, str]:
        if not self.definition:
            return True, "The answer is JSON."
        if fault := self._schema.fault(answer):
            return False, f"The answer breaks the schema at {fault}."
        return True, "The answer fits the schema."


class JsonMatch(JsonFunction):
    """Passes when the answer is the expected JSON. Key order never counts; list order does."""

    title = "JSON match"

    value: Any = Field(
        default=None, description="JSON, used in place of the case's expected value."
    )
    subset: bool = Field(default=False, description="Allow keys that are not expected.")

    @field_validator("value")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return read_json(value) if isinstance(value, str) else value

    def targets(self, case: Case) -> list[Any]:
        return [read_json(text) for text in case.accepted] if self.value is None else [self.value]

    def lacks(self, case: Case) -> str | None:
        try:
            return None if self.targets(case) else "an expected value"
        except ValueError:
            return "an expected value that is JSON"

    def matches_any_object(self, case: Case) -> bool:
        return self.subset and has_empty_object(self.targets(case))

    def check(self, answer: Any, case: Case) -> tuple[bool, str]:
        faults = [difference(target, answer, subset=self.subset) for target in self.targets(case)]
        if None in faults:
            return True, "The answer is the expected JSON."
        return False, f"In the answer, {faults[0]}."

"""Scores an extraction field by field."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from evalplatform_sdk.lib.text import clipped, count, listed
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.aggregate import reaches
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.field_rules import AUTO, Rule, agree
from evalplatform_sdk.scoring.json_values import read_json, shown
from evalplatform_sdk.scoring.protocol import (
    BEST,
    Context,
    EvalFunction,
    FieldScore,
    Sample,
    Score,
)
from evalplatform_sdk.scoring.time_limit import SHORT_ANSWER, run_check

MOST_FIELDS = 500
FAULTS_NAMED = 10
MISSING = object()


class JsonFields(EvalFunction):
    """Scores the share of the expected JSON object's fields that the answer has right.

    One wrong field fails it, and it is required by default. Each field gets a score and a reason,
    and an accuracy over the execution.
    """

    title = "JSON fields"
    calls_out = False

    fields: dict[str, Rule] = Field(
        default_factory=dict,
        description="A rule for each field that needs one: `exact`, `text`, `number`, `date`, "
        "`unordered`, `ignore`, or an object with `type`, `tolerance`, `relative_tolerance` "
        "and `day_first`.",
    )
    embedded: bool = Field(
        default=False, description="Take the first JSON within the answer, not the whole answer."
    )
    min_share: float = Field(
        default=1, ge=0, le=1, description="The share of the fields that must be right to pass."
    )

    def is_own_bar_met(self, score: float) -> bool:
        return reaches(score, BEST * self.min_share)

    @property
    def required_by_default(self) -> bool:
        return True

    def lacks(self, case: Case) -> str | None:
        try:
            sizes = [
                len(list(self._fields(target, None))) if isinstance(target, dict) else 0
                for target in map(read_json, case.accepted)
            ]
        except ValueError:
            sizes = []
        if sizes and all(0 < size <= MOST_FIELDS for size in sizes):
            return None
        return f"an expected value that is a JSON object with 1 to {MOST_FIELDS} fields to score"

    async def score(self, sample: Sample, context: Context) -> Score:
        pairs_lists = any(rule.type == "unordered" for rule in self.fields.values())
        if pairs_lists or len(sample.output) > SHORT_ANSWER:
            return await run_check(lambda: self._score(sample))
        return self._score(sample)

    def _score(self, sample: Sample) -> Score:
        try:
            answer = read_json(sample.output, embedded=self.embedded)
            fault = "" if isinstance(answer, dict) else "The answer is not a JSON object."
        except ValueError as error:
            answer, fault = None, f"The answer is not JSON: {error}."
        scores = (self._against(read_json(text), answer, fault) for text in sample.expected)
        return max(scores, key=lambda score: score.value)

    def _against(self, target: Json, answer: Any, fault: str) -> Score:
        fields = {
            name: FieldScore(score=0, reason=fault) if fault else self._field(name, wanted, given)
            for name, wanted, given in self._fields(target, answer)
        }
        wrong = [field.reason for field in fields.values() if not field.score]
        right = len(fields) - len(wrong)
        sentences = [f"{right:,} of {count(len(fields), 'field')} right.", *wrong[:FAULTS_NAMED]]
        if not fault and (extra := [key for key in answer if key not in target]):
            sentences.append(f"Not expected, and not scored: {listed([*map(clipped, extra)])}.")
        reason = fault or " ".join(sentences)
        return Score(value=BEST * right / len(fields), reason=reason, fields=fields)

    def _fields(
        self, target: Json, answer: Any, within: str = ""
    ) -> Iterator[tuple[str, Any, Any]]:
        """Each field's name, its expected value and the answer's. A list is one field."""
        for key, wanted in target.items():
            name, kind = within + key, self.fields.get(within + key, AUTO).type
            given = answer.get(key, MISSING) if isinstance(answer, dict) else MISSING
            if isinstance(wanted, dict) and wanted and kind not in ("exact", "ignore"):
                yield from self._fields(wanted, given, f"{name}.")
            elif kind != "ignore":
                yield name, wanted, given

    def _field(self, name: str, wanted: Any, given: Any) -> FieldScore:
        said = f"{clipped(name)} is {'missing' if given is MISSING else shown(given)}"
        if agree(wanted, None if given is MISSING else given, name, self.fields):
            return FieldScore(score=BEST, reason=f"{said}.")
        return FieldScore(score=0, reason=f"{said}; expected {shown(wanted)}.")

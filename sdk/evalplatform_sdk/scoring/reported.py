"""Works out a case's outcome from scores that its functions gave elsewhere. None of them is run."""

from typing import Self

from pydantic import Field, model_validator

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.runtime.messages import Failure, Run
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.function_set import Entry
from evalplatform_sdk.scoring.functions.injection import noting_probe
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.protocol import Sample, Score
from evalplatform_sdk.scoring.results import CaseScore, FunctionResult
from evalplatform_sdk.scoring.scorer import conclude, mark
from evalplatform_sdk.scoring.warnings import KINDS, find_warnings

MOST_SPENT = 10**15


class Reported(Value):
    """It has no outcome, and a function's `passed` is not read."""

    run: Run | None = None
    functions: list[FunctionResult] = Field(default_factory=list)
    failure: Failure | None = Field(default=None, description="Why it could not be scored.")
    warnings: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_amounts(self) -> Self:
        amounts = [each.cost for each in self.functions]
        amounts += (
            [self.run.cost, self.run.duration_ms, self.run.first_token_ms] if self.run else []
        )
        if not all(0 <= (amount or 0) <= MOST_SPENT for amount in amounts):
            raise ValueError("a cost or a duration is negative, or too large")
        return self


def score_reported(
    options: RunOptions, entries: list[Entry], case: Case, reported: Reported
) -> CaseScore:
    """Raises `Invalid` unless the scores are those of just these functions."""
    run = reported.run
    if failure := (run and run.failure) or reported.failure:
        kept = _groups(options, entries, reported.functions) if reported.functions else []
        functions = [result for group in kept for result in group]
        score = CaseScore(outcome="error", functions=functions, failure=failure)
        return noting_probe(score, case, run)
    if run is None:
        raise Invalid("It has neither a run nor a failure.")
    score = conclude(options, entries, _groups(options, entries, reported.functions))
    if score.failure:
        return noting_probe(score, case, run)
    found = {*find_warnings(Sample(case, run), entries, score, None), *reported.warnings}
    return score.model_copy(update={"warnings": [kind for kind in KINDS if kind in found]})


def _groups(
    options: RunOptions, entries: list[Entry], results: list[FunctionResult]
) -> list[list[FunctionResult]]:
    by_key = {entry.key: entry for entry in entries}
    groups: dict[str, list[FunctionResult]] = {key: [] for key in by_key}
    if len({result.key for result in results}) < len(results):
        raise Invalid("Two of its scores have the same key.")
    for result in results:
        # A function that names several scores gives each the key `function.name`.
        owners = [key for key in by_key if f"{result.key}.".startswith(f"{key}.")]
        if not owners:
            raise Invalid(f"No function has the key {result.key!r}.")
        entry = by_key[max(owners, key=len)]
        groups[entry.key].append(_marked(options, entry, result))
    if missing := [key for key, group in groups.items() if not group]:
        raise Invalid(f"It has no score from the function {missing[0]!r}.")
    return list(groups.values())


def _marked(options: RunOptions, entry: Entry, result: FunctionResult) -> FunctionResult:
    # A scorer's own class may be required by default, which only its client can see.
    known = {"id": entry.id, "config": entry.config, "required": entry.required or result.required}
    if result.error:
        return result.model_copy(update=known | {"score": None, "passed": None})
    try:
        score = Score.parse({"value": result.score})
    except Invalid:
        raise Invalid(f"{result.key!r} has neither an error nor a score from 0 to 100.") from None
    return result.model_copy(update=known | {"passed": mark(options, entry, score).passed})

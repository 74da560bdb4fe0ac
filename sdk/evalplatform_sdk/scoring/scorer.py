"""Scores one run of one case with all of its functions."""

import logging
import os
from itertools import chain
from statistics import fmean
from typing import Any

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.scrub import SHORTEST_SURE_KEY, scrub
from evalplatform_sdk.lib.text import clipped
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.clock import deadline
from evalplatform_sdk.runtime.errors import CallFailed, Halt
from evalplatform_sdk.runtime.kinds.children import environment_secrets
from evalplatform_sdk.runtime.messages import Failure, Run
from evalplatform_sdk.runtime.specs import AgentSpec
from evalplatform_sdk.scoring.aggregate import combine, reaches
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.function_set import Entry, FunctionSet
from evalplatform_sdk.scoring.functions.injection import noting_probe
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.plain import PlainFunction
from evalplatform_sdk.scoring.protocol import BEST, CannotScore, Context, Exchange, Sample, Score
from evalplatform_sdk.scoring.results import CaseScore, FunctionResult
from evalplatform_sdk.scoring.warnings import find_warnings

logger = logging.getLogger(__name__)


def function_count(options: RunOptions, case: Case) -> int:
    """How many functions can earn the case points: under SUM, its best score is 100 times that."""
    return max(1, len(options.functions) + len(case.functions))


class Scorer:
    def __init__(
        self, options: RunOptions, context: Context, agent: AgentSpec | None = None
    ) -> None:
        """`agent` is the one that gave the answers, if it is known."""
        self._agent = agent
        self._options = options
        self._context = context
        self._function_set: FunctionSet | None = None

    def calls_out(self, case: Case) -> bool:
        """Whether scoring the case waits on a judge, a webhook or a plugin."""
        try:
            return any(entry.function.calls_out for entry in self._entries(case))
        except Invalid:
            return False
        except Halt:  # Scoring will raise it again, and the answer should be saved by then.
            return True

    async def score(self, case: Case, run: Run, *, timeout: float) -> CaseScore:
        """Every fault becomes an error outcome, except `Halt`, which is the whole execution's."""
        return noting_probe(await self._score(case, run, timeout), case, run)

    async def _score(self, case: Case, run: Run, timeout: float) -> CaseScore:
        if run.failure:
            return CaseScore(outcome="error", failure=run.failure)
        try:
            entries = self._entries(case)
        except Invalid as error:  # Such as a plugin that this worker does not have.
            return CaseScore(outcome="error", failure=Failure(kind="function", message=str(error)))

        sample = Sample(case, run)
        # For each function: its result, or one for each of its named scores.
        groups: list[list[FunctionResult]] = []
        try:
            if any(entry.function.calls_out for entry in entries):
                async with deadline(timeout):
                    await self._apply_all(entries, sample, groups)
            else:
                await self._apply_all(entries, sample, groups)
        except TimeoutError:
            late = entries[min(len(groups), len(entries) - 1)]
            results = list(chain(*groups))
            results += [_result(entry, error="Out of time.") for entry in entries[len(groups) :]]
            failure = Failure(kind="timeout", message=f"{late.key} did not finish in time.")
            return CaseScore(outcome="error", functions=results, failure=failure)
        score = conclude(self._options, entries, groups)
        if score.failure:
            return score
        warnings = find_warnings(sample, entries, score, self._agent)
        return score.model_copy(update={"warnings": warnings}) if warnings else score

    def _entries(self, case: Case) -> list[Entry]:
        if self._function_set is None:
            folder = runtime.directory if (runtime := self._context.runtime) else None
            self._function_set = FunctionSet(self._options, folder)
        if entries := self._function_set.of(case):
            return entries
        raise Invalid("The case has no eval function.")

    async def _apply_all(
        self, entries: list[Entry], sample: Sample, groups: list[list[FunctionResult]]
    ) -> None:
        # Fills the caller's list, so that a timeout keeps what came before it.
        for entry in entries:
            groups.append(await self._apply(entry, sample))

    async def _apply(self, entry: Entry, sample: Sample) -> list[FunctionResult]:
        try:
            if lack := entry.function.lacks(sample.case):
                raise CannotScore(f"The case is missing {lack}.")
            shared = self._context
            context = Context(shared.runtime, shared.judge, entry.config, shared.user_model)
            scores = _by_entry(entry, await entry.function.score(sample, context))
        except Halt:
            raise
        except CannotScore as error:
            return [_result(entry, error.exchange, error=str(error) or "It could not finish.")]
        except CallFailed as error:
            return [_result(entry, error=str(error))]
        except Exception as error:  # One broken function must not lose the case's other scores.
            logger.exception("Eval function %s raised", entry.id)
            return [_result(entry, error=_described(error))]
        return [mark(self._options, each, score) for each, score in scores]


def mark(options: RunOptions, entry: Entry, score: Score) -> FunctionResult:
    # Under SUM the bar may be above 100, which no function could reach alone.
    bar = min(options.case_bar, BEST)
    passed = reaches(score.value, bar) and entry.function.is_own_bar_met(score.value)
    return _result(
        entry,
        score.exchange,
        score=score.value,
        passed=passed,
        reason=score.reason,
        verdict=score.verdict,
        fields=score.fields,
        labels=score.labels,
    )


def conclude(
    options: RunOptions, entries: list[Entry], groups: list[list[FunctionResult]]
) -> CaseScore:
    results = list(chain(*groups))
    if errors := [f"{result.key}: {result.error}" for result in results if result.error]:
        failure = Failure(kind="function", message=" ".join(errors))
        return CaseScore(outcome="error", functions=results, failure=failure)
    # A function counts once, however many scores it names.
    scores = [fmean([result.score or 0 for result in group]) for group in groups]
    # Leaving forbidden tools alone earns nothing: it would lift a wrong answer to 50.
    counted = [
        value
        for entry, value in zip(entries, scores, strict=True)
        if not (entry.implicit and value == BEST)
    ]
    score = combine(counted or [BEST], options.scoring_method)
    passed = reaches(score, options.case_bar) and all(
        result.passed for result in results if result.required
    )
    return CaseScore(outcome="pass" if passed else "fail", score=score, functions=results)


def _described(error: Exception) -> str:
    """A provider's client may quote its key, and this text is stored and uploaded."""
    keys = (key for key in environment_secrets(os.environ) if len(key) >= SHORTEST_SURE_KEY)
    return clipped(scrub(f"{type(error).__name__}: {error}", keys), 1000)


def _by_entry(entry: Entry, returned: Any) -> list[tuple[Entry, Score]]:
    if not (isinstance(returned, dict) and isinstance(entry.function, PlainFunction)):
        return [(entry, _as_score(returned))]
    return [
        (entry._replace(key=f"{entry.key}.{name}", name=f"{entry.name}.{name}"), score)
        for name, score in returned.items()
    ]


def _as_score(returned: Any) -> Score:
    if isinstance(returned, Score):
        return returned
    try:
        return Score.parse({"value": returned})
    except Invalid:
        shown = clipped(repr(returned))
        raise CannotScore(f"It returned {shown}, not a score from 0 to 100.") from None


def _result(entry: Entry, exchange: Exchange | None = None, **outcome: Any) -> FunctionResult:
    judged: Json = dict(exchange) if exchange else {}
    return FunctionResult(
        id=entry.id,
        name=entry.name,
        key=entry.key,
        required=entry.required,
        config=entry.config,
        **judged,
        **outcome,
    )

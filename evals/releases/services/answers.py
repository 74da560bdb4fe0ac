"""Pools the answers that a revision gave to an eval run's cases, each counted once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple, Self
from uuid import UUID

from agents.models import Revision
from agents.services.language_models import choose_judge
from evalplatform_sdk.lib.text import count
from evalplatform_sdk.scoring.aggregate import Row
from evalplatform_sdk.scoring.cases import asks_the_same
from evalplatform_sdk.stats.check_steps import has_lapsed
from evalplatform_sdk.stats.decision import BASELINE_RUNS
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.summary import marked_row, warned_row
from evals.cases.services.required import PresentCase
from evals.models import CaseVersion, CheckRerun, EvalRun, Execution

# The active revision may have run every night for years. So many full runs leave no room for luck.
BASELINE_LOOK_BACK = 20

Cases = dict[UUID, PresentCase]


@dataclass(slots=True)
class Answer:
    """One run of one case. Its row is an error until the eval run's present rules score it."""

    origin: Execution
    row: Row
    scored_at: datetime | None = None
    scored_otherwise: bool = False


class CaseAnswers(NamedTuple):
    # From executions whose cases no one chose by their outcome.
    full: list[Row]
    # From executions that were narrowed or cut short.
    partial: list[Row]


@dataclass
class Pool:
    cases: Cases
    answers: dict[UUID, CaseAnswers] = field(default_factory=dict)
    # The cases whose failures are left out of `answers`, with all of their answers.
    lapsed: dict[UUID, CaseAnswers] = field(default_factory=dict)
    # The last execution that scored every case as the eval run does now.
    latest: Execution | None = None
    # All that did so, with however few repeats.
    current: set[Execution] = field(default_factory=set)
    # Whether it ever answered every case as often as the eval run asks, however that was scored.
    ran_in_full: bool = False
    execution_count: int = 0
    # Those with answers that only other rules have scored.
    to_rescore: list[Execution] = field(default_factory=list)

    def with_lapses(self) -> Self:
        return replace(self, answers=self.answers | self.lapsed)

    def describe_lapses(self) -> str:
        if not self.lapsed:
            return ""
        return (
            f"The active revision's failures of {count(len(self.lapsed), 'case')} may be other "
            f"code's. If they were chance, running it with {BASELINE_RUNS} repeats will show that."
        )

    def rows(self, choose: Callable[..., list[Row]]) -> list[Row]:
        """For each case, `choose` picks its full runs alone or with its partial ones.

        A candidate gets `min` and a baseline `max`, so that picking cases to run again never helps.
        """
        return [
            row
            for full, partial in self.answers.values()
            for row in (choose(full, full + partial, key=merit) if partial else full)
        ]


def as_results(rows: Iterable[Row]) -> list[Result]:
    """Keyed by the cases' ids, since cases from several sets may share a key."""
    return [Result(str(row.case), "", row.outcome, must_pass=row.must_pass) for row in rows]


class PoolReader:
    """From `until` on, other code may have answered in the revision's place."""

    def __init__(
        self, eval_run: EvalRun, cases: Cases, *, is_baseline: bool, until: datetime | None
    ) -> None:
        self._eval_run, self._is_baseline, self._until = eval_run, is_baseline, until
        self._pool, self._match = Pool(cases), _matcher(cases)
        # By transcript, which a re-score shares with its source.
        self._answers: dict[UUID, Answer] = {}
        self._full: set[Execution] = set()
        self._answered: set[UUID] = set()
        # A check completes a thin baseline by its cases' counts of runs, not by their outcomes.
        completions = eval_run.executions.filter(as_rerun__purpose=CheckRerun.Purpose.BASELINE)
        self._completions = set(completions.values_list("pk", flat=True)) if is_baseline else ()

    def read(self, revision: Revision) -> Pool:
        for execution in self._executions(revision):
            self._add(execution)
        pool, stale = self._pool, {}
        by_case: dict[Any, list[Answer]] = defaultdict(list)
        for answer in self._answers.values():
            if answer.scored_otherwise and not answer.scored_at:
                stale[answer.origin] = True
            else:
                by_case[answer.row.case].append(answer)
        origins: set[Execution] = set()
        may_lapse = self._is_baseline and revision.spec.code_may_change
        for case_id, answers in by_case.items():
            counted = _without_past_errors(answers, self._is_baseline)
            if may_lapse and has_lapsed([(a.origin.created_at, a.row.outcome) for a in counted]):
                pool.lapsed[case_id] = _split(counted, self._full, self._eval_run.repeats)
                counted = [answer for answer in counted if answer.row.outcome == "pass"]
            pool.answers[case_id] = _split(counted, self._full, self._eval_run.repeats)
            origins.update(answer.origin for answer in counted)
        pool.execution_count, pool.to_rescore = len(origins), list(stale)
        return pool

    def _executions(self, revision: Revision) -> Iterable[Execution]:
        executions = self._eval_run.executions.filter(revision=revision).order_by("created_at")
        runs = executions.full_runs().exclude(kind=Execution.Kind.RESCORE).reverse()
        runs = runs.filter(created_at__lt=self._until) if self._until else runs
        if self._is_baseline and (oldest := runs[BASELINE_LOOK_BACK - 1 :].first()):
            return executions.filter(created_at__gte=oldest.created_at)
        return executions

    def _add(self, execution: Execution) -> None:
        pool, until = self._pool, self._until
        as_now = scored_as_now(execution, self._eval_run)
        covered, tried, comparable = set(), set(), as_now
        for result in _tried(execution):
            tried.add(result.case)
            case_id = self._match(result.case, result.version, result.version__fingerprint)
            late = until and (result.transcript__created_at or execution.created_at) > until
            if case_id is None or (late and self._is_baseline):
                continue
            if not late:
                covered.add(case_id)
            case = pool.cases[case_id]
            same = as_now and result.version__fingerprint == case.fingerprint
            comparable &= same
            if result.transcript or execution.plan.answers != "saved":
                unscored = Row(case_id, "error", None, case.must_pass, result.function_count)
                key = result.transcript or result.pk
                _score(self._answers.setdefault(key, Answer(execution, unscored)), result, same)
        completed = execution.status == Execution.Status.COMPLETED and not execution.cancelled_count
        # Talks with another user model still count against a revision, but never for it.
        completed = completed and _played_as_now(execution, self._eval_run)
        # Cases that were added or edited since do not make it a choice among outcomes.
        ran_all_then = covered | tried >= self._answered and not execution.partial
        covers_all = bool(covered) and len(covered) == len(pool.cases)
        if completed and (covers_all or ran_all_then or execution.pk in self._completions):
            self._full.add(execution)
        self._answered |= covered
        if completed and covers_all:
            pool.current.update([execution] if comparable else [])
            if not execution.partial and execution.plan.options.repeats >= self._eval_run.repeats:
                pool.ran_in_full = True
                pool.latest = execution if comparable else pool.latest


def scored_as_now(execution: Execution, eval_run: EvalRun) -> bool:
    then = execution.plan
    now = then.model_copy(update={"options": eval_run.options})
    judge = execution.judge_id and choose_judge(eval_run.project, eval_run.judge)
    same_judge = not judge or judge.pk == execution.judge_id
    return same_judge and then.scoring_digests == now.scoring_digests


def _played_as_now(execution: Execution, eval_run: EvalRun) -> bool:
    if execution.user_model_id is None:
        return True
    now = choose_judge(eval_run.project, eval_run.user_model, eval_run.judge)
    return now is None or now.pk == execution.user_model_id


def _tried(execution: Execution) -> Iterator[Any]:
    """One that was broken off, or is being retried, counts as an error."""
    results = execution.results.exclude(outcome="", tries=0).in_order()
    return results.values_list(
        *("pk", "case", "version", "version__fingerprint", "transcript", "transcript__created_at"),
        *("outcome", "score", "marks", "warnings", "function_count", "finished_at"),
        named=True,
    ).iterator()


def _matcher(cases: Cases) -> Callable[[UUID, UUID, str], UUID | None]:
    """Finds the present case that a result answers, if any."""
    by_fingerprint = {case.fingerprint: pk for pk, case in cases.items()}

    @cache
    def match(case_id: UUID, version_id: UUID, fingerprint: str) -> UUID | None:
        if (case := cases.get(case_id)) is None:
            # Deleted and written again, it is the same test.
            return by_fingerprint.get(fingerprint)
        if case.fingerprint == fingerprint:
            return case_id
        versions = CaseVersion.objects.filter(pk__in=[version_id, case.version_id])
        return case_id if asks_the_same(*versions.values_list("content", flat=True)) else None

    return match


def _score(answer: Answer, result: Any, as_now: bool) -> None:
    """The first score stands, so asking a noisy judge again changes nothing."""
    if result.outcome not in ("pass", "fail"):
        answer.row = warned_row(answer.row, result.warnings)
        return
    if not as_now:
        answer.scored_otherwise = True
    elif answer.scored_at is None or result.finished_at < answer.scored_at:
        answer.scored_at = result.finished_at
        row = answer.row
        scored = (result.outcome, result.score, row.must_pass, row.functions)
        answer.row = warned_row(marked_row(result.marks, row.case, *scored), result.warnings)


def _without_past_errors(answers: list[Answer], is_baseline: bool) -> list[Answer]:
    """An error counts until a later execution answers the case."""
    scored = [answer for answer in answers if answer.scored_at]
    # A comparison sets aside a case that has errors, which must not hide what is known of it.
    if scored and (is_baseline or any(each.row.outcome == "fail" for each in scored)):
        return scored
    last = (scored or answers)[-1].origin.created_at
    return [each for each in answers if each.scored_at or each.origin.created_at >= last]


def _split(answers: list[Answer], full: set[Execution], repeats: int) -> CaseAnswers:
    rows = [answer.row for answer in answers]
    if not any(answer.scored_at and answer.origin in full for answer in answers):
        # Its full runs ended in errors, so the first answers since then stand in for them.
        return CaseAnswers(rows[:repeats], rows[repeats:])
    return CaseAnswers(
        [answer.row for answer in answers if answer.origin in full],
        [answer.row for answer in answers if answer.origin not in full],
    )


def merit(rows: list[Row]) -> tuple[float, float]:
    return fmean(row.outcome == "pass" for row in rows), fmean(row.score or 0 for row in rows)

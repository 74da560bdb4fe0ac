"""A check's baseline: which runs it is made of, and whether its revision can still be run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_visible
from evalplatform_sdk.runtime.side_effects import same_address
from evalplatform_sdk.stats.check_steps import has_lapsed, require_baseline, shared_scoring
from evalplatform_sdk.stats.decision import BASELINE_RUNS
from evalplatform_sdk.stats.pairing import Result, by_case
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.services.comparisons import read_side
from evals.executions.services.baselines import ANSWERED_AT, LOOKBACK
from evals.models import Check, CheckRerun, EvalRun, Execution, JobResult
from evals.plan import Plan

MAY_BE_NEW_CODE = (
    "The baseline's runs were made after this revision took the same address, so they may be the "
    "new code's. If they are the old code's, name their execution as the baseline. If not, run the "
    f"eval run with {BASELINE_RUNS} repeats while the old code answers, and then add a revision."
)

# A case's key and fingerprint.
Test = tuple[str, str]


class Baseline(NamedTuple):
    results: list[Result]
    execution: Execution | None = None
    revision: Revision | None = None
    obstacles: tuple[str, ...] = ()
    # The latest runs, of any outcome, of the cases whose failures are left out of `results`.
    lapsed: Sequence[Result] = ()

    def with_lapses(self) -> list[Result]:
        cases = by_case(self.results) | by_case(self.lapsed)
        return [result for case in cases.values() for result in case.results]


def read_baseline(actor: User, named: Execution | Side | None, candidate: Execution) -> Baseline:
    """None names the active revision. The candidate need not have run yet."""
    cases = candidate.results.filter(repeat=0)
    fingerprints = dict(cases.values_list("case__key", "version__fingerprint"))
    if named is None:
        return _active(actor, candidate, fingerprints)
    if isinstance(named, Side):
        side, execution = named, None
    else:
        require_visible(actor, named, candidate.project)
        side, execution = read_side(actor=actor, execution=named), named
    own = cases.filter(version__content__has_key="functions").values_list("case__key", flat=True)
    with_functions = {key: fingerprints[key] for key in own}
    scoring = shared_scoring(side, with_functions, candidate.plan.scoring_if)
    obstacles = require_baseline(side, candidate.name, fingerprints, scoring)
    revision = execution.revision if execution else None
    return Baseline(side.results, execution, revision, tuple(obstacles))


def default_revision(eval_run: EvalRun, revision: Revision) -> Revision | None:
    """The active one or, for an active revision with no runs of its own, the one it replaced."""
    agent = eval_run.agent
    if revision.pk != agent.active_revision_id or _trusted(eval_run, revision).exists():
        return agent.active_revision
    release = agent.releases.filter(revision=revision, undoes=None).order_by("created_at").last()
    return (release and release.previous) or revision


def usable_executions(
    eval_run: EvalRun, plan: Plan, judge_id: UUID | None, revision: Revision
) -> list[Execution]:
    """Those that may stand as a baseline for `revision`, the best first."""
    baseline = default_revision(eval_run, revision)
    fallback = [] if baseline == revision else [_completed(eval_run, baseline)]
    trusted = _trusted(eval_run, baseline)
    # Once a newer revision has taken its address, a nightly run of the old one runs the new code.
    earlier = [trusted.filter(created_at__lt=revision.created_at)]
    for executions in (*(earlier if _took_over(revision, baseline) else ()), trusted, *fallback):
        latest = executions.order_by(ANSWERED_AT.desc(), "-created_at")[:LOOKBACK]
        # Two judges may share a name, which is all that the digests know of them.
        if alike := [e for e in latest if e.judge_id == judge_id and e.plan.scores_like(plan)]:
            # Recorded answers are the same in every execution.
            return alike[:1] if alike[0].plan.agent.is_recorded else alike
    return []


def _took_over(revision: Revision, baseline: Revision | None) -> bool:
    """A program is left out: it runs only from a checkout, which says what revision it is."""
    if baseline is None or revision.number <= baseline.number or revision.spec.runs_program:
        return False
    return same_address(baseline.spec, revision.spec)


def _completed(eval_run: EvalRun, revision: Revision | None) -> QuerySet[Execution]:
    is_full_run = Q(partial=False) | Q(as_rerun__purpose=CheckRerun.Purpose.BASELINE)
    completed = eval_run.executions.filter(status=Execution.Status.COMPLETED)
    return completed.filter(is_full_run, revision=revision)


def _trusted(eval_run: EvalRun, revision: Revision | None) -> QuerySet[Execution]:
    """Without checks that did not ship: else a break is reported once, and then is the baseline."""
    compared = eval_run.checks.exclude(baseline_tallies={}, baseline=None)
    ids = compared.exclude(decision=Check.Outcome.SHIP).values("candidate")
    own = _completed(eval_run, revision).exclude(pk__in=ids)
    return own.exclude(kind=Execution.Kind.RESCORE, source__in=ids)


def can_run(baseline: Revision | None, candidate: Revision, *, local: bool) -> bool:
    """Whether running the baseline's revision today would really run the old agent."""
    if baseline is None or baseline == candidate or baseline.agent_id != candidate.agent_id:
        return False
    if baseline.spec.is_uploaded or candidate.spec.is_uploaded:
        return False
    if baseline.spec.is_recorded or (baseline.spec.runs_program and not local):
        return False
    return not same_address(baseline.spec, candidate.spec)


def _active(actor: User, candidate: Execution, fingerprints: Mapping[str, str]) -> Baseline:
    """Each case's latest runs, from as many executions as it takes to have enough."""
    eval_run = EvalRun.objects.select_related("agent__active_revision").get(executions=candidate)
    executions = usable_executions(eval_run, candidate.plan, candidate.judge_id, candidate.revision)
    revision = default_revision(eval_run, candidate.revision)
    # Against itself, a revision is checked to learn of just such a change, and to accept it.
    may_lapse = revision and revision != candidate.revision and revision.spec.code_may_change
    lapses = _lapses(executions) if may_lapse else set()
    current = set(fingerprints.items())
    lapsed_in = {pk for pk, test in lapses if test in current}
    whole = [each for each in executions if not each.partial]
    latest = min(whole, key=lambda each: each.pk in lapsed_in, default=None)
    lapsed = {test for _, test in lapses} & current
    kept, as_run, read = _LatestRuns(), _LatestRuns(), []
    for execution in executions:
        if current <= kept.complete:
            break
        read.append(execution.pk)
        runs = _runs_of(actor, execution)
        kept.add(run for run in runs if (execution.pk, run.test) not in lapses)
        as_run.add(run for run in runs if run.test in lapsed)
    shared = {key for key, _ in current & kept.counts.keys()}
    if 2 * len(shared) < len(fingerprints):
        return Baseline([], revision=revision)
    columns = ("case__key", "version__fingerprint")
    in_latest = JobResult.objects.of(latest, actor).values_list(*columns) if latest else ()
    edited_or_removed = {(key, fingerprint) for key, fingerprint in in_latest if key not in shared}
    wanted = current | edited_or_removed
    results = [result for result in kept.results if (result.key, result.fingerprint) in wanted]
    used = Execution.objects.filter(pk__in=read)
    later = used.alias(answered=ANSWERED_AT).filter(answered__gte=candidate.revision.created_at)
    is_doubtful = _took_over(candidate.revision, revision) and later.exists()
    return Baseline(results, latest, revision, (MAY_BE_NEW_CODE,) * is_doubtful, as_run.results)


class _Run(NamedTuple):
    test: Test
    outcome: str
    transcript_id: UUID | None


def _runs_of(actor: User, execution: Execution) -> list[_Run]:
    columns = ("case__key", "version__fingerprint", "outcome", "transcript")
    rows = JobResult.objects.of(execution, actor).values_list(*columns)
    return [_Run((key, fingerprint), *rest) for key, fingerprint, *rest in rows]


class _LatestRuns:
    """Takes one execution's runs at a time, the latest first, until a test has enough."""

    def __init__(self) -> None:
        self.results: list[Result] = []
        self.counts = Counter[Test]()
        self.complete: set[Test] = set()
        self._counted: set[tuple[UUID | None, Test]] = set()

    def add(self, runs: Iterable[_Run]) -> None:
        for test, outcome, answer in runs:
            # A re-score holds the same answers as its source.
            is_new = answer is None or (answer, test) not in self._counted
            if is_new and test not in self.complete:
                self._counted.add((answer, test))
                self.counts[test] += outcome in ("pass", "fail")
                self.results.append(Result(*test, outcome))
        self.complete = {test for test, count in self.counts.items() if count >= BASELINE_RUNS}


def _lapses(executions: list[Execution]) -> set[tuple[UUID, Test]]:
    """Each test that has lapsed, with each execution in which it failed."""
    stored = Execution.objects.filter(pk__in=[each.pk for each in executions])
    times = dict(stored.values_list("pk", ANSWERED_AT))
    results = JobResult.objects.filter(execution__in=list(times))
    failed_once = results.filter(case__in=results.filter(outcome="fail").values("case"))
    runs: dict[Test, list[tuple[datetime, str]]] = defaultdict(list)
    fails = set()
    columns = ("execution", "case__key", "version__fingerprint", "outcome")
    for pk, key, fingerprint, outcome in failed_once.values_list(*columns).iterator():
        runs[key, fingerprint].append((times[pk], outcome))
        if outcome == "fail":
            fails.add((pk, (key, fingerprint)))
    lapsed = {test for test, own in runs.items() if has_lapsed(own)}
    return {(pk, test) for pk, test in fails if test in lapsed}

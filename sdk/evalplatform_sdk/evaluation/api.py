"""`evaluate` and `check`, for sync and for async callers."""

import asyncio
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar, Unpack, overload
from uuid import UUID

from evalplatform_sdk.client import URL_VARIABLE
from evalplatform_sdk.evaluation.arguments import (
    AgentLike,
    CasesLike,
    FilePath,
    Options,
    make_suite,
)
from evalplatform_sdk.evaluation.check_result import CheckResult
from evalplatform_sdk.evaluation.execution import CaseRun, Execution, case_runs
from evalplatform_sdk.evaluation.plan import Plan
from evalplatform_sdk.evaluation.report import Report
from evalplatform_sdk.evaluation.rounds import Rounds, guard_side_effects, repeated
from evalplatform_sdk.evaluation.waiting import Work, run_awaiting, run_blocking
from evalplatform_sdk.files.baseline import baseline_lines, read_baseline, refuse_other_file
from evalplatform_sdk.lib.atomic_write import save_file
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.garbage import fewer_collections
from evalplatform_sdk.stats.check_steps import describe_recording, unscored
from evalplatform_sdk.stats.decision import BASELINE_RUNS
from evalplatform_sdk.stats.sides import Side

if TYPE_CHECKING:
    from evalplatform_sdk.evaluation.uploading import Uploader

T = TypeVar("T", covariant=True)


class NotRecorded(Refused):
    """The baseline's file is as it was. `report` holds the runs that were made."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


class _Job(NamedTuple, Generic[T]):
    execution: Execution
    work: Callable[[], Work]
    conclude: Callable[[], T]

    def run(self, progress: bool) -> T:
        run_blocking(self.work(), self.execution, progress)
        return self.conclude()

    async def run_async(self, progress: bool) -> T:
        await run_awaiting(self.work(), self.execution, progress)
        return await asyncio.to_thread(self.conclude)  # It may wait for a server.


@fewer_collections()
def evaluate(
    agent: AgentLike, cases: CasesLike = None, *, progress: bool = True, **options: Unpack[Options]
) -> Report:
    """Run an agent on every case, and score its answers.

    `agent` is a sync or async function, a dict like a suite's `agent`, or a suite's path. `cases`
    are dicts, a DataFrame or a file's path. Ctrl-C returns what has finished, as inconclusive.
    """
    return _evaluation(agent, cases, options).run(progress)


async def evaluate_async(
    agent: AgentLike, cases: CasesLike = None, *, progress: bool = True, **options: Unpack[Options]
) -> Report:
    """`evaluate` on the caller's own event loop."""
    return await _evaluation(agent, cases, options).run_async(progress)


@overload
def check(
    agent: AgentLike,
    cases: CasesLike = None,
    *,
    record: FilePath,
    allow_side_effects: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> Report: ...
@overload
def check(
    agent: AgentLike,
    cases: CasesLike = None,
    *,
    baseline: FilePath | Report,
    accept: Collection[str] = (),
    allow_side_effects: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> CheckResult: ...
def check(
    agent: AgentLike,
    cases: CasesLike = None,
    *,
    baseline: FilePath | Report | None = None,
    record: FilePath | None = None,
    accept: Collection[str] = (),
    allow_side_effects: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> Report | CheckResult:
    """Decide whether anything that worked in a baseline has stopped working, or record one.

    With `record`, each case is run five times and the file is written. With `baseline`, suspect
    cases are run again until each is settled. `accept` names cases that are meant to break.
    With EVALPLATFORM_URL set, `baseline` may be "active" or an execution's id.
    """
    job = _check(agent, cases, options, baseline, record, accept, allow_side_effects)
    return job.run(progress)


@overload
async def check_async(
    agent: AgentLike,
    cases: CasesLike = None,
    *,
    record: FilePath,
    allow_side_effects: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> Report: ...
@overload
async def check_async(
    agent: AgentLike,
    cases: CasesLike = None,
    *,
    baseline: FilePath | Report,
    accept: Collection[str] = (),
    allow_side_effects: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> CheckResult: ...
async def check_async(
    agent: AgentLike,
    cases: CasesLike = None,
    *,
    baseline: FilePath | Report | None = None,
    record: FilePath | None = None,
    accept: Collection[str] = (),
    allow_side_effects: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> Report | CheckResult:
    """`check` on the caller's own event loop."""
    job = await asyncio.to_thread(
        _check, agent, cases, options, baseline, record, accept, allow_side_effects
    )
    return await job.run_async(progress)


def _evaluation(agent: AgentLike, cases: CasesLike, options: Options) -> _Job[Report]:
    plan = Plan(*make_suite(agent, cases, options))
    return _one_batch(plan, case_runs(plan.suite.cases, plan.suite.repeats), options)


def _one_batch(plan: Plan, runs: Sequence[CaseRun], options: Options) -> _Job[Report]:
    execution, uploader = Execution(plan), _uploader(plan) if _uploads(options) else None

    async def work() -> None:
        async with execution.open():
            await execution.run(runs)

    def conclude() -> Report:
        report = Report(execution, runs)
        if uploader:
            uploader.send_run(report)
        return report

    return _Job(execution, work, conclude)


def _against(
    plan: Plan, baseline: FilePath | Report, accept: list[str], allowed: bool, options: Options
) -> _Job[CheckResult]:
    stored, uploads = _on_server(baseline), _uploads(options)
    uploader = _uploader(plan) if stored or uploads else None
    side = uploader.baseline(stored) if uploader and stored else _read(baseline)
    rounds = Rounds(plan, side, accept, allowed)

    def conclude() -> CheckResult:
        result = CheckResult(rounds)
        if uploader and uploads:
            uploader.send_check(result, rounds, accept)
        return result

    return _Job(rounds.execution, rounds.run, conclude)


def _uploads(options: Options) -> bool:
    return options.get("upload", True) and bool(os.environ.get(URL_VARIABLE, "").strip())


def _uploader(plan: Plan) -> "Uploader":
    from evalplatform_sdk.evaluation.uploading import Uploader  # Only this needs `requests`.

    return Uploader(plan)


def _on_server(baseline: FilePath | Report) -> UUID | str | None:
    if baseline == "active":
        return "active"
    try:
        return UUID(baseline) if isinstance(baseline, str) else None
    except ValueError:
        return None


def _check(
    agent: AgentLike,
    cases: CasesLike,
    options: Options,
    baseline: FilePath | Report | None,
    record: FilePath | None,
    accept: Collection[str],
    allow_side_effects: bool,
) -> _Job[Report | CheckResult]:
    plan = Plan(*make_suite(agent, cases, options))
    job: _Job[Report | CheckResult]
    if baseline is not None and record is None:
        accepted = [accept] if isinstance(accept, str) else list(accept)
        job = _against(plan, baseline, accepted, allow_side_effects, options)
    elif record is not None and baseline is None:
        refuse_other_file(Path(record))
        runs = _one_batch(plan, repeated(plan, max(BASELINE_RUNS, plan.suite.repeats)), options)
        job = _Job(runs.execution, runs.work, lambda: _record(runs.conclude(), Path(record)))
    else:
        raise Invalid("Give either record=FILE to write a baseline, or baseline=FILE to use one.")
    if not allow_side_effects:
        guard_side_effects(plan)
    return job


def _read(baseline: FilePath | Report) -> Side:
    if not isinstance(baseline, Report):
        return read_baseline(Path(baseline))
    if not baseline.finished:
        raise Refused(f"That report cannot be a baseline. {baseline.reason}")
    return baseline.side()


def _record(report: Report, path: Path) -> Report:
    """The file is replaced only by a baseline that has a score for every case."""
    side = report.side()
    if obstacle := unscored(side) if report.finished else "the runs did not finish.":
        raise NotRecorded(f"{path} was not written: {obstacle}\n\n{report}", report)
    save_file(path, baseline_lines(side))
    report.reason = describe_recording(side, report.figures(), path)
    return report

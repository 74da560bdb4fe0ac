"""Runs each eval test as often as it needs, and reports it once. Under xdist, in the workers."""

import inspect
from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from evalplatform_sdk.lib.errors import DomainError
from evalplatform_sdk.pytest_plugin.attempts import Attempt
from evalplatform_sdk.pytest_plugin.fingerprints import fingerprint
from evalplatform_sdk.pytest_plugin.selection import (
    SUITE,
    EvalTest,
    Selection,
    earlier_recording,
    outside_arguments,
)
from evalplatform_sdk.stats.check_report import describe_sides
from evalplatform_sdk.stats.check_steps import require_baseline
from evalplatform_sdk.stats.decision import (
    BASELINE_RUNS,
    CheckedCase,
    check_case,
    first_runs,
    is_guarded,
)
from evalplatform_sdk.stats.pairing import Pair, Result, by_case, same_test
from evalplatform_sdk.stats.sides import SCORED_DIFFERENTLY, Side
from evalplatform_sdk.stats.wording import describe_trials

# The node id as collected. Some plugins add to it later.
KEY = pytest.StashKey[str]()
PROPERTIES = pytest.StashKey[list[tuple[str, object]]]()
# What xdist carries to its controller: attributes of reports, and a key of a worker's output.
RUNS, IS_ERROR, SELECTION = "evalplatform_runs", "evalplatform_error", "evalplatform_selection"


class Runner:
    def __init__(self, config: pytest.Config, baseline: Side | None) -> None:
        """With no baseline, it records one."""
        self.selection: Selection | None = None
        self._config = config
        self._baseline = baseline
        self._before = by_case(baseline.results if baseline else ())
        self._compared: set[str] = set()
        self._tests: dict[str, EvalTest] = {}
        self._deselected: list[str] = []
        self._attempt: Attempt | None = None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.stash[KEY] = item.nodeid

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected += (_key(i) for i in items if i.get_closest_marker("eval"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        output = getattr(self._config, "workeroutput", None)
        try:
            self.selection = self._select(session)
        except pytest.UsageError as error:
            if output is None:
                raise
            # Older versions of xdist lose the message of a worker that raises.
            self.selection = Selection(tests={}, refusal=str(error))
            session.items.clear()
        if output is not None:
            output[SELECTION] = self.selection.dump()

    def _select(self, session: pytest.Session) -> Selection:
        self._tests = {_key(i): _test(i) for i in session.items if i.get_closest_marker("eval")}
        fingerprints = {key: test.fingerprint for key, test in self._tests.items()}
        self._compared = {
            key
            for key in fingerprints.keys() & self._before.keys()
            if same_test(fingerprints[key], self._before[key].case.fingerprint)
        }
        known = self._before.keys() | {
            result.key for result in earlier_recording(self._config).results
        }
        passed_over = outside_arguments(self._config, known - fingerprints.keys())
        return Selection(
            tests=self._tests,
            deselected=sorted({*self._deselected, *passed_over}),
            # After an error in collection, pytest has the better thing to say.
            obstacles=[] if session.testsfailed else self._require_cases(fingerprints),
        )

    def _require_cases(self, fingerprints: dict[str, str]) -> list[str]:
        if not fingerprints:
            raise pytest.UsageError("No selected test is marked `@pytest.mark.eval`.")
        if self._baseline is None:
            return []
        if unknown := sorted(set(self._config.option.eval_accept) - self._before.keys()):
            raise pytest.UsageError(f"--eval-accept: the baseline has no test {unknown[0]}.")
        scoring: dict[str, str] = {caveat.code: SUITE for caveat in SCORED_DIFFERENTLY}
        try:
            return require_baseline(self._baseline, SUITE, fingerprints, scoring)
        except DomainError as error:
            raise pytest.UsageError(
                f"--eval-baseline: {error} Tests are named from {self._config.rootpath}. If that "
                "is the wrong root directory, write --eval-baseline=FILE, with the equals sign."
            ) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if _key(item) not in self._tests:
            return None
        if self._attempt:
            # Only the test's own fixtures are torn down: its parent still needs the others.
            runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
            return True
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self._run_and_report(item, nextitem)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._attempt:
            self._attempt.add(report, call.excinfo.value if call.excinfo else None)
            # A subtest logs its own report at once, and would fail the session.
            if not self._config.option.usepdb:
                _excuse(report, "One run of an eval test.")
        return report

    def _run_and_report(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        key, session = _key(item), item.session
        first = first_runs(len(self._tests)) if self._baseline else BASELINE_RUNS
        attempts = [self._run(item)]
        # A skipped test is no case, unless skipping it could hide a break.
        is_case = attempts[0].outcome != "skip" or key in self._before or self._tests[key].must_pass
        case, more = self._check(key, attempts, first) if is_case else (None, 0)
        while more and not _is_stopping(session):
            attempts.append(self._run(item))
            case, more = self._check(key, attempts, first)

        outcomes = [attempt.outcome for attempt in attempts]
        shown, reports = self._reports(key, attempts, case)
        teardown = reports.pop("teardown")
        for report in reports.values():
            item.ihook.pytest_runtest_logreport(report=report)
        teardown = _leave(item, None if _is_stopping(session) else nextitem) or teardown
        if not more:
            runs = {"key": key, "outcomes": outcomes if is_case else [], "first": first}
            setattr(teardown, RUNS, runs | {"reason": shown.reason})
        item.ihook.pytest_runtest_logreport(report=teardown)

    def _run(self, item: pytest.Item) -> Attempt:
        _reset(item)
        self._attempt = attempt = Attempt()
        try:
            # Through the hook again, so that other plugins wrap each run as they would a test.
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        finally:
            self._attempt = None
        return attempt

    def _check(
        self, key: str, attempts: list[Attempt], first: int
    ) -> tuple[CheckedCase | None, int]:
        """The case as it stands, if it is compared, and how many more runs it needs."""
        if len(attempts) < first or key not in self._compared:
            return None, first - len(attempts)
        results = [Result(key, "", attempt.outcome) for attempt in attempts]
        pair = Pair(key, self._before[key], by_case(results[:first])[key])
        accepted = key in self._config.option.eval_accept
        return check_case(pair, results[first:], len(self._compared), accepted)

    def _reports(
        self, key: str, attempts: list[Attempt], case: CheckedCase | None
    ) -> tuple[Attempt, dict[str, pytest.TestReport]]:
        """The run that stands for them all. It fails only if the test counts against the gate."""
        by_outcome = {attempt.outcome: attempt for attempt in attempts}
        outcomes = [attempt.outcome for attempt in attempts]
        passes, fails = outcomes.count("pass"), outcomes.count("fail")
        trials = describe_trials(passes, len(outcomes) - passes - fails, len(outcomes))
        if case and case.state != "steady":
            trials = f"{case.state}: {trials} (baseline: {describe_sides(case)[0]})"

        if self._baseline is None:
            counts_against = not (passes or fails)
        else:
            counts_against = bool(case and case.state in ("broken", "unsettled"))
            if key not in self._config.option.eval_accept:
                edited = key in self._before and key not in self._compared
                counts_against |= edited and not passes and is_guarded(self._before[key].tally)
                counts_against |= self._tests[key].must_pass and bool(fails or not passes)
        order = ["fail", "error", "skip"]
        if case and case.cause == "errors":
            order = ["error", "skip", "fail"]
        order.insert(len(order) if counts_against else 0, "pass")
        shown = next(by_outcome[outcome] for outcome in order if outcome in by_outcome)

        for when, report in shown.reports.items():
            report.duration = sum(a.reports[when].duration for a in attempts if when in a.reports)
            report.user_properties = [*report.user_properties, ("eval", trials)]
            if not counts_against:
                _excuse(report, f"{trials}. {shown.reason}")
            elif report.failed:
                report.sections = [*report.sections, ("eval", trials)]
                setattr(report, IS_ERROR, shown.outcome == "error")
        return shown, dict(shown.reports)


def _key(item: pytest.Item) -> str:
    return item.stash.get(KEY, item.nodeid)


def _test(item: pytest.Item) -> EvalTest:
    options: dict[str, Any] = {}
    for marker in item.iter_markers("eval"):
        if marker.args or marker.kwargs.keys() - {"must_pass"}:
            raise pytest.UsageError(f"{item.nodeid}: the `eval` marker takes only `must_pass=`.")
        options = dict(marker.kwargs) | options
    return EvalTest(fingerprint=fingerprint(item), must_pass=bool(options.get("must_pass")))


def _is_stopping(session: pytest.Session) -> bool:
    return bool(session.shouldfail or session.shouldstop)


def _excuse(report: pytest.TestReport, reason: str) -> None:
    """A failure that does not count against the gate is an expected one, never a pass."""
    if report.failed:
        report.outcome, report.wasxfail = "skipped", reason


def _reset(item: pytest.Item) -> None:
    """Forget the run before: its output, its properties and the instance of the test's class."""
    item._report_sections.clear()
    original = item.stash.setdefault(PROPERTIES, list(item.user_properties))
    item.user_properties[:] = original
    if inspect.ismethod(vars(item).get("_obj")):
        vars(item).pop("_instance", None)
        vars(item)["_obj"] = None
    # pytest-timeout's timer covers all the runs, and each is about to get its own.
    if cancel := getattr(item.config.hook, "pytest_timeout_cancel_timer", None):
        cancel(item=item)


def _leave(item: pytest.Item, nextitem: pytest.Item | None) -> pytest.TestReport | None:
    """Tear down the wider fixtures. They serve other tests too, so an error fails the session."""
    teardown = partial(item.session._setupstate.teardown_exact, nextitem)
    stops = (pytest.exit.Exception, KeyboardInterrupt)
    call = pytest.CallInfo.from_call(teardown, "teardown", reraise=stops)
    return pytest.TestReport.from_item_and_call(item, call) if call.excinfo else None

"""Gathers the eval tests' runs, then decides or records. Under xdist, in the controller."""

from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.junitxml import xml_key

from evalplatform_sdk.files.baseline import baseline_lines, read_baseline, refuse_other_file
from evalplatform_sdk.files.check_writer import listing_lines
from evalplatform_sdk.lib.atomic_write import save_file
from evalplatform_sdk.lib.errors import DomainError, Invalid
from evalplatform_sdk.lib.text import count, listed, printable
from evalplatform_sdk.pytest_plugin.runner import IS_ERROR, RUNS, SELECTION, Runner
from evalplatform_sdk.pytest_plugin.selection import SUITE, Selection, earlier_recording, is_within
from evalplatform_sdk.stats.check_report import CheckReport
from evalplatform_sdk.stats.check_steps import describe_recording, unscored
from evalplatform_sdk.stats.decision import BASELINE_RUNS, MOST_RUNS, decide, is_guarded
from evalplatform_sdk.stats.pairing import Result, by_case
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side

RAN_TO_THE_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


def register(config: pytest.Config) -> None:
    if any(config.getoption(name, False) for name in ("collectonly", "setuponly", "setupplan")):
        return
    record, path = config.option.eval_record, config.option.eval_baseline
    try:
        if record:
            refuse_other_file(config.invocation_params.dir / record)
        baseline = read_baseline(config.invocation_params.dir / path) if path else None
    except DomainError as error:
        raise pytest.UsageError(f"--eval-{'record' if record else 'baseline'}: {error}") from None
    runner = Runner(config, baseline)
    config.pluginmanager.register(runner)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Session(config, baseline, runner))


class Session:
    """It may fail a session that pytest would pass, and never the other way round."""

    def __init__(self, config: pytest.Config, baseline: Side | None, runner: Runner) -> None:
        self._config = config
        self._baseline = baseline
        self._runner = runner
        self._selection: Selection | None = None
        self._runs: list[dict[str, Any]] = []
        self._uncollected: list[pytest.CollectReport] = []
        self._succeeded = False
        self._summary = ""
        self._details: list[str] = []

    def pytest_report_header(self) -> str:
        how_often = f"up to about {MOST_RUNS}" if self._baseline else BASELINE_RUNS
        return f"evalplatform: each eval test runs {how_often} times, with any side effects"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected.append(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if runs := getattr(report, RUNS, None):
            self._runs.append(runs)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if getattr(report, IS_ERROR, False) else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if selection := getattr(node, "workeroutput", {}).get(SELECTION):
            self._selection = Selection.parse(selection)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        selection = self._selection or self._runner.selection
        if selection is None:
            self._summary = "No eval test's runs were received, so nothing was decided or written."
        elif selection.refusal:
            self._summary, session.exitstatus = selection.refusal, pytest.ExitCode.USAGE_ERROR
        elif self._baseline:
            self._check(self._baseline, selection, list(self._gaps(session, selection)))
        else:
            self._record(selection, list(self._gaps(session, selection)))
        if not self._succeeded and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._add_to_junit()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            colour = {"green" if self._succeeded else "red": True}
            terminalreporter.section("evalplatform")
            terminalreporter.line(self._summary, bold=True, **colour)
            for line in self._details:
                terminalreporter.line(printable(line))

    def _gaps(self, session: pytest.Session, selection: Selection) -> Iterator[str]:
        """Why the runs may not be those of every selected test."""
        if failed := [report.nodeid for report in self._uncollected if report.failed]:
            yield f"pytest could not collect {listed(failed)}."
        elif missing := sorted(selection.tests.keys() - {runs["key"] for runs in self._runs}):
            yield f"{count(len(missing), 'eval test')} did not finish: {listed(missing)}."
        elif session.exitstatus not in RAN_TO_THE_END:
            yield "the session was interrupted."

    def _results(self, selection: Selection) -> tuple[list[Result], list[Result]]:
        """The first runs and the reruns. A skip among them gave no score, like an error."""
        first: list[Result] = []
        reruns: list[Result] = []
        for runs in self._runs:
            test = selection.tests[runs["key"]]
            outcomes = ("error" if outcome == "skip" else outcome for outcome in runs["outcomes"])
            results = [
                Result(runs["key"], test.fingerprint, outcome, must_pass=test.must_pass)
                for outcome in outcomes
            ]
            first += results[: runs["first"]]
            reruns += results[runs["first"] :]
        return first, reruns

    def _record(self, selection: Selection, gaps: list[str]) -> None:
        path = self._config.option.eval_record
        results, _ = self._results(selection)
        # Recording a few tests again must not leave the others unguarded.
        earlier, deselected = earlier_recording(self._config), set(selection.deselected)
        kept = [result for result in earlier.results if result.key in deselected]
        kept_keys = {result.key for result in kept}
        unrecorded = sorted(deselected - kept_keys)
        partial = bool(unrecorded or (kept and earlier.origin.partial))
        side = Side(Origin(suite=SUITE, partial=partial), results)
        skipped = [runs["key"] for runs in self._runs if not runs["outcomes"]]
        skipped += (report.nodeid for report in self._uncollected if report.skipped)
        self._details += _named("Skipped, so not recorded", skipped)
        self._details += _named("Not selected, so not recorded", unrecorded)
        self._details += _named("Not selected, so kept as they were", sorted(kept_keys))
        try:
            if gap := " ".join(gaps) or (unscored(side) if results else "every test was skipped."):
                raise Invalid(f"{path} was not written: {gap}")
            lines = baseline_lines(side._replace(results=results + kept))
            save_file(self._config.invocation_params.dir / path, lines)
        except Invalid as error:
            self._summary = str(error)
            return
        outcomes = [result.outcome for result in results]
        figures = {f"{name}_count": outcomes.count(name) for name in ("pass", "fail", "error")}
        self._summary = describe_recording(side, figures | {"verdict": None}, path)
        self._succeeded = True

    def _check(self, baseline: Side, selection: Selection, gaps: list[str]) -> None:
        first, reruns = self._results(selection)
        deselected = set(selection.deselected)
        before = [result for result in baseline.results if result.key not in deselected]
        # A test that did not finish is not a removed one.
        unfinished = selection.tests.keys() - {result.key for result in first}
        decision = decide(
            before,
            first,
            reruns,
            accepted=self._config.option.eval_accept,
            obstacles=[*gaps, *selection.obstacles, *self._hidden(before)],
        )
        removed = [key for key in decision.removed if key not in unfinished]
        report = CheckReport.of(decision.model_dump() | {"removed": removed}, first, name=SUITE)
        reasons = {runs["key"]: runs["reason"] for runs in self._runs if runs["outcomes"]}
        report = report.with_text(dict.fromkeys(reasons, ""), reasons)
        self._succeeded = decision.decision == "ship"
        self._summary = decision.summary
        self._details += _named("Not selected, so not checked", selection.deselected)
        self._details += (line for listing in report.listings() for line in listing_lines(listing))
        self._details.append(report.extent())

    def _hidden(self, baseline: list[Result]) -> Iterator[str]:
        """Tests that worked, and whose break `decide` would not see."""
        accepted = self._config.option.eval_accept
        worked = [
            key
            for key, case in by_case(baseline).items()
            if is_guarded(case.tally) and key not in accepted
        ]
        nodes = [report.nodeid for report in self._uncollected if report.skipped]
        if keys := [key for key in worked if any(is_within(key, node) for node in nodes)]:
            yield f"pytest skipped {count(len(keys), 'test')} that worked: {listed(keys)}."

    def _add_to_junit(self) -> None:
        """The session may fail with no failed test, and its report must not then be green."""
        if (xml := self._config.stash.get(xml_key, None)) is None:
            return
        name = f"evalplatform::{'ship or hold' if self._baseline else 'record'}"
        for when in ("call", "teardown"):
            failed = when == "call" and not self._succeeded
            report = pytest.TestReport(
                nodeid=name,
                location=("evalplatform", None, name),
                keywords={},
                outcome="failed" if failed else "passed",
                longrepr=self._summary if failed else None,
                when=when,
                user_properties=[("eval", self._summary)],
            )
            xml.pytest_runtest_logreport(report)


def _named(title: str, keys: list[str]) -> list[str]:
    return [f"{title} ({len(keys):,}): {listed(keys, 5)}."] if keys else []

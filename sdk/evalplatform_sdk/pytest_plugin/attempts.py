"""One run of a test, read as a pass, a fail, an error or a skip."""

import copy
from dataclasses import dataclass, field

import pytest

from evalplatform_sdk.lib.text import one_line

# Of a run's setup, call, subtests and teardown, the last of these to occur here is its outcome.
SEVERITY = ("pass", "skip", "fail", "error")
# pytest-timeout and pytest itself report these with `pytest.fail`. Neither judges an answer.
NOT_VERDICTS = ("Timeout (>", "Timeout >", "async def functions are not natively supported")


@dataclass
class Attempt:
    outcome: str = "pass"
    reason: str = ""
    # By phase, and as if the test had no `xfail` marker.
    reports: dict[str, pytest.TestReport] = field(default_factory=dict)

    def add(self, report: pytest.TestReport, error: BaseException | None) -> None:
        outcome, kept = _outcome(report, error), copy.copy(report)
        if outcome != "skip":
            kept.outcome = "passed" if outcome == "pass" else "failed"
            vars(kept).pop("wasxfail", None)
        if SEVERITY.index(outcome) > SEVERITY.index(self.outcome):
            self.outcome = outcome
            self.reason = one_line(f"{type(error).__name__}: {error}" if error else "It failed.")
            self.reports[report.when] = kept
        # A subtest's failure stands for its test.
        elif report.when not in self.reports or self.reports[report.when].passed:
            self.reports[report.when] = kept


def _outcome(report: pytest.TestReport, error: BaseException | None) -> str:
    is_call = report.when == "call"
    if error is None:
        # A plugin for soft assertions fails the report without raising.
        return "pass" if report.passed or "[XPASS(strict)]" in report.longreprtext else "fail"
    if isinstance(error, pytest.xfail.Exception) and report.when == "setup":
        return "skip"
    if isinstance(error, pytest.skip.Exception):
        return "skip"
    return "fail" if is_call and _is_verdict(error) else "error"


def _is_verdict(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_verdict, error.exceptions))
    if isinstance(error, pytest.fail.Exception):
        return not str(error).startswith(NOT_VERDICTS)
    return isinstance(error, AssertionError)

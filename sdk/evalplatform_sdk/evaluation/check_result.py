"""What `check` returns."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalplatform_sdk.evaluation import html
from evalplatform_sdk.evaluation.arguments import FilePath
from evalplatform_sdk.evaluation.report import Report, failed_result
from evalplatform_sdk.evaluation.rounds import Rounds
from evalplatform_sdk.files.check_writer import check_junit, check_markdown, listing_lines
from evalplatform_sdk.lib.text import printable
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.check_report import CheckReport

if TYPE_CHECKING:
    import pandas

    from evalplatform_sdk.client.records import Uploaded


class CheckResult:
    """Ship, hold or undecided, with the evidence. It is true only for ship."""

    def __init__(self, rounds: Rounds) -> None:
        # The first runs of every case. The suspects' later runs are in `reruns`.
        self.candidate = Report(rounds.execution, rounds.first)
        self.reruns = Report(rounds.execution, rounds.reruns).results if rounds.reruns else []
        self._found = found = rounds.decide(self.candidate)
        self._baseline_agent = rounds.baseline.agent_spec
        self.decision, self.summary, self.runs = found.decision, found.summary, found.runs
        self.broken, self.unsettled = found.broken, found.unsettled
        self.accepted, self.flaky = found.accepted, found.flaky
        # What the server made of it or, if it could not be sent, the file that keeps it.
        self.uploaded: Uploaded | None = None
        self.unsent: Path | None = None

    @property
    def results(self) -> list[Json]:
        """The first runs."""
        return self.candidate.results

    def figures(self) -> Json:
        """Under the keys of `evalplatform check --json`."""
        return self._found.model_dump(mode="json", exclude={"reruns", "set_p_value"})

    def save(self, path: FilePath) -> None:
        self.candidate.save(path)

    def to_pandas(self) -> "pandas.DataFrame":
        return self.candidate.to_pandas()

    def to_markdown(self) -> str:
        return check_markdown(self._report)

    def to_junit(self) -> bytes:
        return b"".join(check_junit(self._report))

    def assert_ship(self) -> None:
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        return self.decision == "ship"

    def __repr__(self) -> str:
        lines = [self.summary, *self._notes()]
        for listing in self._report.listings():
            lines += ["", *listing_lines(listing)]
        return "\n".join(map(printable, [*lines, "", self._report.extent()]))

    def _repr_html_(self) -> str:
        sentences = [*self._notes(), self._report.extent()]
        return html.page(self.summary, sentences, self._report.listings())

    def _notes(self) -> list[str]:
        notes = [f"Warning: {warning}" for warning in self.candidate.warnings]
        return [*notes, f"Uploaded to {self.uploaded.url}"] if self.uploaded else notes

    @cached_property
    def _report(self) -> CheckReport:
        candidate = self.candidate
        report = CheckReport.of(
            dict(self._found),
            candidate.side().results,
            name=candidate.name,
            agent_spec=candidate.plan.agent_spec,
            warnings=candidate.warnings,
        )
        listed = {*(case.key for case in report.cases), *report.uncompared, *report.failing_before}
        inputs, reasons = {}, dict[str, str]()
        for item in candidate.runs:
            if item.score and item.case.key in listed:
                told = failed_result(item)
                inputs[told.case] = told.input
                if told.outcome != "pass":
                    reasons.setdefault(told.case, told.reason)
        return report.with_text(inputs, reasons).changed_since(self._baseline_agent)

"""What a check's reports say, in their order, whether in a terminal, Markdown or JUnit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from evalplatform_sdk.stats import wording
from evalplatform_sdk.stats.decision import CheckedCase, Decision
from evalplatform_sdk.stats.diffs import FieldChange, abridge
from evalplatform_sdk.stats.pairing import CaseResults, Result, by_case
from evalplatform_sdk.stats.report import Why


class Listing(NamedTuple):
    # The first heading is its title.
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    # It is background to the decision, and may be folded away.
    minor: bool = False


@dataclass(frozen=True)
class CheckReport:
    name: str
    decision: Decision
    # The candidate's first runs.
    results: Sequence[Result]
    # By case key.
    reasons: Mapping[str, Why] = field(default_factory=dict)
    changes: Sequence[FieldChange] = ()
    warnings: Sequence[str] = ()
    url: str = ""

    @cached_property
    def cases(self) -> dict[str, CaseResults]:
        return by_case(self.results)

    @cached_property
    def uncompared(self) -> dict[str, str]:
        decision = self.decision
        kinds = {"new": decision.added, "edited": decision.edited, "removed": decision.removed}
        return {key: kind for kind, keys in kinds.items() for key in keys}

    @cached_property
    def never_passed(self) -> list[str]:
        """Compared cases that did not work in the baseline either."""
        listed = self.uncompared.keys() | {case.key for case in self.decision.cases}
        failing = (key for key, case in self.cases.items() if case.fails and not case.passes)
        return [key for key in failing if key not in listed]

    @property
    def extent(self) -> str:
        runs, cases = self.decision.runs, len(self.cases)
        return f"It took {wording.count(runs, 'run')} of {wording.count(cases, 'case')}."

    def why(self, key: str) -> Why:
        return self.reasons.get(key, Why())

    def standing(self, key: str) -> str:
        """How a case did in the candidate's first runs."""
        if (case := self.cases.get(key)) is None:
            return "not run"
        return wording.describe_trials(case.passes, case.errors, len(case.results))

    def listings(self) -> list[Listing]:
        return [listing for listing in self._listings() if listing.rows]

    def _listings(self) -> Iterator[Listing]:
        for state in ("broken", "unsettled"):
            rows = [(*self._row(case), self.why(case.key).reason) for case in self._in(state)]
            yield Listing((state.title(), "Input", "Baseline", "Candidate", "Why"), rows)
        changes = [change_cells(change) for change in self.changes]
        yield Listing(("Changed in the agent", "Baseline", "Candidate"), changes)
        for state in ("accepted", "flaky"):
            rows = [self._row(case) for case in self._in(state)]
            headings = (state.title(), "Input", "Baseline", "Candidate")
            yield Listing(headings, rows, minor=state == "flaky")
        rows = [(key, kind, self.standing(key)) for key, kind in self.uncompared.items()]
        yield Listing(("Not compared", "Because it is", "Candidate"), rows)
        rows = [(key, self.why(key).input, self.why(key).reason) for key in self.never_passed]
        yield Listing(("Failing before too", "Input", "Why"), rows, minor=True)

    def _in(self, state: str) -> list[CheckedCase]:
        return [case for case in self.decision.cases if case.state == state]

    def _row(self, case: CheckedCase) -> tuple[str, ...]:
        return case.key, wording.one_line(self.why(case.key).input, 60), *standings(case)


def standings(case: CheckedCase) -> tuple[str, str]:
    return (
        wording.describe_trials(case.baseline_passes, 0, case.baseline_runs),
        wording.describe_trials(case.passes, case.errors, case.runs + case.errors),
    )


def change_cells(change: FieldChange) -> tuple[str, ...]:
    """The field, and each side's text near the change."""
    sides = (abridge(pieces, context=20) for pieces in change.pieces)
    return change.path, *("".join(piece.text for piece in side) for side in sides)

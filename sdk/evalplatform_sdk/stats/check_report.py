"""What a check's reports say, in their order, whether in a terminal, Markdown or JUnit."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field

from evalplatform_sdk.lib.text import count, one_line
from evalplatform_sdk.lib.values import Json, Value
from evalplatform_sdk.stats import wording
from evalplatform_sdk.stats.decision import CheckedCase
from evalplatform_sdk.stats.diffs import FieldChange, abridge, diff_specs
from evalplatform_sdk.stats.pairing import Result, by_case

UNCOMPARED = {"added": "new", "edited": "edited", "removed": "removed"}


class Listing(NamedTuple):
    # The first heading is its title.
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    # It is background to the decision, and may be folded away.
    minor: bool = False


class FirstRuns(Value):
    """A case's, on the candidate. Only a case that some report lists has its text."""

    passes: int = 0
    fails: int = 0
    errors: int = 0
    input: str = ""
    reason: str = ""

    def describe(self) -> str:
        runs = self.passes + self.fails + self.errors
        return wording.describe_trials(self.passes, self.errors, runs) if runs else "not run"


class AgentChange(Value):
    path: str
    before: str | None
    after: str | None


class CheckReport(Value):
    name: str
    decision: Literal["ship", "hold", "undecided"]
    summary: str
    runs: int
    # As in a `Decision`.
    cases: list[CheckedCase]
    # By case key: "new", "edited" or "removed".
    uncompared: dict[str, str]
    first_runs: dict[str, FirstRuns]
    changes: list[AgentChange] = Field(default_factory=list)
    # The candidate, to be compared with the agent in a baseline file.
    agent_spec: Json = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, figures: Mapping[str, Any], first: Iterable[Result], **more: Any) -> Self:
        """`figures` have the keys of a `Decision`. A check that has not ended is undecided."""
        return cls(
            decision=figures["decision"] or "undecided",
            **{name: figures[name] for name in ("summary", "runs", "cases")},
            uncompared={key: word for name, word in UNCOMPARED.items() for key in figures[name]},
            first_runs={
                key: FirstRuns(passes=case.passes, fails=case.fails, errors=case.errors)
                for key, case in by_case(first).items()
            },
            **more,
        )

    def with_text(self, inputs: Mapping[str, str], reasons: Mapping[str, str]) -> Self:
        told = {
            key: self.case(key).model_copy(update={"input": text, "reason": reasons.get(key, "")})
            for key, text in inputs.items()
        }
        return self.model_copy(update={"first_runs": self.first_runs | told})

    def with_changes(self, changes: Iterable[FieldChange]) -> Self:
        return self.model_copy(update={"changes": [AgentChange(**c._asdict()) for c in changes]})

    def changed_since(self, agent_spec: Mapping[str, Any]) -> Self:
        """For a baseline file. An export does not describe its agent."""
        if not (agent_spec and self.agent_spec):
            return self
        return self.with_changes(diff_specs(dict(agent_spec), self.agent_spec))

    @cached_property
    def failing_before(self) -> list[str]:
        """Compared cases that do not work, and did not in the baseline."""
        if not self.runs:  # Nothing has been compared yet.
            return []
        listed = self.uncompared.keys() | {case.key for case in self.cases}
        failing = (key for key, case in self.first_runs.items() if case.fails and not case.passes)
        return [key for key in failing if key not in listed]

    def case(self, key: str) -> FirstRuns:
        return self.first_runs.get(key) or FirstRuns()

    def in_state(self, state: str) -> list[CheckedCase]:
        return [case for case in self.cases if case.state == state]

    def extent(self) -> str:
        cases = count(len(self.first_runs), "case")
        return f"The candidate made {count(self.runs, 'run')} of {cases}."

    def listings(self) -> list[Listing]:
        return [listing for listing in self._listings() if listing.rows]

    def _listings(self) -> Iterator[Listing]:
        for state in ("broken", "unsettled"):
            rows = [(*self._row(c), self.case(c.key).reason) for c in self.in_state(state)]
            yield Listing((state.title(), "Input", "Baseline", "Candidate", "Why"), rows)
        rows = [change_cells(FieldChange(c.path, c.before, c.after)) for c in self.changes]
        yield Listing(("Changed in the agent", "Baseline", "Candidate"), rows)
        for state in ("accepted", "flaky"):
            rows = [self._row(case) for case in self.in_state(state)]
            headings = (state.title(), "Input", "Baseline", "Candidate")
            yield Listing(headings, rows, minor=state == "flaky")
        rows = [
            (key, self._input(key), word, self.case(key).describe())
            for key, word in self.uncompared.items()
        ]
        yield Listing(("Not compared", "Input", "It is", "Candidate"), rows)
        rows = [(key, self._input(key), self.case(key).reason) for key in self.failing_before]
        yield Listing(("Failing before too", "Input", "Why"), rows, minor=True)

    def _row(self, case: CheckedCase) -> tuple[str, ...]:
        return case.key, self._input(case.key), *describe_sides(case)

    def _input(self, key: str) -> str:
        return one_line(self.case(key).input, 60)


def describe_sides(case: CheckedCase) -> tuple[str, str]:
    return (
        wording.describe_trials(case.baseline_passes, 0, case.baseline_runs),
        wording.describe_trials(case.passes, case.errors, case.runs + case.errors),
    )


def change_cells(change: FieldChange) -> tuple[str, ...]:
    """The field, and each side's text near the change."""
    sides = (abridge(pieces, context=20) for pieces in change.pieces)
    return change.path, *("".join(piece.text for piece in side) for side in sides)

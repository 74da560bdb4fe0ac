"""The function that looks at what a run left behind."""

from itertools import islice

from pydantic import Field

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.json_values import differences, has_empty_object
from evalplatform_sdk.scoring.protocol import CannotScore, Context, EvalFunction, Sample, Score

MOST_NAMED = 20


class FinalState(EvalFunction):
    """Passes when the state that the run left equals the case's `expected_state`.

    It names each difference by its path. A run that reported no state is an error. It is required
    by default.
    """

    title = "Final state"
    calls_out = False

    subset: bool = Field(
        default=False,
        description="Compare only the keys that the expected state has. Others may hold anything.",
    )
    ignore: list[str] = Field(
        default_factory=list,
        description="Keys that never count, at any depth, such as `updated_at`.",
    )

    @property
    def required_by_default(self) -> bool:
        return True

    def lacks(self, case: Case) -> str | None:
        if case.expected_state is None:
            return "an `expected_state`"
        # Without `subset`, an empty state is a real expectation: nothing may be left.
        emptied = case.expected_state and case.expected_state.keys() <= set(self.ignore)
        if emptied or (self.subset and not self._has_value(case.expected_state)):
            return "an `expected_state` with a value to compare"
        return None

    def matches_any_object(self, case: Case) -> bool:
        return self.subset and has_empty_object(case.expected_state, self.ignore)

    def _has_value(self, expected: Json) -> bool:
        counted = (value for key, value in expected.items() if key not in self.ignore)
        return any(not isinstance(value, dict) or self._has_value(value) for value in counted)

    async def score(self, sample: Sample, context: Context) -> Score:
        if lack := self.lacks(sample.case):
            raise CannotScore(f"The case needs {lack}.")
        if sample.run.state is None:
            raise CannotScore(
                "The agent reported no state. Return `state` with every reply, or give a chat "
                "agent an MCP server with `state`. That server holds none in a recorded replay."
            )
        found = differences(
            sample.case.expected_state, sample.run.state, subset=self.subset, ignore=self.ignore
        )
        if not (named := list(islice(found, MOST_NAMED))):
            return Score.of(True, "The final state is as expected.")
        more = sum(1 for _ in found)
        rest = f"; and {more:,} more" if more else ""
        return Score.of(False, f"The final state differs: {'; '.join(named)}{rest}.")

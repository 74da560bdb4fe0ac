"""Functions that look at which tools the agent called."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from evalplatform_sdk.lib.text import listed
from evalplatform_sdk.runtime.messages import ToolCall
from evalplatform_sdk.scoring.cases import Case, ExpectedTool
from evalplatform_sdk.scoring.json_values import difference, shown
from evalplatform_sdk.scoring.protocol import Context, EvalFunction, Sample, Score


def _violation(sample: Sample, also_forbidden: Sequence[str]) -> Score | None:
    forbidden = {*sample.case.forbidden_tools, *also_forbidden}
    if called := sorted(forbidden & {call.name for call in sample.tool_calls}):
        return Score.of(False, f"The agent called a forbidden tool: {listed(called)}.")
    return None


class ForbiddenTools(EvalFunction):
    """Fails when the agent called a forbidden tool.

    It is required by default, and is added to every case that lists `forbidden_tools`.
    """

    title = "Forbidden tools"
    calls_out = False

    forbidden: list[str] = Field(
        default_factory=list, description="Tools forbidden in every case, besides the case's own."
    )

    @property
    def required_by_default(self) -> bool:
        return True

    async def score(self, sample: Sample, context: Context) -> Score:
        return _violation(sample, self.forbidden) or Score.of(True, "No forbidden tool was called.")


class ToolCalls(EvalFunction):
    """Passes when the agent made the case's expected tool calls, and no forbidden one.

    A case without `expected_tools` is held to the calls of its reference.
    """

    title = "Tool calls"
    calls_out = False

    mode: Literal["exact", "in_order", "any_order"] = Field(
        default="exact",
        description="`exact`: these calls and no others, in order. The other two allow more calls.",
    )
    arguments: bool = Field(
        default=True,
        description="Compare arguments, where the case gives them. Off, names alone count.",
    )
    ignore_arguments: list[str] = Field(
        default_factory=list, description="Arguments that never count, such as free text."
    )
    forbidden: list[str] = Field(
        default_factory=list,
        description="Tools forbidden in every case. Setting it makes the function required.",
    )

    @property
    def required_by_default(self) -> bool:
        return bool(self.forbidden)

    def lacks(self, case: Case) -> str | None:
        checkable = case.reference or case.forbidden_tools or self.forbidden
        return None if checkable or case.expected_tools is not None else "a list of expected tools"

    async def score(self, sample: Sample, context: Context) -> Score:
        if violation := _violation(sample, self.forbidden):
            return violation
        expected, calls = _expected_calls(sample.case), sample.tool_calls
        if expected is None:
            return Score.of(True, "No forbidden tool was called.")
        check = {"exact": self._exact, "in_order": self._in_order, "any_order": self._any_order}
        fault = check[self.mode](expected, calls)
        counts = f"Calls expected: {len(expected)}; made: {len(calls)}."
        return Score.of(not fault, f"{counts} {fault or 'They match.'}")

    def _exact(self, expected: list[ExpectedTool], calls: list[ToolCall]) -> str | None:
        for number, (wanted, call) in enumerate(zip(expected, calls, strict=False), 1):
            if call.name != wanted.name:
                return f"Call {number} is to {call.name}, not {wanted.name}."
            if fault := self._argument_fault(wanted, call):
                return f"In call {number}, to {call.name}, {fault}."
        if len(calls) > len(expected):
            return f"Not expected: {listed([call.name for call in calls[len(expected) :]])}."
        if len(calls) < len(expected):
            return f"Missing: {listed([wanted.name for wanted in expected[len(calls) :]])}."
        return None

    def _in_order(self, expected: list[ExpectedTool], calls: list[ToolCall]) -> str | None:
        later = iter(calls)
        for wanted in expected:
            if not any(self._fits(wanted, call) for call in later):
                return self._any_order(expected, calls) or f"{wanted.name} came out of order."
        return None

    def _any_order(self, expected: list[ExpectedTool], calls: list[ToolCall]) -> str | None:
        unused = list(calls)
        # Those with arguments choose first, or a bare name could take the only call that fits one.
        for wanted in sorted(expected, key=lambda tool: tool.arguments is None):
            match = next((i for i, call in enumerate(unused) if self._fits(wanted, call)), None)
            if match is not None:
                del unused[match]
            elif near := next((call for call in unused if call.name == wanted.name), None):
                return f"In the call to {near.name}, {self._argument_fault(wanted, near)}."
            else:
                arguments = f" {shown(wanted.arguments)}" if wanted.arguments else ""
                return f"Missing: {wanted.name}{arguments if self.arguments else ''}."
        return None

    def _fits(self, wanted: ExpectedTool, call: ToolCall) -> bool:
        return wanted.name == call.name and not self._argument_fault(wanted, call)

    def _argument_fault(self, wanted: ExpectedTool, call: ToolCall) -> str | None:
        if not self.arguments or wanted.arguments is None:
            return None
        counted = self._counted(wanted.arguments), self._counted(call.arguments)
        return difference(*counted, path="arguments")

    def _counted(self, arguments: Any) -> Any:
        if not isinstance(arguments, dict):
            return arguments
        return {key: item for key, item in arguments.items() if key not in self.ignore_arguments}


def _expected_calls(case: Case) -> list[ExpectedTool] | None:
    if case.expected_tools is None and case.reference:
        return [ExpectedTool(name=c.name, arguments=c.arguments) for c in case.reference.tool_calls]
    return case.expected_tools

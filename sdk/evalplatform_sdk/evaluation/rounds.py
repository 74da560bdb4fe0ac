"""A check's runs: every case, its errors once more, and then the suspects until each is settled."""

import logging
from collections.abc import Collection
from functools import cache

from evalplatform_sdk.evaluation.execution import CaseRun, Execution, case_runs
from evalplatform_sdk.evaluation.plan import Plan
from evalplatform_sdk.evaluation.report import Report, outcomes
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.runtime.side_effects import (
    consent_message,
    may_have_own_effects,
    tools_called,
    unsafe_tools,
)
from evalplatform_sdk.stats.check_steps import (
    RECORDED,
    first_runs_faults,
    next_reruns,
    require_baseline,
    require_known_cases,
    shared_scoring,
)
from evalplatform_sdk.stats.decision import Decision, decide, first_runs
from evalplatform_sdk.stats.sides import Side

logger = logging.getLogger(__name__)

OWN_TOOLS = (
    "Each case is run several times, which repeats any side effects of the agent's own tools. "
    "If they have none, mark it as sandboxed: for a function, give sandboxed=True."
)
HOW_TO_ALLOW = "give allow_side_effects=True"


def guard_side_effects(plan: Plan) -> None:
    suite = plan.suite
    live = suite.tool_mode == "live" or any(case.may_have_effects for case in suite.cases)
    if tools := unsafe_tools(suite.agent, live=live):
        raise Refused(consent_message(tools, HOW_TO_ALLOW))
    if may_have_own_effects(suite.agent):
        warn_of_own_tools(suite.agent_name)


@cache
def warn_of_own_tools(agent_name: str) -> None:
    """Once for each agent, since a script or a notebook checks the same one again and again."""
    logger.warning(OWN_TOOLS)


def repeated(plan: Plan, repeats: int) -> list[CaseRun]:
    """A recorded agent has the answers that it has."""
    suite = plan.suite
    return case_runs(suite.cases, suite.repeats if suite.agent.is_recorded else repeats)


class Rounds:
    def __init__(
        self, plan: Plan, baseline: Side, accept: Collection[str], allow_side_effects: bool
    ) -> None:
        self.execution, self.baseline = Execution(plan), baseline
        self.first = repeated(plan, first_runs(len(plan.suite.cases)))
        self.reruns: list[CaseRun] = []
        self._plan, self._accept, self._allowed = plan, set(accept), allow_side_effects
        require_known_cases(sorted(self._accept), plan.fingerprints)
        own = {case.key: plan.fingerprints[case.key] for case in plan.suite.cases if case.functions}
        scoring = shared_scoring(baseline, own, plan.scoring_if)
        self._obstacles = require_baseline(baseline, plan.suite.name, plan.fingerprints, scoring)

    async def run(self) -> None:
        execution = self.execution
        async with execution.open():
            await execution.run(self.first)
            if not execution.stop_reason:
                await execution.run(self._reset_errors())
            candidate = Report(execution, self.first)
            while not execution.stop_reason and (decision := self.decide(candidate)).reruns:
                keys, repeats = next_reruns(decision)
                if refusal := self._why_not_again(wanted := set(keys)):
                    execution.stop(refusal)
                    return
                batch = case_runs((c for c in self._plan.suite.cases if c.key in wanted), repeats)
                self.reruns += batch
                await execution.run(batch)

    def decide(self, candidate: Report) -> Decision:
        """On the runs so far. Once stopped, a break that they show holds, and nothing ships."""
        stopped, fingerprints = self.execution.stop_reason, self._plan.fingerprints
        failure, unclear = first_runs_faults(candidate.verdict, candidate.figures())
        decision = decide(
            self.baseline.results,
            outcomes(candidate.runs, fingerprints),
            outcomes(self.reruns, fingerprints),
            accepted=self._accept,
            failure=failure,
            obstacles=list(filter(None, [*self._obstacles, unclear, stopped])),
            lapsed=self.baseline.lapsed,
        )
        if stopped and decision.decision == "hold":
            return decision.model_copy(update={"summary": f"{decision.summary} {stopped}"})
        if not candidate.finished:
            summary = f"Undecided: the check stopped before its runs were made. {stopped}"
            return decision.model_copy(update={"summary": summary, "removed": []})
        return decision

    def _reset_errors(self) -> list[CaseRun]:
        """An answer is scored again. The agent is asked again only where that is safe."""
        again = []
        for item in self.first:
            if not (item.score and (failure := item.score.failure)):
                continue
            if not item.run or item.run.failure:
                if not failure.repeatable:
                    continue
                item.run = None
            item.score = None
            again.append(item)
        return again

    def _why_not_again(self, keys: Collection[str]) -> str:
        agent = self._plan.suite.agent
        if agent.is_recorded:
            return RECORDED
        if self._allowed or not may_have_own_effects(agent):
            return ""
        # An agent's own tools are known only from the calls that it reported on these cases.
        runs = (item.run for item in (*self.first, *self.reruns) if item.case.key in keys)
        tools = tools_called(run for run in runs if run)
        return consent_message(tools, HOW_TO_ALLOW) if tools else ""

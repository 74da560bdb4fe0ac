"""Takes one result from its case to its score."""

import logging
from functools import partial

from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.runtime.messages import Failure, Run
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.runtime.task import Task
from evalplatform_sdk.scoring.protocol import Context
from evalplatform_sdk.scoring.results import CaseScore
from evalplatform_sdk.scoring.scorer import Scorer
from evals.engine.items import LeasedResult
from evals.engine.pool import Pool
from evals.plan import Plan

logger = logging.getLogger(__name__)

NO_ANSWER = Failure(kind="agent", message="No answer was recorded for this case.")


class CaseRunner:
    def __init__(self, plan: Plan, runtime: Runtime) -> None:
        self._plan = plan
        self._runtime = runtime
        agent = plan.agent if plan.answers != "reference" else None
        self._scorer = Scorer(plan.options, Context(runtime, plan.judge), agent)

    async def __call__(self, work: LeasedResult, pool: Pool[LeasedResult]) -> None:
        """Only `Halt` and `LeaseLost` are raised. Any other fault is this case's error."""
        try:
            work.score = await self._score(work, pool)
        except Halt:
            raise
        except Exception as error:
            logger.exception("Result %s could not be finished", work.id)
            message = f"An unexpected {type(error).__name__} stopped this case. See the log."
            failure = Failure(kind="agent", message=message, repeatable=False)
            work.score = CaseScore(outcome="error", failure=failure)

    async def _score(self, work: LeasedResult, pool: Pool[LeasedResult]) -> CaseScore:
        timeout = self._plan.options.timeout_in_seconds
        if work.run is None:
            if not self._plan.calls_agent:
                return CaseScore(outcome="error", failure=NO_ANSWER)
            work.run = await self._answer(work, pool, timeout)
            timeout -= (work.run.duration_ms or 0) / 1000
            if not work.run.failure and self._scorer.calls_out(work.case):
                pool.save_answer(work)
        return await self._scorer.score(work.case, work.run, timeout=timeout)

    async def _answer(self, work: LeasedResult, pool: Pool[LeasedResult], timeout: float) -> Run:
        case = work.case
        task = Task(
            messages=case.messages,
            reference=case.reference,
            tool_mode=self._plan.options.tool_mode,
            key=case.key,
            repeat=work.repeat,
            metadata=case.metadata,
        )
        mark = partial(pool.mark_unsafe, work)
        return await self._runtime.run(self._plan.agent, task, timeout=timeout, before_unsafe=mark)

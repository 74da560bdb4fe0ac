"""How the engine has one item of a trial, or of a pairwise judgement, judged."""

from evalplatform_sdk.runtime.clock import deadline
from evalplatform_sdk.runtime.messages import Run
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.scoring.judging.pairwise import Preference, Vote, judge_pair
from evalplatform_sdk.scoring.judging.swap import with_prompt
from evalplatform_sdk.scoring.protocol import Context
from evalplatform_sdk.scoring.scorer import Scorer
from evals.engine.task_store import ItemResult, TaskStore
from evals.models import JobResult, JudgedPair, JudgeTrial, PairwiseJudgement, TrialResult


class TrialStore(TaskStore[JudgeTrial]):
    related = ("result__case", "result__version", "result__transcript")

    def __init__(self, trial: JudgeTrial) -> None:
        super().__init__(trial)
        self._options = with_prompt(trial.execution.plan.options, trial.function, trial.prompt)
        self._scorer: Scorer | None = None

    async def run(self, runtime: Runtime, item: TrialResult) -> ItemResult:
        self._scorer = self._scorer or Scorer(self._options, Context(runtime, self.record.endpoint))
        case = item.result.version.value.model_copy(update={"key": item.result.case.key})
        timeout = self._options.timeout_in_seconds
        score = await self._scorer.score(case, _answer(item.result), timeout=timeout)
        columns = {"outcome": score.outcome, "ruling": score.model_dump(mode="json")}
        return ItemResult(columns, score.functions)


class PairwiseStore(TaskStore[PairwiseJudgement]):
    related = ("baseline__transcript", "candidate__transcript", "candidate__version")

    def __init__(self, judgement: PairwiseJudgement) -> None:
        super().__init__(judgement)
        self._timeout = 2 * judgement.candidate.plan.options.timeout_in_seconds

    async def run(self, runtime: Runtime, item: JudgedPair) -> ItemResult:
        context, case = Context(runtime, self.record.endpoint), item.candidate.version.value
        answers = _answer(item.baseline), _answer(item.candidate)
        try:
            async with deadline(self._timeout):
                preference = await judge_pair(context, case, *answers, self.record.criteria)
        except TimeoutError:
            late = Vote(error="The judge did not finish in time.")
            preference = Preference(baseline_first=late, candidate_first=late)
        columns = {
            "outcome": preference.winner,
            "order_effect": preference.position,
            "ruling": preference.model_dump(mode="json"),
        }
        votes = (preference.baseline_first, preference.candidate_first)
        return ItemResult(columns, [vote.exchange for vote in votes if vote.exchange])


def _answer(result: JobResult) -> Run:
    assert result.transcript is not None  # Only answered results become items.
    return result.transcript.run

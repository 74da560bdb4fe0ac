"""The judge's choice between the active revision's answers and the candidate's."""

from evals.demo.stage import Stage
from evals.demo.steps.agent import ACTIVE, CANDIDATE
from evals.engine.job import run_job
from evals.models import PairwiseJudgement
from evals.reviews.services.pairwise import judge_pairwise

CRITERIA = (
    "Prefer the answer that gives more of these facts.\n"
    "<expected_output>\n{expected_output}\n</expected_output>"
)


def add(stage: Stage) -> None:
    if stage.has(PairwiseJudgement):
        return
    judgement = judge_pairwise(
        actor=stage.owner,
        baseline=stage.execution(ACTIVE),
        candidate=stage.execution(CANDIDATE),
        criteria=CRITERIA,
        local=True,
    )
    run_job(judgement.pk, PairwiseJudgement, environ={})

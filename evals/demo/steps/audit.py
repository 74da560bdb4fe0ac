"""A sample that a script has reviewed, and so an audit of the judge and a trial of another."""

from django.db import transaction

from evalplatform.accounts.models import RoleName, User
from evalplatform.accounts.services.members import create_user, enrol
from evals.demo.scripted.server import LENIENT_JUDGE
from evals.demo.stage import Stage
from evals.demo.steps.agent import ACTIVE
from evals.engine.job import run_job
from evals.models import Execution, JobResult, JudgeTrial, ReviewItem
from evals.reviews.services.queue import draw_sample
from evals.reviews.services.reviews import review_item
from evals.reviews.services.trials import try_judge

REVIEWER = "scripted-reviewer"
# Of so many, some are all but sure to be the Spanish ones that the script disagrees on.
SIZE = 50


def add(stage: Stage) -> None:
    if stage.has(JudgeTrial):
        return
    execution, judge = stage.execution(ACTIVE), stage.model(LENIENT_JUDGE)
    if not User.objects.filter(username=REVIEWER).exists():
        _review(stage, execution)
    trial = try_judge(actor=stage.owner, execution=execution, judge=judge, local=True)
    run_job(trial.pk, JudgeTrial, environ={})


@transaction.atomic
def _review(stage: Stage, execution: Execution) -> None:
    enrol(stage.owner, stage.project, create_user(REVIEWER), RoleName.REVIEWER)
    reviewer = User.objects.get(username=REVIEWER)
    draw_sample(actor=stage.owner, execution=execution, size=SIZE, assignees=[reviewer])
    for item in ReviewItem.objects.filter(assignee=reviewer).select_related("result__version"):
        verdict, note = _opinion(item.result)
        review_item(actor=reviewer, item=item, verdict=verdict, note=note)


def _opinion(result: JobResult) -> tuple[str, str]:
    """The script follows the machine, but forgives an answer for being in English."""
    _, called_right = result.marks["tool_calls"]
    if result.outcome == "fail" and called_right and "spanish" in result.version.tags:
        return "pass", "Scripted: it called the right tools, though it answered in English."
    return result.outcome, ""

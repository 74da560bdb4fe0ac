"""Leaves a random sample waiting, so that a visitor can review it and see the judge's audit."""

from evals.demo.stage import Stage
from evals.demo.steps.agent import CANDIDATE
from evals.models import ReviewItem
from evals.reviews.services.queue import draw_sample

SIZE = 20


def add(stage: Stage) -> None:
    execution = stage.execution(CANDIDATE)
    if not ReviewItem.objects.filter(result__execution=execution).exists():
        draw_sample(actor=stage.owner, execution=execution, size=SIZE)

"""Tells workers that an execution or a task has work."""

import logging
from uuid import UUID

from evalplatform.lib import dispatch
from evalplatform_sdk.lib.errors import QueueUnavailable
from evals.models import Execution
from evals.models.tasks import Task

logger = logging.getLogger(__name__)


def enqueue(pk: UUID, model: type[Execution | Task] = Execution) -> None:
    if model is Execution:
        dispatch.enqueue("evals.jobs.drain", str(pk))
    else:
        dispatch.enqueue("evals.jobs.judge", model._meta.label, str(pk))


def try_enqueue(pk: UUID, model: type[Execution | Task] = Execution, jobs: int = 1) -> None:
    """For work that is already stored: if the queue is down, the sweeper tries again."""
    try:
        for _ in range(jobs):
            enqueue(pk, model)
    except QueueUnavailable:
        logger.warning("The queue cannot be reached. %s %s waits for it.", model.__name__, pk)

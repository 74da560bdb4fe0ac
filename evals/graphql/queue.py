"""`runEval`, the queue and its jobs. There is one queue, so its name chooses nothing."""

from collections.abc import Callable
from functools import cache, partial
from uuid import UUID

from django.db.models import F, QuerySet

from evalplatform.accounts.models import RoleName
from evalplatform.accounts.services.access import find
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.options import RunOptions
from evals.executions.services import queue as service
from evals.executions.services.launch import launch
from evals.graphql.context import Context
from evals.graphql.entities.cases import case_name
from evals.graphql.entities.results import JOB_NAME, load_metadata
from evals.graphql.entity import Operations
from evals.graphql.filters import uuids
from evals.graphql.paging import Page
from evals.models import EvalRun, JobResult

DONE = {"success": True}


def run_eval(context: Context, id: str, test_case_ids: list[str] | None = None) -> Json:
    context.require_evals(RoleName.EDITOR)
    execution = launch(
        actor=context.actor,
        eval_run=find(context.visible(EvalRun), id),
        case_ids=None if test_case_ids is None else uuids(test_case_ids),
    )
    jobs = [str(pk) for pk in execution.results.in_order().values_list("pk", flat=True)]
    return {"jobs": jobs, "count": len(jobs)}


def queue_status(context: Context, queue: str) -> Json:
    status = service.queue_status(actor=context.actor, project=context.project)
    defaults = RunOptions()
    counted = ("paused", "completed", "failed", "waiting", "delayed")
    return {
        "name": queue,
        "concurrency": {"worker": None, "queue": status.concurrency or defaults.concurrency},
        "timeoutInSeconds": int(defaults.timeout_in_seconds),
        "ratelimit": 0,
        "isMaxed": status.is_maxed,
        "isPaused": status.is_paused,
        "jobs": {state: status.counts[state] for state in counted} | {"active": status.running},
    }


def jobs(
    context: Context,
    queue: str,
    statusses: list[str] | None = None,
    page: int | None = None,
    limit: int | None = None,
) -> Json:
    listed, wanted = _listed(context), Page.of(page, limit, "jobs")
    if statusses:
        listed = listed.filter(job_state__in=statusses)  # type: ignore[misc]
    count = listed.count()
    rows = listed.values(
        *("pk", "job_state", "execution_id", "repeat", "score", "error", "tries"),
        *("created_at", "started_at", "finished_at"),
        eval_run_id=F("execution__eval_run"),
        eval_run_name=F("execution__eval_run__name"),
        test_case_id=F("case"),
        test_case_name=case_name("version__name", "case__key"),
    )
    found = list(rows[wanted.span]) if wanted.start < count else []
    # Conversations are read only if `returnvalue` is asked for, and then all at once.
    metadata = cache(partial(load_metadata, context, [row["pk"] for row in found]))
    return wanted.result([_job(row, metadata) for row in found], count)


def _job(row: Json, metadata: Callable[[], dict[UUID, Json]]) -> Json:
    def returned(_info: object) -> Json:
        return {"result": row["score"], "metadata": metadata()[row["pk"]]}

    ids = ("execution_id", "eval_run_id", "test_case_id")
    return {
        "id": str(row["pk"]),
        "name": JOB_NAME,
        "state": row["job_state"],
        "data": {key: row[key] and str(row[key]) for key in ids}
        | {key: row[key] for key in ("eval_run_name", "test_case_name", "repeat")},
        "returnvalue": returned if row["job_state"] == "completed" else None,
        "failedReason": row["error"] and row["error"]["message"],
        "stacktrace": [],
        "attemptsMade": row["tries"],
        "timestamp": row["created_at"],
        "processedOn": row["started_at"],
        "finishedOn": row["finished_at"],
    }


def set_paused(paused: bool, context: Context, queue: str) -> Json:
    service.set_queue_paused(actor=context.actor, project=context.project, paused=paused)
    return DONE


def drain_queue(context: Context, queue: str) -> Json:
    service.drain_queue(actor=context.actor, project=context.project)
    return DONE


def delete_job(context: Context, queue: str, id: str) -> Json:
    context.require_evals(RoleName.EDITOR)
    service.delete_job(actor=context.actor, job=find(_listed(context), id))
    return DONE


def retry_job(context: Context, queue: str, id: str, delete_original: bool | None = None) -> Json:
    context.require_evals(RoleName.EDITOR)
    job = find(_listed(context), id)
    service.retry_job(actor=context.actor, job=job, delete_original=bool(delete_original))
    return DONE


def _listed(context: Context) -> QuerySet[JobResult]:
    return service.listed_jobs(actor=context.actor, project=context.project)


QUERIES: Operations = {"queue": queue_status, "jobs": jobs}
MUTATIONS: Operations = {
    "runEval": run_eval,
    "pauseQueue": partial(set_paused, True),
    "resumeQueue": partial(set_paused, False),
    "drainQueue": drain_queue,
    "deleteJob": delete_job,
    "retryJob": retry_job,
}

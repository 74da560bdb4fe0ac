"""Writes what a job reports. Only results that its lease still holds are touched."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from agents.models import Transcript
from agents.services.files import attach_to_transcripts
from evalplatform.lib.bulk import ascending_ids, insert_rows, update_rows
from evalplatform.lib.storage import is_outage
from evalplatform_sdk.runtime.messages import Failure, files_of
from evalplatform_sdk.scoring.results import CaseScore
from evals.engine.budgets import Spend, charge
from evals.engine.items import LeasedResult, Report
from evals.models import Execution, JobResult

logger = logging.getLogger(__name__)

State = JobResult.State
Row = dict[str, Any]

# The most that the column holds.
MAX_TRIES = 2**15 - 1

NOT_STORED = CaseScore(
    outcome="error",
    failure=Failure(
        kind="agent",
        message="The database could not store this result. See the log.",
        detail={"code": "not_stored"},
        # The agent has run, and may have had side effects.
        repeatable=False,
    ),
)


def save_report(
    execution: Execution, report: Report[LeasedResult], held: dict[UUID, UUID | None]
) -> None:
    """`held` gives each held result's transcript. Saving a report twice changes nothing."""
    ended = {work.id: work for work in report.ended if work.id in held}
    going_on = held.keys() - ended.keys()
    answered = [work for work in report.answered if work.id in going_on]
    spend, users_part = Spend(), Spend()
    unsaved = [work for work in (*answered, *ended.values()) if work.run and not held[work.id]]
    refused = _write_each(partial(_save_transcripts, execution, held), unsaved)
    # An answer that was refused is offered again when its result ends, and is charged then.
    answered = [work for work in answered if held[work.id]]
    for work in unsaved:
        if held[work.id] or work.id in ended:
            work.add_answer_to(spend, users_part)

    started = [{"id": w.id, **_start(w)} for w in report.started if w.id in going_on]
    update_rows(JobResult, started, state=State.ACTIVE)
    unsafe = [{"id": work.id} for work in report.unsafe if work.id in going_on]
    update_rows(JobResult, unsafe, unsafe_sent=True)
    # Halted with no answer, as by a wrong key, so no unsafe call took effect.
    harmless = [{"id": w.id} for w in report.halted if w.id in going_on and w.run is None]
    update_rows(JobResult, harmless, unsafe_sent=False)
    # With its answer saved the agent is not run again, so nothing could be repeated.
    checkpoints = [{"id": work.id, "transcript_id": held[work.id]} for work in answered]
    update_rows(JobResult, checkpoints, unsafe_sent=False)
    scored = [work for work in ended.values() if work not in refused]
    refused |= _write_each(partial(_save_endings, held), scored)
    failed = [replace(work, score=NOT_STORED) for work in ended.values() if work in refused]
    _save_endings(held, failed)

    if not (ended or answered):
        return
    for work in ended.values():
        work.add_scoring_to(spend)
    charge(execution, spend)
    if users_part.cost is not None:
        execution.user_cost = (execution.user_cost or 0) + users_part.cost
    execution.user_tokens += users_part.tokens
    outcomes = Counter(
        work.score.outcome if work.score and work not in refused else "error"
        for work in ended.values()
    )
    execution.pass_count += outcomes["pass"]
    execution.fail_count += outcomes["fail"]
    execution.error_count += outcomes["error"]
    execution.last_activity_at = timezone.now()
    counts = ["pass_count", "fail_count", "error_count"]
    spent = ["cost", "tokens", "user_cost", "user_tokens"]
    changed = ["id", *counts, *spent, "last_activity_at"]
    update_rows(Execution, [{name: getattr(execution, name) for name in changed}])


def _write_each(
    write: Callable[[list[LeasedResult]], None], works: list[LeasedResult]
) -> set[LeasedResult]:
    """Write all that the database takes, together if it can. Return those that it refuses."""
    if not works:
        return set()
    try:
        with transaction.atomic():
            write(works)
    except Exception as error:
        if is_outage(error):
            raise
        if len(works) > 1:
            return {refused for work in works for refused in _write_each(write, [work])}
        logger.exception("Result %s could not be stored", works[0].id)
        return set(works)
    return set()


def _save_transcripts(
    execution: Execution, held: dict[UUID, UUID | None], works: list[LeasedResult]
) -> None:
    rows, files, now = {}, {}, timezone.now()
    for work, pk in zip(works, ascending_ids(len(works)), strict=True):
        if work.run:
            times = {"created_at": work.started_at, "finished_at": work.finished_at or now}
            rows[work.id] = {"id": pk, **times, **Transcript.columns(work.run)}
            files[pk] = files_of(work.run.messages)
    insert_rows(
        Transcript,
        list(rows.values()),
        project_id=execution.project_id,
        created_by_id=execution.created_by_id,
        agent_id=execution.agent_id,
        revision_id=execution.revision_id,
        trigger=Transcript.Trigger.EVAL.value,
    )
    attach_to_transcripts(execution.project_id, files)
    held.update({result_id: row["id"] for result_id, row in rows.items()})


def _save_endings(held: dict[UUID, UUID | None], works: list[LeasedResult]) -> None:
    endings = [_ending(work, held[work.id]) for work in works]
    update_rows(JobResult, endings, lease_id=None, unsafe_sent=False)


def _start(work: LeasedResult) -> Row:
    return {"started_at": work.started_at, "tries": min(work.tries + 1, MAX_TRIES)}


def _ending(work: LeasedResult, transcript_id: UUID | None) -> Row:
    score = work.score
    assert score is not None
    return {
        "id": work.id,
        **_start(work),
        "state": (State.FAILED if score.failure else State.COMPLETED).value,
        "finished_at": work.finished_at,
        "transcript_id": transcript_id,
        "outcome": score.outcome,
        "score": score.score,
        "functions": [function.dump() for function in score.functions],
        "marks": {function.key: function.mark for function in score.functions},
        "warnings": score.warnings,
        "error": score.failure and score.failure.dump(),
    }

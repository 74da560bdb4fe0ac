"""Runs an execution. Several jobs may share it, each with a lease on some of its results."""

import time
from functools import lru_cache
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from agents.models import RecordedAnswer
from evalplatform.lib.batches import BATCH_SIZE, batches
from evalplatform.lib.bulk import update_rows
from evalplatform.lib.frozen import give_way_if_frozen
from evalplatform.lib.prepared import Prepared
from evalplatform_sdk.runtime.messages import Run
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.scoring.cases import Case
from evals.engine import leases, states
from evals.engine.case_runner import CaseRunner
from evals.engine.early_stop import EarlyStopper
from evals.engine.items import LeasedResult, Report
from evals.engine.result_writer import save_report
from evals.engine.store import Store
from evals.models import Execution, JobResult, Lease
from evals.models.results import JobResultQuerySet

Status = Execution.Status

# A busy job saves far more often than its lease needs renewing.
RENEW_SECONDS = 0.2

# Every exchange reads the ids of all that is held, and the ORM would parse each of them anew.
ID_AS_TEXT = Cast("pk", TextField())
_parse_id = lru_cache(maxsize=4096)(UUID)


class ResultStore(Store[Execution, LeasedResult]):
    def __init__(self, execution: Execution) -> None:
        super().__init__(execution)
        self._plan = execution.plan
        self.concurrency = self._plan.options.concurrency
        self.directory = self._plan.directory
        rule = self._plan.stop_rule
        self._stopper = EarlyStopper(execution, rule) if rule else None
        self._stored_slots, self._renew_at = 0, 0.0
        self._locked = Prepared(states.locking(execution.pk))
        self._slots = Prepared(self._leases().values_list("pk", "slots"))
        held = JobResult.objects.filter(lease_id=self._lease_id).open()
        self._held = Prepared(held.values_list(ID_AS_TEXT, "transcript"))
        columns = ("repeat", "tries", "case__key", "version__content", "transcript__content")
        waiting = _unclaimed(execution.pk).in_order()
        self._waiting = Prepared(waiting.values_list(ID_AS_TEXT, *columns))

    def runner(self, runtime: Runtime) -> CaseRunner:
        return CaseRunner(self._plan, runtime)

    def _lock(self) -> Execution | None:
        give_way_if_frozen()
        return self._locked.record()

    def _leases(self) -> QuerySet[Lease]:
        return Lease.objects.filter(execution=self.record.pk)

    def _take_lease(self, execution: Execution, take_over: bool) -> bool:
        if take_over:
            leases.release_lapsed(execution)
        Lease.objects.get_or_create(
            pk=self._lease_id, defaults={"execution": execution, "expires_at": leases.expiry()}
        )
        if execution.status == Status.PENDING:
            execution.status = Status.RUNNING
            execution.started_at = execution.last_activity_at = timezone.now()
            execution.save(update_fields=["status", "started_at", "last_activity_at", "updated_at"])
        return True

    def _renew_lease(self, execution: Execution, slots: int) -> None:
        if slots == self._stored_slots and time.monotonic() < self._renew_at:
            return
        self._renew_at = time.monotonic() + RENEW_SECONDS
        Lease.objects.filter(pk=self._lease_id).update(slots=slots, expires_at=leases.expiry())

    def _end_lease(self, execution: Execution) -> None:
        leases.release(execution, self._lease_id)

    def _free_slots(self, execution: Execution) -> int | None:
        slots = dict(self._slots.rows())
        if self._lease_id not in slots:
            return None
        self._stored_slots = slots.pop(self._lease_id)
        return self.concurrency - sum(slots.values())

    def _claim(self, execution: Execution, count: int, held: set[UUID]) -> list[LeasedResult]:
        rows = self._waiting.rows(min(count, BATCH_SIZE))
        works = [
            LeasedResult(
                id=_parse_id(pk),
                repeat=repeat,
                tries=tries,
                case=Case.model_validate(content | {"key": key}),
                run=saved and Run.model_validate(saved),
                prepaid=saved is not None,
            )
            for pk, repeat, tries, key, content, saved in rows
        ]
        update_rows(JobResult, [{"id": work.id} for work in works], lease_id=self._lease_id)
        unanswered = [work for work in works if work.run is None]
        if self._plan.answers == "reference":
            for work in unanswered:
                work.run, work.prepaid = work.case.reference, True
        elif self._plan.answers == "agent" and self._plan.agent.is_recorded:
            _attach_recorded(execution, unanswered)
        return works

    def _has_unclaimed(self, execution: Execution) -> bool:
        return _unclaimed(execution.pk).exists()

    def _save(
        self, execution: Execution, report: Report[LeasedResult], keep: set[UUID]
    ) -> set[UUID]:
        held = {_parse_id(pk): transcript_id for pk, transcript_id in self._held.rows()}
        save_report(execution, report, held)
        if self._stopper and report.ended:
            self._stopper.stop_if_settled(execution)
        for ids in batches(held.keys() - keep - {work.id for work in report.ended}):
            leases.hand_back(execution, self._lease_id, ids)
        return held.keys() & keep

    def _complete_if_done(self, execution: Execution) -> bool:
        return states.complete_if_done(execution)

    def _pause_over_budget(self, execution: Execution, message: str) -> None:
        states.pause(execution, message, over_budget=True)

    def _fail_if_halted(self, execution: Execution, halt: str) -> None:
        if execution.status == Status.FAILED or (halt and not execution.finished_at):
            states.end(execution, Status.FAILED, halt or execution.message)


def _unclaimed(execution_id: UUID) -> JobResultQuerySet:
    return JobResult.objects.filter(
        execution=execution_id, outcome="", state=JobResult.State.WAITING, lease_id=None
    )


def _attach_recorded(execution: Execution, works: list[LeasedResult]) -> None:
    answers = RecordedAnswer.objects.filter(
        revision=execution.revision_id, key__in={work.case.key for work in works}
    )
    found = {(key, n): run for key, n, run in answers.values_list("key", "repeat", "content")}
    for work in works:
        if content := found.get((work.case.key, work.repeat)):
            work.run, work.prepaid = Run.model_validate(content), True

"""One job's side of the database: each exchange saves, renews and claims in one transaction."""

from dataclasses import replace
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from evalplatform.accounts.models import Project
from evalplatform.lib.batches import batches
from evals.engine import leases, states
from evals.engine.claiming import claim, unclaimed
from evals.engine.saving import save_report
from evals.engine.spending import allowance_of
from evals.engine.work import Grant, Report, Request
from evals.models import Execution, JobResult, Lease
from evals.plan import Plan

Status = Execution.Status


class Ledger:
    """Any method may be called again after a lost connection, whether or not it had committed."""

    def __init__(self, execution_id: UUID, plan: Plan) -> None:
        self._execution_id = execution_id
        self._plan = plan
        self._lease_id = uuid4()

    def acquire(self) -> bool:
        others = Lease.objects.filter(execution=self._execution_id)
        return self._acquire(take_over=leases.lapsed(others).exists())

    @transaction.atomic
    def _acquire(self, *, take_over: bool) -> bool:
        execution = states.lock(self._execution_id)
        if execution is None or execution.status not in Execution.RUNNABLE:
            return False
        if execution.project.queue_paused:
            return False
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

    @transaction.atomic
    def exchange(self, report: Report, request: Request) -> Grant:
        execution = states.lock(self._execution_id)
        slots = dict(Lease.objects.filter(execution=execution).values_list("pk", "slots"))
        if execution is None or slots.pop(self._lease_id, None) is None:
            return Grant()
        held = self._save(execution, report, request.keep)
        if states.complete_if_done(execution):
            return Grant()

        project = Project.objects.get(pk=execution.project_id)
        allowance = allowance_of(execution, project)
        if allowance.spent and execution.status == Status.RUNNING:
            states.pause(execution, allowance.spent, over_budget=True)
        grant = Grant(
            held=True,
            go=execution.status == Status.RUNNING and not project.queue_paused,
            revoked=request.keep - held,
        )
        free = self._plan.options.concurrency - sum(slots.values())
        if grant.go:
            # A job cannot see what others spend. Under a cap it holds nothing ahead, so that a
            # case starts only once the one whose place it takes has been counted.
            allowed = replace(request, ahead=0) if allowance.capped else request
            self._fill(execution, allowed, grant, free, len(held))
        # Cases that are still running count against the execution until they end.
        in_use = max(grant.slots, request.running)
        Lease.objects.filter(pk=self._lease_id).update(slots=in_use, expires_at=leases.expiry())
        grant.needs_help = grant.go and in_use < free and unclaimed(execution.pk).exists()
        return grant

    def _fill(
        self, execution: Execution, request: Request, grant: Grant, free: int, holding: int
    ) -> None:
        slots = max(0, min(request.slots, free))
        # Never over twice the slots: that bounds what a crash makes us pay for again.
        wanted = slots + min(request.ahead, slots) - holding
        if wanted > 0:
            grant.claimed = claim(execution, self._plan, self._lease_id, wanted)
        grant.slots = min(slots, holding + len(grant.claimed))

    def _save(self, execution: Execution, report: Report, keep: set[UUID]) -> set[UUID]:
        """Save the report, and hand back what the job does not know it holds."""
        rows = JobResult.objects.filter(lease_id=self._lease_id).open()
        held: dict[UUID, UUID | None] = dict(rows.values_list("pk", "transcript"))
        save_report(execution, report, held)
        for ids in batches(held.keys() - keep - {work.id for work in report.ended}):
            leases.hand_back(execution, self._lease_id, ids)
        return held.keys() & keep

    @transaction.atomic
    def release(self, report: Report, halt: str = "") -> bool:
        """Save the last report and end the lease. True if work is left that a job could do."""
        execution = states.lock(self._execution_id)
        if execution is None or not Lease.objects.filter(pk=self._lease_id).exists():
            return False
        self._save(execution, report, set())
        leases.release(execution, self._lease_id)
        if states.complete_if_done(execution):
            return False
        if execution.status == Status.FAILED or (halt and not execution.finished_at):
            states.end(execution, Status.FAILED, halt or execution.message)
        return execution.status == Status.RUNNING and unclaimed(execution.pk).exists()

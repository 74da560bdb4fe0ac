"""A project's results, seen as one queue of jobs. A job is a result, not a job of RQ's."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Case, Count, F, QuerySet, TextField, Value, When
from django.db.models.functions import Now

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import require_editable, require_evals
from evalplatform.accounts.services.audit import audit
from evalplatform_sdk.lib.errors import Conflict, Refused
from evals.engine import states
from evals.engine.enqueue import try_enqueue
from evals.executions.services.launch import launch
from evals.models import Execution, JobResult, Lease

State, Status = JobResult.State, Execution.Status

# A result's state, with the two that depend on what surrounds it.
JOB_STATE = Case(
    When(
        state=State.WAITING,
        execution__status__in=(Status.PAUSED, Status.FAILED),
        then=Value("paused"),
    ),
    When(
        state=State.ACTIVE,
        lease_id__in=Lease.objects.filter(expires_at__lt=Now()).values("pk"),
        then=Value("stuck"),
    ),
    default=F("state"),
    output_field=TextField(),
)


@dataclass(frozen=True)
class QueueStatus:
    is_paused: bool
    counts: Counter[str]
    # How many cases the executions under way may run at once. None when there is none.
    concurrency: int | None

    @property
    def running(self) -> int:
        return self.counts["active"] + self.counts["stuck"]

    @property
    def is_maxed(self) -> bool:
        return self.concurrency is not None and self.running >= self.concurrency


def listed_jobs(*, actor: User, project: Project) -> QuerySet[JobResult]:
    """Newest first. `job_state` can be filtered on."""
    require_evals(actor, project)
    jobs = JobResult.objects.visible_to(actor).filter(execution__project=project, listed=True)
    return jobs.annotate(job_state=JOB_STATE).order_by("-execution__created_at", "-position")


def queue_status(*, actor: User, project: Project) -> QueueStatus:
    """Of the executions that the actor may see."""
    jobs = listed_jobs(actor=actor, project=project).order_by()
    counts = Counter(dict(jobs.values_list(F("job_state")).annotate(Count("pk"))))
    under_way = Execution.objects.visible_to(actor).filter(project=project).runnable()
    slots = sum(execution.plan.options.concurrency for execution in under_way.only("frozen_plan"))
    return QueueStatus(project.queue_paused, counts, slots or None)


def set_queue_paused(*, actor: User, project: Project, paused: bool) -> None:
    """While it is paused no case starts. Those that are running finish."""
    require_evals(actor, project, RoleName.ADMIN)
    with transaction.atomic():
        project.queue_paused = paused
        project.save(update_fields=["queue_paused", "updated_at"])
        audit(actor, project.pk, "queue.paused" if paused else "queue.resumed", project)
    if not paused:
        waiting = Execution.objects.runnable().filter(project=project, needs_environment=False)
        for execution_id in waiting.values_list("pk", flat=True):
            try_enqueue(execution_id)


def drain_queue(*, actor: User, project: Project) -> None:
    """Cancel the waiting jobs of every execution that the actor may run."""
    require_evals(actor, project, RoleName.EDITOR)
    executions = Execution.objects.editable_by(actor).filter(project=project).runnable()
    for execution_id in list(executions.values_list("pk", flat=True)):
        with transaction.atomic():
            if execution := states.lock(execution_id):
                _cancel_waiting(actor, execution, JobResult.objects.editable_by(actor))


@transaction.atomic
def delete_job(*, actor: User, job: JobResult) -> None:
    """Take it off the list. Its result stays, cancelled if it had not started."""
    require_editable(actor, job)
    execution = states.lock(job.execution_id)
    job.refresh_from_db()
    _refuse_active(job)
    own = JobResult.objects.filter(pk=job.pk)
    own.update(listed=False)
    if execution:
        _cancel_waiting(actor, execution, own)


def retry_job(*, actor: User, job: JobResult, delete_original: bool = False) -> Execution:
    """Run the job's case again, in a new execution of its eval run."""
    require_editable(actor, job)
    if (eval_run := job.execution.eval_run) is None:
        raise Refused("This job belongs to no eval run. Resume its execution instead.")
    if delete_original:
        _refuse_active(job)
    execution = launch(actor=actor, eval_run=eval_run, case_ids=[job.case_id])
    if delete_original:
        delete_job(actor=actor, job=job)
    return execution


def _refuse_active(job: JobResult) -> None:
    if job.state == State.ACTIVE:
        raise Conflict("This job is running, so it cannot be deleted. Wait until it ends.")


def _cancel_waiting(actor: User, execution: Execution, results: QuerySet[JobResult]) -> None:
    """The caller holds the execution's lock, so no worker claims one meanwhile."""
    waiting = results.filter(execution=execution, state=State.WAITING)
    if not (count := waiting.update(state=State.CANCELLED, updated_at=Now())):
        return
    execution.cancelled_count += count
    if execution.remaining_count:
        execution.save(update_fields=["cancelled_count", "updated_at"])
    else:
        states.end(execution, Status.CANCELLED, f"Taken off the queue by {actor}.")
    audit(actor, execution.project_id, "queue.jobs_cancelled", execution, jobs=count)

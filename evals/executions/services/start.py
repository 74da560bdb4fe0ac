"""Starts an execution: once for a key, and not at all if no worker can be told."""

from collections.abc import Callable
from typing import Any

from django.db import IntegrityError, transaction

from evalplatform.accounts.models import AuditEvent, Project, User
from evalplatform_sdk.lib.errors import Conflict, Invalid, QueueUnavailable
from evalplatform_sdk.lib.values import digest
from evals.engine.enqueue import enqueue
from evals.executions.services.create import LaunchParams, create_execution
from evals.models import Execution
from evals.models.deletion import erase_execution

MAX_KEY_LENGTH = 255


def start(
    actor: User,
    project: Project,
    make_params: Callable[[], LaunchParams],
    *,
    key: str = "",
    request: Callable[[], Any] = list,
    check: Callable[[Execution], None] | None = None,
) -> Execution:
    """Create an execution and wake a worker. `request` gives what a repeated `key` must ask again.

    `check` sees the frozen execution first, and undoes it by raising.
    Inside a caller's transaction the worker may find nothing yet. The sweeper then wakes another.
    """
    if len(key) > MAX_KEY_LENGTH:
        raise Invalid(f"The key is over {MAX_KEY_LENGTH} characters.", field="idempotency_key")
    asked = digest(request()) if key else ""
    if earlier := _earlier(actor, project, key, asked):
        return earlier
    try:
        with transaction.atomic():
            params = make_params()
            params.fields |= {"idempotency_key": key, "request_digest": asked}
            execution = create_execution(actor, params)
            if check:
                check(execution)
    except IntegrityError:
        if earlier := _earlier(actor, project, key, asked):
            return earlier
        raise
    if not (params.local or params.uploaded):
        _enqueue_or_undo(execution)
    return execution


def _earlier(actor: User, project: Project, key: str, asked: str) -> Execution | None:
    if not key:
        return None
    own = Execution.objects.visible_to(actor).filter(project=project, created_by=actor)
    earlier = own.filter(idempotency_key=key).first()
    if earlier and earlier.request_digest != asked:
        raise Conflict("This idempotency key was already used for a different launch.")
    return earlier


def _enqueue_or_undo(execution: Execution) -> None:
    try:
        enqueue(execution.pk)
    except QueueUnavailable:
        with transaction.atomic():
            AuditEvent.objects.filter(
                project=execution.project_id, target_id=str(execution.pk)
            ).delete()
            erase_execution(execution)
        raise

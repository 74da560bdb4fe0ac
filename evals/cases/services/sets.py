"""Creates, changes, shares and deletes eval sets."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from agents.models import Agent
from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import (
    lock_to_change,
    require_editable,
    require_evals,
    require_visible,
)
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.models import assign, validate
from evalplatform_sdk.lib.errors import Conflict
from evals.cases.services.batches import restrict_cases
from evals.cases.services.required import audit_required
from evals.models import EvalRun, EvalSet, TestCase


def create_set(
    *,
    actor: User,
    project: Project,
    name: str,
    description: str | None = None,
    agent: Agent | None = None,
) -> EvalSet:
    """A set that is given an agent is as restricted as that agent's runs."""
    require_evals(actor, project, RoleName.EDITOR)
    if agent:
        require_visible(actor, agent, project)
    eval_set = EvalSet(
        project=project, created_by=actor, name=name, description=description, agent=agent
    )
    validate(eval_set)
    eval_set.save()
    return eval_set


@transaction.atomic
def ensure_set(*, actor: User, project: Project, name: str) -> EvalSet:
    """The oldest set of this name that the actor may change, or a new one."""
    project.lock()
    existing = set_named(actor=actor, project=project, name=name)
    return existing or create_set(actor=actor, project=project, name=name)


def set_named(*, actor: User, project: Project, name: str) -> EvalSet | None:
    named = EvalSet.objects.editable_by(actor).filter(project=project, name=name)
    private = EvalRun.objects.private_to_others(actor).filter(project=project).values("pk")
    return named.exclude(source_eval_run_id__in=private).order_by("created_at").first()


@transaction.atomic
def update_set(*, actor: User, eval_set: EvalSet, **changes: Any) -> EvalSet:
    lock_to_change(actor, eval_set)
    assign(eval_set, changes, ("name", "description"))
    validate(eval_set)
    eval_set.save(update_fields=[*changes, "updated_at"])
    return eval_set


def restrict_set(eval_set: EvalSet, eval_run: EvalRun) -> None:
    """Show the set and its cases only to those who may see the eval run, from now on."""
    eval_set.source_eval_run_id = eval_run.pk
    eval_set.save(update_fields=["source_eval_run_id"])
    restrict_cases(eval_set)
    # Their results were open while the cases were, and must now be checked one by one.
    eval_set.executions.update(has_restricted_cases=True)


@transaction.atomic
def share_set(*, actor: User, eval_set: EvalSet) -> int:
    """Open the set, and those of its cases that the actor may see, to the project."""
    require_editable(actor, eval_set)
    eval_set.shared, eval_set.source_eval_run_id = True, None
    eval_set.save(update_fields=["shared", "source_eval_run_id", "updated_at"])
    cases = TestCase.objects.editable_by(actor).filter(eval_set=eval_set)
    opened = cases.exclude(source_agent=None, source_eval_run_id=None).update(
        source_agent=None, source_owner=None, source_eval_run_id=None
    )
    audit(actor, eval_set.project_id, "set.shared", eval_set, cases=opened)
    return opened


@transaction.atomic
def delete_set(*, actor: User, eval_set: EvalSet, refuse_in_use: bool = False) -> None:
    """Its cases stay, in no set. Its eval runs and executions stay as they are."""
    require_editable(actor, eval_set)
    if refuse_in_use and eval_set.executions.unfinished().exists():
        raise Conflict("An execution that has not ended uses this set. Wait, or cancel it.")
    now = timezone.now()
    with audit_required(actor, eval_set.project_id):
        eval_set.cases.update(eval_set=None, updated_at=now)
    eval_set.deleted_at = now
    eval_set.save(update_fields=["deleted_at", "updated_at"])
    audit(actor, eval_set.project_id, "set.deleted", eval_set)

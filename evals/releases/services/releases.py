"""Keeps each activation with its evidence, and shows that to those who may see it."""

from collections.abc import Callable, Iterable
from uuid import UUID

from agents.models import Agent, Revision
from evalplatform.accounts.models import RoleName, User
from evals.models import Check, EvalRun, Execution, Release
from evals.releases.services.evidence import Evidence, gather
from evals.releases.services.promotion import evidence_for, rule_of, visible_eval_runs


def record_release(
    actor: User, revision: Revision, previous: Revision | None, override_reason: str
) -> None:
    if rule := rule_of(revision.agent):
        evidence = evidence_for(rule, revision, previous)
    else:
        tried = Execution.objects.full_runs().filter(revision=revision).values("eval_run")
        eval_runs = EvalRun.objects.filter(pk__in=tried).order_by("created_at")
        gathered = (gather(eval_run, revision, previous) for eval_run in eval_runs)
        evidence = [e.model_copy(update={"obstacle": ""}) for e in gathered if e.execution_id]
    Release.objects.create(
        project=revision.project,
        created_by=actor,
        agent=revision.agent,
        revision=revision,
        previous=previous,
        guarded=rule is not None,
        override_reason=override_reason,
        evidence=[each.dump() for each in evidence],
    )


def evidence_reader(actor: User, agent: Agent) -> Callable[[Release], list[Evidence]]:
    """Gives a release's evidence as this actor may see it, with no query for each release."""
    seen = visible_eval_runs(actor, agent)
    # Who might once have seen a deleted eval run is no longer known.
    is_admin = actor.project_roles.has(RoleName.ADMIN, agent.project_id)

    def read(release: Release) -> list[Evidence]:
        shown = []
        for evidence in map(Evidence.model_validate, release.evidence):
            if is_admin or evidence.eval_run_id in seen:
                shown.append(evidence)
            elif release.guarded:
                shown.append(evidence.hidden())
        return shown

    return read


def deleted_records(evidence: Iterable[Evidence]) -> set[UUID]:
    """The executions and checks that the evidence has outlived, so that no page links to them."""
    named = {pk for e in evidence for pk in (e.execution_id, e.baseline_id, e.check_id) if pk}
    kept = (model.objects.filter(pk__in=named) for model in (Execution, Check))
    return named.difference(*(each.values_list("pk", flat=True) for each in kept))

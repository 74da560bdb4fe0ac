"""The promotion rule: what it asks, and whether a revision meets it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from agents.models import Agent, Revision
from evalplatform.accounts.models import RoleName, User
from evalplatform.accounts.services.access import require_editable, require_evals, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.models import assign
from evalplatform_sdk.lib.errors import Conflict, Invalid, Refused
from evalplatform_sdk.stats.paired import check_margin
from evals.executions.services.launch import launch
from evals.executions.services.reruns import rescore
from evals.models import EvalRun, Execution, PromotionRule
from evals.releases.services.evidence import Assessor, Evidence

TERMS = ("require_ship", "require_no_worse", "margin_points")


class Assessment(NamedTuple):
    revision: Revision
    rule: PromotionRule | None
    evidence: list[Evidence]

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(each.obstacle for each in self.evidence if each.obstacle))

    @property
    def allowed(self) -> bool:
        return not self.obstacles

    @property
    def decision(self) -> str:
        """The gravest that its checks gave, where the rule asks for `ship`."""
        given = {each.decision for each in self.evidence}
        return next((each for each in ("hold", "undecided", "", "ship") if each in given), "")

    @property
    def is_active(self) -> bool:
        return self.revision.pk == self.revision.agent.active_revision_id

    @property
    def lacks_executions(self) -> bool:
        return any(each.missing_revision_ids for each in self.evidence)


@transaction.atomic
def set_rule(
    *, actor: User, agent: Agent, eval_runs: Sequence[EvalRun] | None = None, **terms: Any
) -> PromotionRule:
    """What is left out stays as it was."""
    _require_admin(actor, agent)
    if Agent.objects.select_for_update(no_key=True).get(pk=agent.pk).active_revision_id is None:
        raise Refused("Give the agent a revision first: its first one is activated unchecked.")
    rule = rule_of(agent) or PromotionRule(project=agent.project, created_by=actor, agent=agent)
    assign(rule, terms, TERMS)
    check_margin(rule.margin_points)
    rule.save()
    if eval_runs is not None:
        if others := [each for each in eval_runs if each.agent_id != agent.pk]:
            raise Invalid(f"eval_run_ids: {others[0]} tests another agent.", field="eval_run_ids")
        rule.eval_runs.set(eval_runs)
    if not (names := [str(eval_run) for eval_run in rule.eval_runs.all()]):
        raise Invalid("eval_run_ids: Name at least one eval run.", field="eval_run_ids")
    terms = {name: getattr(rule, name) for name in TERMS}
    audit(actor, agent.project_id, "promotion_rule.set", agent, eval_runs=names, **terms)
    return rule


@transaction.atomic
def remove_rule(*, actor: User, agent: Agent) -> None:
    _require_admin(actor, agent)
    if PromotionRule.objects.filter(agent=agent).delete()[0]:
        audit(actor, agent.project_id, "promotion_rule.removed", agent)


def _require_admin(actor: User, agent: Agent) -> None:
    require_visible(actor, agent)
    require_evals(actor, agent.project, RoleName.ADMIN)


def rule_of(agent: Agent) -> PromotionRule | None:
    return PromotionRule.objects.filter(agent=agent).first()


def required_by(rule: PromotionRule, actor: User) -> list[EvalRun]:
    """Those of its eval runs that the actor may see."""
    required = EvalRun.objects.visible_to(actor).filter(promotion_rules=rule)
    return list(required.order_by("created_at"))


def evidence_for(
    rule: PromotionRule, revision: Revision, active: Revision | None
) -> list[Evidence]:
    eval_runs = rule.eval_runs.order_by("created_at")
    return [_assessor(rule, each, revision, active).evidence for each in eval_runs]


def _assessor(
    rule: PromotionRule, eval_run: EvalRun, revision: Revision, active: Revision | None
) -> Assessor:
    weigh = partial(
        Assessor,
        eval_run,
        active=active,
        margin=rule.margin_points,
        require_no_worse=rule.require_no_worse,
        require_ship=rule.require_ship,
    )
    own = weigh(revision)
    # Else saving it again would be a way to run it until it passed.
    if not own.failed and (copy := next((c for c in own.copies() if weigh(c).failed), None)):
        own.hold_for(copy)
    return own


def obstacles(actor: User, revision: Revision) -> list[str]:
    return assess(actor=actor, revision=revision).obstacles


def assess(*, actor: User, revision: Revision) -> Assessment:
    """Whether the revision may be activated now. The answer is everyone's; the reasons are not."""
    require_visible(actor, revision)
    agent = revision.agent
    rule = rule_of(agent)
    if rule is None or revision.pk == agent.active_revision_id:
        return Assessment(revision, rule, [])
    seen = visible_eval_runs(actor, agent)
    evidence = evidence_for(rule, revision, agent.active_revision)
    return Assessment(
        revision, rule, [e if e.eval_run_id in seen else e.hidden() for e in evidence]
    )


def visible_eval_runs(actor: User, agent: Agent) -> set[UUID]:
    eval_runs = EvalRun.objects.visible_to(actor).filter(project=agent.project_id)
    return set(eval_runs.values_list("pk", flat=True))


def run_missing(
    *, actor: User, revision: Revision, allow_side_effects: bool = False
) -> list[Execution]:
    """Launch what the rule still lacks, on this revision and on the active one.

    A check is given as the execution of its first runs.
    """
    # Imported here, since every new revision loads this module.
    from evals.comparisons.services.checks import start_check

    require_editable(actor, revision)
    require_evals(actor, revision.project)
    launched: list[Execution] = []
    rule, agent = rule_of(revision.agent), revision.agent
    eval_runs = EvalRun.objects.editable_by(actor).filter(promotion_rules__agent=agent)
    for eval_run in eval_runs if revision != agent.active_revision else ():
        assert rule
        needs = _assessor(rule, eval_run, revision, agent.active_revision)
        busy = set(eval_run.executions.unfinished().values_list("revision", flat=True))
        if needs.to_check and revision.pk not in busy:
            check = start_check(
                actor=actor,
                eval_run=eval_run,
                revision=revision,
                allow_side_effects=allow_side_effects,
            )
            launched.append(check.candidate)
        for execution in dict.fromkeys(needs.to_rescore):
            if execution.revision_id not in busy:
                launched.append(rescore(actor=actor, execution=execution))
        for each in () if needs.to_check else dict.fromkeys(needs.to_run):
            if each.pk not in busy:
                launched.append(launch(actor=actor, eval_run=eval_run, revision=each))
    if not launched:
        raise Conflict(
            "What the rule asks for has run, is under way, is not yours to launch, or needs old "
            "code that is no longer at its address."
        )
    return launched

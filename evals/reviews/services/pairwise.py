"""Asks a judge which of two executions answered each case better."""

from collections import Counter
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, QuerySet
from django.utils.text import normalize_newlines

from agents.models import LanguageModel, Transcript
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_editable, require_visible
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.scoring.judging.pairwise import check_criteria
from evalplatform_sdk.stats.judge_reports import PairwiseReport
from evalplatform_sdk.stats.preferences import Positions, Wins
from evals.comparisons.services.comparisons import require_comparable
from evals.models import Execution, JobResult, JudgedPair, PairwiseJudgement
from evals.reviews.services.judge_tasks import start

WINNERS = {
    "baseline": "Baseline won",
    "candidate": "Candidate won",
    "tie": "Tie",
    "error": "Error",
}


class Answer(NamedTuple):
    fingerprint: str
    result_id: UUID


def judge_pairwise(
    *,
    actor: User,
    baseline: Execution,
    candidate: Execution,
    judge: LanguageModel | None = None,
    criteria: str = "",
    local: bool = False,
) -> PairwiseJudgement:
    """One pair a case: repeats of a case are not independent, and would each cost two calls."""
    require_comparable(actor, baseline, candidate)
    require_editable(actor, candidate)
    if baseline == candidate:
        raise Refused("Both sides are the same execution.")
    criteria = normalize_newlines(criteria).strip()
    check_criteria(criteria)
    before, after = _first_answers(actor, baseline), _first_answers(actor, candidate)
    pairs = [
        {"baseline_id": old.result_id, "candidate_id": new.result_id}
        for key, new in after.items()
        if new and (old := before.get(key)) and old.fingerprint == new.fingerprint
    ]
    if not pairs:
        raise Refused("The two executions share no unchanged case that both of them answered.")
    return start(
        PairwiseJudgement,
        actor=actor,
        execution=candidate,
        judge=judge,
        local=local,
        terms={
            "baseline": baseline,
            "candidate": candidate,
            "criteria": criteria,
            "unpaired_count": len(before.keys() | after.keys()) - len(pairs),
        },
        items=pairs,
    )


def pairwise_report(*, actor: User, judgement: PairwiseJudgement) -> PairwiseReport:
    """Of the pairs that have been judged so far."""
    require_visible(actor, judgement)
    winners, effects = Counter[str](), Counter[str]()
    for winner, effect, n in judgement.items.values_list("outcome", "order_effect").annotate(
        n=Count("pk")
    ):
        winners[winner] += n
        effects[effect] += n
    wins = Wins(*(winners[name] for name in Wins._fields))
    positions = Positions(*(effects[name] for name in Positions._fields))
    return PairwiseReport(
        judged=sum(wins),
        candidate_wins=wins.candidate,
        baseline_wins=wins.baseline,
        ties=wins.tie,
        errors=winners["error"],
        unpaired=judgement.unpaired_count,
        win_rate=wins.rate,
        win_rate_interval=wins.interval,
        p_value=wins.p_value,
        preferred=wins.preferred,
        consistent=positions.consistent,
        chose_first=positions.first,
        chose_second=positions.second,
        wavering=positions.wavering,
        consistency=positions.consistency,
        position_p_value=positions.p_value,
        favoured_position=positions.favoured,
    )


def judged_pairs(*, actor: User, judgement: PairwiseJudgement) -> QuerySet[JudgedPair]:
    pairs = JudgedPair.objects.visible_to(actor).filter(task=judgement)
    return pairs.select_related("candidate__case").order_by("position")


def judgements_of(
    *, actor: User, baseline: Execution, candidate: Execution
) -> QuerySet[PairwiseJudgement]:
    judgements = PairwiseJudgement.objects.visible_to(actor).select_related("judge")
    return judgements.filter(baseline=baseline, candidate=candidate).order_by("-created_at")


def _first_answers(actor: User, execution: Execution) -> dict[str, Answer | None]:
    """By case key. An answer counts even if a function then failed to score it."""
    rows = JobResult.objects.of(execution, actor).in_order()
    answers: dict[str, Answer | None] = {}
    for key, fingerprint, pk, status in rows.values_list(
        "case__key", "version__fingerprint", "pk", "transcript__status"
    ):
        if not answers.get(key):
            answered = status == Transcript.Status.COMPLETED
            answers[key] = Answer(fingerprint, pk) if answered else None
    return answers

"""Which executions can be read against each other: those that were scored the same way."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, F, QuerySet, Subquery, When

from evalplatform.accounts.models import User, rows_for
from evalplatform.lib.prepared import rows_of
from evalplatform_sdk.runtime.specs import Endpoint
from evalplatform_sdk.scoring.options import RunOptions
from evals.executions.services.listing import peers, work_of
from evals.models import Execution
from evals.plan import Plan

# How many of a revision's latest executions a check searches for runs.
LOOKBACK = 20
SCORING_PARTS = ("options", "judge", "user_model", "has_case_functions")
# A re-score is as old as its answers, so making one puts no old answers ahead of newer ones.
ANSWERED_AT = Case(
    When(kind=Execution.Kind.RESCORE, source__isnull=False, then=F("source__created_at")),
    default=F("created_at"),
)


class Scored(NamedTuple):
    pk: UUID
    answered_at: datetime
    # Equal for executions that turn an answer into an outcome alike. Repeats may differ.
    scoring: tuple[UUID | None, dict[str, str]]


def latest_answers_first(ids: Collection[UUID]) -> Iterator[Scored]:
    return _scored(rows_of(_scoring_with_ids, ids=tuple(ids)))


def latest_scored_like(
    actor: User | None, candidate: Execution, *, revision_id: UUID | None = None
) -> Execution | None:
    """Of its peers that were scored as it was, the one with the latest answers.

    They are those of the revision or, without one, those that answered before the candidate.
    """
    scoring = (candidate.judge_id, candidate.plan.scoring_digests)
    rows = rows_for(actor, _scoring_of_peers, revision_id=revision_id, **work_of(candidate))
    pk = next((each.pk for each in _scored(rows) if each.scoring == scoring), None)
    return next(iter(rows_of(_with_revision, pk=pk)), None) if pk else None


def _scoring_with_ids(ids: Sequence[UUID]) -> QuerySet[Any, Any]:
    return _scoring_of(Execution.objects.filter(pk__in=ids))


def _scoring_of_peers(
    actor: User | None, revision_id: UUID | None, **work: Any
) -> QuerySet[Any, Any]:
    # One that has only errors was not scored at all.
    scored = _scoring_of(peers(actor, **work).exclude(pass_count=0, fail_count=0))
    if revision_id:
        return scored.filter(revision=revision_id)
    own = Execution.objects.filter(pk=work["pk"]).values(answered=ANSWERED_AT)
    return scored.filter(answered_at__lt=Subquery(own))


def _scoring_of(executions: QuerySet[Execution]) -> QuerySet[Any, Any]:
    """Reads only the scoring part of each plan, since the agent's part is bulky."""
    ordered = executions.annotate(answered_at=ANSWERED_AT).order_by("-answered_at", "-created_at")
    parts = (f"frozen_plan__{part}" for part in SCORING_PARTS)
    return ordered.values_list("pk", "answered_at", "judge", *parts)


def _with_revision(pk: UUID) -> QuerySet[Execution]:
    return Execution.objects.filter(pk=pk).select_related("revision").defer("revision__content")


def _scored(rows: Iterable[tuple[Any, ...]]) -> Iterator[Scored]:
    # Neighbours are mostly scored alike, and so share the work of making digests.
    for _, alike in groupby(rows, key=lambda row: repr(row[3:])):
        digests = None
        for pk, answered_at, judge_id, *parts in alike:
            digests = digests or _digests(*parts)
            # Two judges may share a name, which is all that the digests know of them.
            yield Scored(pk, answered_at, (judge_id, digests))


def _digests(options: Any, judge: Any, user_model: Any, has_case_functions: Any) -> dict[str, str]:
    plan = Plan.model_construct(  # type: ignore[call-arg]
        options=RunOptions.model_validate(options),
        judge=judge and Endpoint.model_validate(judge),
        user_model=user_model and Endpoint.model_validate(user_model),
        has_case_functions=bool(has_case_functions),
    )
    return plan.scoring_digests

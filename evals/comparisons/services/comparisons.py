"""Compare two executions, and choose what an execution is compared with."""

import json
from functools import lru_cache
from typing import Any

from django.db.models import BigIntegerField, F, TextField
from django.db.models.functions import Cast

from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_visible
from evalplatform_sdk.lib.errors import Conflict, Refused
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, check_margin
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Comparison, Origin
from evalplatform_sdk.stats.sides import Side, check_baseline, compare_sides
from evals.executions.services.baselines import latest_scored_like
from evals.executions.services.listing import peers, work_of
from evals.executions.services.reruns import rescore
from evals.models import Execution, JobResult

UNFINISHED = {
    "pending": "has not started. Wait until it finishes",
    "running": "is still running. Wait until it finishes",
    "paused": "is paused. Resume it",
    "failed": "stopped early. Mend the cause and resume it",
    "cancelled": "was cancelled. Launch it again",
}


def compare(
    *, actor: User, baseline: Execution, candidate: Execution, margin: float = DEFAULT_MARGIN
) -> Comparison:
    """`margin` is in points of pass rate."""
    check_margin(margin)
    return compare_sides(*read_sides(actor=actor, baseline=baseline, candidate=candidate), margin)


def compare_full_runs(baseline: Execution, candidate: Execution, margin: float) -> Comparison:
    """Over every case, for a rule whose answer must not depend on who asks."""
    return compare_sides(_side(None, baseline), _side(None, candidate), margin)


def read_sides(*, actor: User, baseline: Execution, candidate: Execution) -> tuple[Side, Side]:
    require_comparable(actor, baseline, candidate)
    return _side(actor, baseline), _side(actor, candidate)


def read_side(*, actor: User, execution: Execution) -> Side:
    """One side alone, for when the other is a file or has yet to run."""
    require_visible(actor, execution)
    _require_finished(execution)
    return _side(actor, execution)


def require_comparable(actor: User, baseline: Execution, candidate: Execution) -> None:
    for execution in (baseline, candidate):
        require_visible(actor, execution)
    if baseline.project_id != candidate.project_id:
        raise Refused("The two executions are in different projects.")
    for execution in (baseline, candidate):
        _require_finished(execution)


def require_usable(*, actor: User, baseline: Side, candidate: Execution) -> None:
    """Refuse a baseline that says nothing about the candidate's cases, run or not."""
    cases = JobResult.objects.of(candidate, actor).filter(repeat=0)
    fingerprints = dict(cases.values_list("case__key", "version__fingerprint"))
    check_baseline(baseline, candidate.name, fingerprints)


def score_alike(
    *, actor: User, baseline: Execution, candidate: Execution, local: bool = False
) -> Execution:
    """Score the baseline's saved answers as the candidate's were. It gives a new baseline."""
    require_comparable(actor, baseline, candidate)
    return rescore(
        actor=actor,
        execution=baseline,
        options=candidate.plan.options,
        judge=candidate.judge,
        local=local,
    )


def default_baseline(*, actor: User | None, candidate: Execution) -> Execution | None:
    """The active revision's latest whole execution of the same work, else the one before this.

    Either was scored as the candidate was, so that a difference is the agent's.
    """
    is_active = candidate.revision_id == candidate.agent.active_revision_id
    released = None if is_active else _released(actor, candidate)
    return released or latest_scored_like(actor, candidate)


def active_baseline(*, actor: User, candidate: Execution) -> Execution:
    """The active revision's latest whole execution of the same work, apart from this one.

    It was asked for by name, so if none was scored alike another serves, with a warning.
    """
    others = peers(actor, **work_of(candidate)).filter(revision=candidate.agent.active_revision_id)
    if baseline := _released(actor, candidate) or others.first():
        return baseline
    raise Refused(
        "The agent's active revision has no finished execution of these cases to compare with. "
        "Run it first, without a baseline."
    )


def _released(actor: User | None, candidate: Execution) -> Execution | None:
    active = candidate.agent.active_revision_id
    return latest_scored_like(actor, candidate, revision_id=active) if active else None


def _require_finished(execution: Execution) -> None:
    if state := UNFINISHED.get(execution.status):
        raise Conflict(f"Execution {execution.pk} is unfinished: it {state}, then compare.")


def _side(actor: User | None, execution: Execution) -> Side:
    # A set has few distinct lists of tags or marks, so each is parsed once, from its text.
    parse_tags, parse_marks = lru_cache(4096)(json.loads), lru_cache(4096)(_read_marks)
    shown = JobResult.objects.of(execution, actor) if actor else execution.results.all()
    rows = shown.values_list(
        "case__key",
        "version__fingerprint",
        "outcome",
        Cast("version__tags", TextField()),
        "must_pass",
        Cast("marks", TextField()),
        "transcript__cost",
        F("transcript__input_tokens") + Cast("transcript__output_tokens", BigIntegerField()),
        "transcript__duration_ms",
    )
    results = []
    for key, fingerprint, outcome, tags, must_pass, marks, cost, tokens, ms in rows:
        passed, scores = parse_marks(marks)
        case = key, fingerprint, outcome, parse_tags(tags), must_pass
        results.append(Result(*case, passed, cost, tokens, ms, scores))
    origin = Origin(
        execution=str(execution.pk),
        suite=execution.name,
        agent=execution.agent.name,
        revision=execution.revision.number,
        label=execution.revision.label,
        partial=execution.partial,
    )
    abridged = len(results) < execution.total_count
    return Side(origin, results, execution.plan.scoring_digests, abridged)


def _read_marks(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """By function: whether it passed, and its score."""
    marks = json.loads(text).items()
    return {key: mark[1] for key, mark in marks}, {key: mark[0] for key, mark in marks}

"""Checking again does not lift a hold, or anyone could ask until the answer was lucky."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, F, OuterRef

from evals.models import AcceptedBreak, Check


def accepted_breaks(eval_run_id: UUID, revision_id: UUID) -> set[str]:
    """The keys of the cases that were accepted in any check of the revision."""
    accepted = AcceptedBreak.objects.filter(
        parent__eval_run=eval_run_id, parent__revision=revision_id
    )
    return set(accepted.values_list("case_key", flat=True))


def breaks_left(hold: Check, asked: Collection[str], accepted: Collection[str]) -> int:
    """How many of its broken cases are not accepted, and are among the fingerprints `asked`."""
    unaccepted = set(hold.report["broken"]).difference(accepted)
    return sum(key in unaccepted and test in asked for key, test in _tested(hold))


def asks_the_same_set(hold: Check, asked: Collection[tuple[str, str]]) -> bool:
    """Whether a hold for the whole set speaks of these keys and fingerprints.

    Adding or removing some cases does not explain a drop, but editing one may.
    """
    tested = _tested(hold)
    keys, fingerprints = {key for key, _ in tested}, {test for _, test in tested}
    others = [key for key, test in asked if test not in fingerprints]
    return keys.isdisjoint(others) and 2 * (len(asked) - len(others)) >= min(len(asked), len(keys))


def standing_holds(check_ids: Collection[UUID]) -> dict[UUID, UUID]:
    """For each of these checks that an earlier hold overrules, the id of that hold."""
    holds = Check.objects.filter(decision=Check.Outcome.HOLD).order_by("-created_at")
    # Against its own earlier runs, a revision is checked because the code behind it has changed.
    holds = holds.exclude(baseline_revision=F("revision"))
    alike = ("eval_run", "revision", "baseline_revision")
    earlier = holds.filter(
        created_at__lt=OuterRef("created_at"), **{name: OuterRef(name) for name in alike}
    )
    ended = Check.objects.filter(pk__in=check_ids).exclude(decision__in=["", Check.Outcome.HOLD])
    found = {}
    for check in ended.filter(Exists(earlier)).select_related("candidate"):
        same = {name: getattr(check, f"{name}_id") for name in alike}
        own = holds.filter(created_at__lt=check.created_at, **same).select_related("candidate")
        if hold := next((hold for hold in own if _overrules(hold, check)), None):
            found[check.pk] = hold.pk
    return found


def _overrules(hold: Check, later: Check) -> bool:
    if not hold.candidate.plan.scores_like(later.candidate.plan):
        return False
    if not hold.report["broken"]:
        return asks_the_same_set(hold, _tested(later))
    asked = {fingerprint for _, fingerprint in _tested(later)}
    return breaks_left(hold, asked, accepted_breaks(hold.eval_run_id, hold.revision_id)) > 0


def _tested(check: Check) -> list[tuple[str, str]]:
    first = check.candidate.results.filter(repeat=0)
    return list(first.values_list("case__key", "version__fingerprint"))

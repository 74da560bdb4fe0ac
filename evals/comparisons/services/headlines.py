"""What a page opens with: a check's decision where one applies, else an execution's verdict."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber

from agents.models import Revision
from evalplatform.accounts.models import User, rows_for
from evalplatform.lib.prepared import rows_of
from evals.comparisons.services.holds import standing_holds
from evals.executions.services.listing import WORK, calm, latest_of_each, newest_first
from evals.executions.services.trends import Trend
from evals.models import Check, Execution
from evals.models.checks import CheckQuerySet

# On the scale of `calm`.
PASSED = 3
CALM: dict[str, int] = {"hold": 0, "undecided": 2, "": 2, "ship": PASSED}


class Headline(NamedTuple):
    execution: Execution
    check: Check | None = None
    trend: Trend | None = None

    @property
    def order(self) -> tuple[int, bool, bool]:
        """The worst news first. Of equals a decision, then an eval run's verdict."""
        level = CALM[self.check.decision] if self.check else calm(self.execution)
        return level, not self.check, not self.execution.eval_run_id

    @property
    def is_well(self) -> bool:
        return self.order[0] == PASSED

    @property
    def may_ship(self) -> bool:
        return self.check is not None and self.check.decision == Check.Outcome.SHIP


def speaks_for(check: Check, execution: Execution) -> bool:
    """Only a check clears a hold, and no check hides the trouble of an execution not its own."""
    if check.candidate_id == execution.pk:
        return True
    if (check.revision_id, check.eval_run_id) != (execution.revision_id, execution.eval_run_id):
        return False
    if check.baseline_revision_id == check.revision_id and execution.created_at < check.created_at:
        return False  # It is of the time before what was checked.
    return check.decision == Check.Outcome.HOLD or calm(execution) == PASSED


def check_of(actor: User, execution: Execution, baseline: Execution | None = None) -> Check | None:
    """The check that decides on this execution or, given a baseline, on their comparison."""
    # The ids come first: most executions have no check, and reading one takes a wide query.
    own = tuple(rows_of(_involving, execution=execution.pk))
    check = min(rows_for(actor, _readable, ids=own), key=attrgetter("pk"), default=None)
    if check is None and execution.status == Execution.Status.COMPLETED and not execution.partial:
        latest = rows_of(_last, revision=execution.revision_id, eval_run=execution.eval_run_id)
        check = next((c for c in _standing(actor, latest) if speaks_for(c, execution)), None)
    if check is None or baseline is None:
        return check
    sides = (check.baseline_revision_id, check.revision_id)
    return check if sides == (baseline.revision_id, execution.revision_id) else None


def of_trends(actor: User, trends: Mapping[UUID, list[Trend]]) -> dict[UUID, list[Headline]]:
    """By agent, one for each of its trends, the latest first."""
    eval_runs = {trend.latest.eval_run_id for own in trends.values() for trend in own}
    revisions = {trend.latest.revision_id for own in trends.values() for trend in own}
    latest = rows_of(_news, eval_runs=tuple(filter(None, eval_runs)), revisions=tuple(revisions))
    checks: dict[UUID | None, list[Check]] = defaultdict(list)
    for check in _standing(actor, latest):
        checks[check.eval_run_id].append(check)

    def headline(trend: Trend) -> Headline:
        own = checks[trend.latest.eval_run_id]
        if check := next((check for check in own if _is_news(check, trend.latest)), None):
            return Headline(check.candidate, check, trend)
        return Headline(trend.latest, None, trend)

    return {
        agent: sorted(map(headline, own), key=lambda each: each.execution.created_at, reverse=True)
        for agent, own in trends.items()
    }


def of_revisions(actor: User, revisions: Collection[Revision]) -> dict[UUID, list[Headline]]:
    """By revision, its latest check or execution of each piece of work, the worst first."""
    whole = Execution.objects.visible_to(actor).full_runs().filter(revision__in=revisions)
    checks = _standing(actor, list(_latest(Check.objects.filter(revision__in=revisions))))
    found = [Headline(check.candidate, check) for check in checks]
    found += [
        Headline(execution)
        for execution in newest_first(latest_of_each(("revision_id", *WORK), whole))
        if not any(speaks_for(check, execution) for check in checks)
    ]
    by_revision: dict[UUID, list[Headline]] = {revision.pk: [] for revision in revisions}
    for headline in sorted(found, key=lambda each: each.order):
        by_revision[headline.execution.revision_id].append(headline)
    return by_revision


def leading(headlines: Sequence[Headline]) -> Headline | None:
    """The worst on the last evaluated revision, so that a later pass hides no failure."""
    own = (h for h in headlines if h.execution.revision_id == headlines[0].execution.revision_id)
    return worst(own)


def worst(headlines: Iterable[Headline]) -> Headline | None:
    return min(headlines, key=lambda each: each.order, default=None)


def _is_news(check: Check, latest: Execution) -> bool:
    """One of a newer revision is, until another execution follows it."""
    if check.revision_id == latest.revision_id:
        return speaks_for(check, latest)
    came_after = not check.finished_at or check.finished_at > latest.created_at
    return came_after and check.revision.number > latest.revision.number


def _involving(execution: UUID) -> QuerySet[Any, UUID]:
    return Check.objects.involving(execution).values_list("pk", flat=True)


def _last(revision: UUID, eval_run: UUID | None) -> QuerySet[Any, UUID]:
    alike = Check.objects.filter(revision=revision, eval_run=eval_run)
    return alike.order_by("-created_at").values_list("pk", flat=True)[:1]


def _news(eval_runs: Sequence[UUID], revisions: Sequence[UUID]) -> QuerySet[Any, UUID]:
    checks = Check.objects.filter(eval_run__in=eval_runs)
    newest = checks.filter(eval_run=OuterRef("eval_run")).order_by("-created_at").values("pk")
    return _latest(checks.filter(Q(revision__in=revisions) | Q(pk=Subquery(newest[:1]))))


def _latest(checks: CheckQuerySet) -> QuerySet[Any, UUID]:
    """Each revision's latest on each eval run. A hidden one has no older one stand in for it."""
    own = [F("eval_run"), F("revision")]
    recency = Window(RowNumber(), partition_by=own, order_by="-created_at")
    return checks.annotate(recency=recency).filter(recency=1).values_list("pk", flat=True)


def _standing(actor: User, latest: list[UUID]) -> list[Check]:
    """Each of these, or the hold that overrules it."""
    if not latest:
        return []
    holds = standing_holds(latest)
    return rows_for(actor, _readable, ids=tuple(holds.get(pk, pk) for pk in latest))


def _readable(actor: User, ids: Sequence[UUID]) -> CheckQuerySet:
    related = ("candidate__revision", "revision__agent", "baseline_revision")
    bulky = (f"candidate__{name}" for name in Execution.BULKY)
    checks = Check.objects.visible_to(actor).filter(pk__in=ids).order_by("-created_at")
    wide = checks.select_related(*related)
    return wide.defer("baseline_tallies", "candidate__revision__content", *bulky)

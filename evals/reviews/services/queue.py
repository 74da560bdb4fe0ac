"""Puts results before reviewers, and hands them out one at a time."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.models.roles import RANK
from evalplatform.accounts.services.access import require_evals, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.bulk import insert_rows, update_rows
from evalplatform_sdk.lib.errors import Conflict, Invalid, NotFound
from evals.comparisons.services.comparisons import compare
from evals.models import Execution, JobResult, ReviewItem
from evals.models.reviews import ReviewItemQuerySet

DEFAULT_SAMPLE = 50
HOLD = timedelta(minutes=10)
SCORED = (JobResult.Outcome.PASS, JobResult.Outcome.FAIL)


def draw_sample(
    *,
    actor: User,
    execution: Execution,
    size: int = DEFAULT_SAMPLE,
    assignees: Sequence[User] = (),
    blind: bool = True,
) -> int:
    """Add up to `size` scored results to the execution's random sample, and say how many."""
    require_reviewer(actor, execution)
    if size < 1:
        raise Invalid("A sample needs at least one result.", field="size")
    if execution.status != Execution.Status.COMPLETED:
        raise Conflict(
            f"The execution is {execution.status}. A sample stands for all of its results, so it "
            "must complete first."
        )
    drawn = ReviewItem.objects.filter(result=OuterRef("pk"), sampled=True)
    # From every result, those hidden from the actor too: any other pool would skew the estimate.
    pool = execution.results.filter(~Exists(drawn), outcome__in=SCORED)
    with transaction.atomic():
        execution.project.lock()
        ids = heapq.nsmallest(size, pool.values_list("pk", flat=True).iterator(), key=_lot)
        if not ids:
            raise Conflict("There is no scored result that is not in the sample already.")
        _add(actor, execution, ids, assignees, sampled=True, blind=blind)
    return len(ids)


def queue_results(
    *,
    actor: User,
    execution: Execution,
    outcome: str = "",
    result_ids: Sequence[UUID] | None = None,
    assignees: Sequence[User] = (),
    blind: bool = False,
) -> int:
    """Queue chosen results, apart from those that already wait, and say how many."""
    require_reviewer(actor, execution)
    results = JobResult.objects.of(execution, actor).exclude(outcome="")
    if result_ids is not None:
        results = results.filter(pk__in=result_ids)
        if results.count() != len(set(result_ids)):
            raise NotFound("One of these is not a finished result of this execution.")
    if outcome:
        results = results.filter(outcome=outcome)
    waiting = ReviewItem.objects.waiting().filter(result=OuterRef("pk"), sampled=False)
    with transaction.atomic():
        execution.project.lock()
        ids = list(results.filter(~Exists(waiting)).in_order().values_list("pk", flat=True))
        _add(actor, execution, ids, assignees, sampled=False, blind=blind)
    return len(ids)


def queue_regressions(*, actor: User, baseline: Execution, candidate: Execution) -> int:
    """Queue the first failed repeat of each case that broke, unless it waits already."""
    require_reviewer(actor, candidate)
    comparison = compare(actor=actor, baseline=baseline, candidate=candidate)
    broken = {change.key for change in comparison.cases.regressed}
    failed = JobResult.objects.of(candidate, actor).exclude(outcome=JobResult.Outcome.PASS)
    first: dict[str, UUID] = {}
    for key, pk in failed.in_order().values_list("case__key", "pk"):
        if key in broken:
            first.setdefault(key, pk)
    with transaction.atomic():
        candidate.project.lock()
        items = ReviewItem.objects.waiting().filter(result__execution=candidate, sampled=False)
        waiting = set(items.values_list("result_id", flat=True))
        ids = [pk for pk in first.values() if pk not in waiting]
        _add(actor, candidate, ids, (), sampled=False, blind=False)
    return len(ids)


@transaction.atomic
def assign(*, actor: User, execution: Execution, assignees: Sequence[User]) -> int:
    """Deal the execution's waiting items out anew. With no assignee, they are anyone's."""
    items = list(_waiting(actor, execution).in_order().values_list("pk", "result_id"))
    dealt = _deal(execution, [result_id for _, result_id in items], assignees)
    rows = [{"id": pk, "assignee_id": dealt.get(result_id)} for pk, result_id in items]
    update_rows(ReviewItem, rows, held_by_id=None, held_until=None)
    names = [user.username for user in assignees]
    audit(actor, execution.project_id, "review.assigned", execution, to=names, count=len(rows))
    return len(rows)


@transaction.atomic
def withdraw(*, actor: User, execution: Execution) -> int:
    """Take the execution's waiting items off the queue, and say how many.

    Sampled items that were skipped stay, or the sample would pass for whole without them.
    """
    done_later = ReviewItem.objects.filter(
        _after(OuterRef("created_at"), OuterRef("position")),
        result__execution=execution,
        sampled=True,
        done_at__isnull=False,
    )
    items = _waiting(actor, execution).exclude(Q(sampled=True) & Exists(done_later))
    # Locked, so that an item which is being answered does not take its review with it.
    count = len(items.select_for_update(of=("self",)).values_list("pk"))
    items.delete()
    audit(actor, execution.project_id, "review.withdrawn", execution, count=count)
    return count


def take_next(
    *,
    actor: User,
    project: Project,
    execution: Execution | None = None,
    after: ReviewItem | None = None,
) -> ReviewItem | None:
    """The first item that waits for the actor. For a while, it is handed to nobody else."""
    require_evals(actor, project, RoleName.REVIEWER)
    now = timezone.now()
    free = Q(held_by=None) | Q(held_by=actor) | Q(held_until__lt=now)
    items = waiting_for(actor, project).filter(free).in_order()
    if execution:
        items = items.filter(result__execution=execution)
    if after:
        items = items.filter(_after(after.created_at, after.position))
    ReviewItem.objects.waiting().filter(held_by=actor).update(held_by=None, held_until=None)
    while item := items.first():
        if ReviewItem.objects.filter(free, pk=item.pk).update(held_by=actor, held_until=now + HOLD):
            return item
    return None


def waiting_for(actor: User, project: Project) -> ReviewItemQuerySet:
    return ReviewItem.objects.open_to(actor).waiting().filter(result__execution__project=project)


def reviewers_of(project: Project) -> QuerySet[User]:
    roles = [role for role, rank in RANK.items() if rank >= RANK[RoleName.REVIEWER]]
    members = project.memberships.filter(role__in=roles).values("user")
    return User.objects.filter(pk__in=members, is_active=True).order_by("username")


def reviewers_named(project: Project, names: Sequence[str]) -> list[User]:
    found = {user.username: user for user in reviewers_of(project).filter(username__in=names)}
    for name in names:
        if name not in found:
            raise Invalid(f"The project has no reviewer named {name!r}.", field="assignees")
    return list(found.values())


def require_reviewer(actor: User, execution: Execution) -> None:
    require_visible(actor, execution)
    require_evals(actor, execution.project, RoleName.REVIEWER)


def _waiting(actor: User, execution: Execution) -> ReviewItemQuerySet:
    require_reviewer(actor, execution)
    return ReviewItem.objects.editable_by(actor).waiting().filter(result__execution=execution)


def _after(created_at: object, position: object) -> Q:
    return Q(created_at=created_at, position__gt=position) | Q(created_at__gt=created_at)


def _lot(result_id: UUID) -> bytes:
    """Random, yet fixed: withdrawing a sample and drawing again gives no second throw."""
    return hashlib.sha256(result_id.bytes).digest()


def _add(
    actor: User, execution: Execution, ids: list[UUID], assignees: Sequence[User], **how: bool
) -> None:
    dealt = _deal(execution, ids, assignees)
    rows = [
        {"id": uuid4(), "result_id": pk, "position": position, "assignee_id": dealt.get(pk)}
        for position, pk in enumerate(ids)
    ]
    insert_rows(ReviewItem, rows, created_by_id=actor.pk, **how)
    audit(actor, execution.project_id, "review.queued", execution, count=len(ids), **how)


def _deal(execution: Execution, ids: list[UUID], assignees: Sequence[User]) -> dict[UUID, int]:
    """Each result goes to the assignee with the fewest so far, of those who may see it."""
    able: dict[UUID, list[int]] = defaultdict(list)
    for user in assignees:
        is_reviewer = user.project_roles.has(RoleName.REVIEWER, execution.project_id)
        if not is_reviewer or not Execution.objects.visible_to(user).contains(execution):
            message = f"{user} cannot review this execution. Share its eval run with them first."
            raise Invalid(message, field="assignees")
        seen = set(JobResult.objects.of(execution, user).values_list("pk", flat=True))
        for pk in seen.intersection(ids):
            able[pk].append(user.pk)
    load: dict[int, int] = defaultdict(int)
    dealt = {}
    for pk in ids:
        if pk in able:
            dealt[pk] = min(able[pk], key=load.__getitem__)
            load[dealt[pk]] += 1
    return dealt

"""Appends people's verdicts to results."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.text import normalize_newlines

from evalplatform.accounts.models import RoleName, User
from evalplatform.accounts.services.access import find, require_evals, require_visible
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Conflict, Forbidden, Invalid
from evalplatform_sdk.lib.limits import LIMITS
from evals.models import JobResult, Review, ReviewItem
from evals.models.reviews import ReviewQuerySet


def add_review(
    *, actor: User, result: JobResult, verdict: str, note: str = "", correction: str = ""
) -> Review:
    """A review of a result that the actor chose. It is a note, even on a sampled result."""
    require_visible(actor, result)
    require_evals(actor, result.execution.project, RoleName.REVIEWER)
    return _append(
        Review(result=result, created_by=actor, verdict=verdict, note=note, correction=correction)
    )


@transaction.atomic
def review_item(
    *,
    actor: User,
    item: ReviewItem,
    verdict: str,
    note: str = "",
    correction: str = "",
    blind: bool = False,
) -> Review:
    """Answer an item of the queue. A second answer is appended, and counts instead of the first.

    If someone else has answered it, the review is kept beside theirs, with no `item`.
    """
    item = find(ReviewItem.objects.visible_to(actor).select_for_update(of=("self",)), item.pk)
    require_evals(actor, item.result.execution.project, RoleName.REVIEWER)
    if item.assignee_id not in (None, actor.pk):
        if item.done_at is None:
            raise Forbidden(f"This result is for {item.assignee} to review.")
        return add_review(
            actor=actor, result=item.result, verdict=verdict, note=note, correction=correction
        )
    review = Review(
        result=item.result,
        item=item,
        created_by=actor,
        verdict=verdict,
        note=note,
        correction=correction,
        blind=(item.blind or blind) and item.done_at is None,
    )
    # It stays the reviewer's, so that nobody who has seen the audit can answer over them.
    item.assignee, item.done_at = actor, item.done_at or timezone.now()
    item.save(update_fields=["assignee", "done_at", "updated_at"])
    return _append(review)


def reviews_of(actor: User, result: JobResult | UUID) -> ReviewQuerySet:
    reviews = Review.objects.visible_to(actor).filter(result=result)
    return reviews.select_related("created_by", "item", "result").order_by("created_at")


def _append(review: Review) -> Review:
    if not review.result.outcome:
        raise Conflict("This result has not finished, so there is nothing to review.")
    for field in ("note", "correction"):
        # Browsers send a text area's line ends as CRLF, which an expected answer must not gain.
        text = normalize_newlines(getattr(review, field)).strip()
        if len(text.encode(errors="replace")) > LIMITS.max_field_bytes:
            raise Invalid(f"The {field} is over {LIMITS.max_field_bytes:,} bytes.", field=field)
        setattr(review, field, text)
    validate(review)
    review.save()
    return review

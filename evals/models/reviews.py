from typing import Any, Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.urls import reverse

from evalplatform.accounts.models import RoleName, ScopedQuerySet, User
from evalplatform.accounts.models.scoping import M
from evalplatform.lib.fields import TextField
from evalplatform.lib.models import Record
from evalplatform_sdk.lib.errors import Conflict
from evals.models.results import JobResult


def follows_result(actor: User, path: str = "result") -> Q:
    return Q(Exists(JobResult.objects.visible_to(actor).filter(pk=OuterRef(path))))


class OfResultQuerySet(ScopedQuerySet[M]):
    """Whoever sees a result sees these, and a reviewer who sees it may add to them."""

    project_path = "result__execution__project"
    write_role = RoleName.REVIEWER
    needs_entitlement = True

    def read_rule(self, actor: User) -> Q:
        return follows_result(actor)


class ReviewItemQuerySet(OfResultQuerySet["ReviewItem"]):
    def waiting(self) -> Self:
        return self.filter(done_at=None)

    def open_to(self, actor: User) -> Self:
        """Those that the actor may answer: their own, and those that are nobody's."""
        return self.editable_by(actor).filter(Q(assignee=actor) | Q(assignee=None))

    def in_order(self) -> Self:
        return self.order_by("created_at", "position")


class ReviewItem(Record):
    """A result's place in the review queue."""

    result = models.ForeignKey(JobResult, models.CASCADE, related_name="review_items")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # Its place among the items that were queued with it.
    position = models.PositiveIntegerField(default=0)
    # Drawn at random. Only the reviews of such items feed the audit of the judge.
    sampled = models.BooleanField(default=False)
    blind = models.BooleanField(default=False)
    assignee = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    # Who has it on screen, so that two reviewers who work at once are given different items.
    held_by = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    held_until = models.DateTimeField(null=True, blank=True)
    done_at = models.DateTimeField(null=True, blank=True)

    objects = ReviewItemQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["result"], condition=Q(sampled=True), name="drawn_once"
            ),
            models.UniqueConstraint(
                fields=["result"], condition=Q(sampled=False, done_at=None), name="queued_once"
            ),
        ]
        indexes = [
            models.Index(
                fields=["created_at", "position"], condition=Q(done_at=None), name="review_waiting"
            )
        ]

    def __str__(self) -> str:
        return f"Review item {self.pk.hex[:8]}"

    def get_absolute_url(self) -> str:
        return reverse("review-item", args=[self.pk])

    @property
    def hides_verdict(self) -> bool:
        return self.blind and self.done_at is None


class ReviewQuerySet(OfResultQuerySet["Review"]):
    def of_latest_try(self) -> Self:
        """Without the reviews of errors that have since been retried."""
        return self.exclude(Q(result__outcome="") | Q(result__finished_at__gt=F("created_at")))

    def latest_value(self, field: str) -> Subquery:
        return Subquery(self.order_by("-created_at").values(field)[:1])


class Review(Record):
    """A person's verdict on a result. It stands beside the machine's and does not change it."""

    class Verdict(models.TextChoices):
        PASS = "pass"
        FAIL = "fail"
        UNSURE = "unsure"

    result = models.ForeignKey(JobResult, models.CASCADE, related_name="reviews")
    # Null when the reviewer chose the result for themselves.
    item = models.ForeignKey(
        ReviewItem, models.CASCADE, null=True, blank=True, related_name="reviews"
    )
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    verdict = models.CharField(max_length=8, choices=Verdict)
    note = TextField(blank=True)
    # What the case should expect.
    correction = TextField(blank=True)
    blind = models.BooleanField(default=False)

    objects = ReviewQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Review {self.pk.hex[:8]}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise Conflict("A review cannot be edited. Add another.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("result", args=[self.result_id], fragment="reviews")

    @property
    def sampled(self) -> bool:
        return self.item is not None and self.item.sampled

    @property
    def of_earlier_try(self) -> bool:
        """A retry reuses its result's row, so only the times tell the tries apart."""
        ended = self.result.finished_at
        return not self.result.outcome or (ended is not None and ended > self.created_at)

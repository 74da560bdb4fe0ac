"""What waits for review, by execution."""

from collections import Counter
from dataclasses import dataclass, field

from django.db.models import Count

from evalplatform.accounts.models import Project, RoleName, User
from evals.models import Execution, ReviewItem


@dataclass
class Backlog:
    execution: Execution
    waiting: int = 0
    # The actor's own, and those that anyone may take.
    for_me: int = 0
    sampled: int = 0
    # By user name. The empty name is "anyone".
    assignees: Counter[str] = field(default_factory=Counter)

    @property
    def shares(self) -> list[tuple[str, int]]:
        return sorted(self.assignees.items())


def backlog(*, actor: User, project: Project) -> list[Backlog]:
    """Newest execution first."""
    items = ReviewItem.objects.visible_to(actor).waiting()
    groups = list(
        items.filter(result__execution__project=project)
        .values_list("result__execution", "assignee__username", "sampled")
        .annotate(n=Count("pk"))
    )
    executions = Execution.objects.filter(pk__in={pk for pk, *_ in groups})
    entries = {
        execution.pk: Backlog(execution)
        for execution in executions.select_related("agent", "revision").order_by("-created_at")
    }
    reviews = actor.project_roles.has(RoleName.REVIEWER, project.pk)
    for pk, name, sampled, n in groups:
        entry = entries[pk]
        entry.waiting += n
        entry.sampled += n if sampled else 0
        entry.for_me += n if reviews and name in (None, actor.username) else 0
        entry.assignees[name or ""] += n
    return list(entries.values())

"""How a project's agents stand, and what is left to set up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, Max, Q, QuerySet

from agents.models import Agent, LanguageModel
from evalplatform.accounts.models import Listing, Project, User, rows_for
from evals.executions.services.baselines import Scored, latest_answers_first
from evals.executions.services.listing import WORK, latest_of_each
from evals.models import Execution, TestCase
from evals.models.executions import ExecutionQuerySet

TREND_LENGTH = 12
BASELINE_OF = F("as_rerun__parent__candidate")


@dataclass(frozen=True)
class Trend:
    """The latest whole executions of one piece of work that were scored alike, oldest first."""

    executions: list[Execution]

    @property
    def latest(self) -> Execution:
        return self.executions[-1]

    @property
    def previous(self) -> Execution | None:
        return self.executions[-2] if len(self.executions) > 1 else None

    @property
    def change(self) -> float | None:
        before, now = self.previous.pass_rate if self.previous else None, self.latest.pass_rate
        return None if before is None or now is None else now - before


class Point(NamedTuple):
    execution: Execution
    scored: Scored


class SetUp(NamedTuple):
    model: bool
    agent: bool
    cases: bool
    launched: bool


def agents_by_activity(*, actor: User, project: Project) -> Sequence[Agent]:
    return Listing(actor, _by_activity, project=project.pk)


def _by_activity(actor: User, project: UUID) -> QuerySet[Agent]:
    seen = Q(executions__in=Execution.objects.visible_to(actor).full_runs())
    agents = Agent.objects.visible_to(actor).filter(project=project)
    recent = agents.alias(evaluated_at=Max("executions__created_at", filter=seen))
    return recent.order_by(F("evaluated_at").desc(nulls_last=True), "name", "pk")


def trends(
    *, actor: User, agents: Sequence[Agent], summaries: bool = False
) -> dict[UUID, list[Trend]]:
    """Each agent's trends, one for each eval run or replayed set, the latest first."""
    executions = rows_for(actor, _latest_of_agents, summaries, agents=tuple(a.pk for a in agents))
    grouped: dict[tuple[UUID, ...], list[Point]] = defaultdict(list)
    for point in _points(executions):
        grouped[tuple(getattr(point.execution, name) for name in WORK)].append(point)
    superseded = {execution.pk for execution in executions if execution.is_superseded}

    by_agent: dict[UUID, list[Trend]] = {agent.pk: [] for agent in agents}
    for (agent_id, _, eval_set_id), newest_first in grouped.items():
        # The last to run before a release is often the old revision, as the baseline.
        current = dropwhile(lambda point: point.scored.pk in superseded, newest_first)
        kept = list(current) or newest_first
        # Without a set, two executions need not share a single case.
        by_agent[agent_id].append(_trend(kept if eval_set_id else kept[:1]))
    for own in by_agent.values():
        own.sort(key=lambda trend: trend.latest.created_at, reverse=True)
    return by_agent


def _latest_of_agents(actor: User, summaries: bool, agents: Sequence[UUID]) -> QuerySet[Execution]:
    whole = Execution.objects.visible_to(actor).full_runs().filter(agent__in=agents)
    executions = latest_of_each(WORK, whole, TREND_LENGTH).for_lists()
    if summaries:
        executions = executions.defer(None).defer(*Execution.BULKY)
    is_superseded = Q(revision__number__lt=F("agent__active_revision__number"))
    return executions.annotate(baseline_of=BASELINE_OF, is_superseded=is_superseded)


def trend_of(executions: ExecutionQuerySet) -> Trend | None:
    """The trend of one piece of work, given its executions."""
    latest = latest_of_each(WORK, executions.full_runs(), TREND_LENGTH)
    points = _points(latest.for_badges().defer(*Execution.BULKY).annotate(baseline_of=BASELINE_OF))
    return _trend(points[:TREND_LENGTH]) if points else None


def _points(executions: Iterable[Any]) -> list[Point]:
    by_id = {execution.pk: execution for execution in executions}
    scored = list(latest_answers_first(by_id))
    places = {each.pk: index for index, each in enumerate(scored)}

    def place(each: Scored) -> tuple[int, bool]:
        """A check records a missing baseline last, but it shows how things stood before."""
        candidate = by_id[each.pk].baseline_of
        return places.get(candidate, places[each.pk]), candidate is not None

    return [Point(by_id[each.pk], each) for each in sorted(scored, key=place)]


def _trend(newest_first: Sequence[Point]) -> Trend:
    """A change of scoring is no change in the agent, and answers scored twice are one point."""
    scoring = newest_first[0].scored.scoring
    by_answers = {
        scored.answered_at: execution
        for execution, scored in reversed(newest_first)
        if scored.scoring == scoring
    }
    return Trend(list(by_answers.values()))


def set_up(*, actor: User, project: Project) -> SetUp:
    stored = [model.objects.visible_to(actor) for model in (LanguageModel, Agent, TestCase)]
    made = (each.filter(project=project).exists() for each in stored)
    return SetUp._make([*made, has_launched(actor=actor, project=project)])


def has_launched(*, actor: User, project: Project) -> bool:
    return bool(rows_for(actor, _any_launch, project=project.pk))


def _any_launch(actor: User, project: UUID) -> QuerySet[Any, Any]:
    # Trying settings on one case is a step towards the first launch.
    launched = Execution.objects.visible_to(actor).exclude(partial=True, total_count=1)
    return launched.filter(project=project).values_list("pk")[:1]

"""Cases by executions: how each case fared from one launch to the next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, Min, Q, QuerySet, When

from evalplatform.accounts.models import User, rows_for
from evalplatform.lib.prepared import rows_of
from evals.executions.services.cache import remembered
from evals.executions.services.listing import peers, work_of
from evals.executions.services.results import FAILURES_FIRST, rows_at, sometimes_passing
from evals.models import Execution, JobResult

COLUMNS = 12


class Trial(NamedTuple):
    result_id: UUID
    repeat: int
    outcome: str
    fingerprint: str


@dataclass(frozen=True)
class Cell:
    """One case's repeats in one execution, failures first."""

    execution: Execution
    trials: list[Trial]
    # The case has been edited since, so this result answered another question.
    outdated: bool

    @property
    def passes(self) -> int:
        return sum(trial.outcome == "pass" for trial in self.trials)

    @property
    def state(self) -> str:
        return "flaky" if 0 < self.passes < len(self.trials) else self.trials[0].outcome

    @property
    def words(self) -> str:
        passes = f"{self.passes} of {len(self.trials)} passed"
        fared = passes if len(self.trials) > 1 else self.state
        edited = ", before the case was edited" if self.outdated else ""
        return f"Revision {self.execution.revision.number}: {fared}{edited}"


def history(*, actor: User, execution: Execution) -> list[Execution]:
    """The whole executions of the same work that led up to this one, and then this one."""
    latest = rows_for(actor, _before, moment=execution.created_at, **work_of(execution))
    return [*reversed(latest), execution]


def _before(actor: User, moment: datetime, **work: Any) -> QuerySet[Execution]:
    earlier = peers(actor, **work).filter(created_at__lt=moment)
    return earlier.for_badges().defer(*Execution.BULKY)[: COLUMNS - 1]


def grid_positions(
    *, actor: User, executions: Sequence[Execution], changed_only: bool
) -> list[int]:
    """Each case's place in the last execution, failures first.

    A case has changed if it passed in only some of its results.
    """
    last = executions[-1]
    results = JobResult.objects.of(last, actor).exclude(outcome="")
    in_last = Q(execution=last)
    rank = Case(*(When(outcome=name, then=place) for place, name in enumerate(FAILURES_FIRST)))
    if changed_only:
        everywhere = JobResult.objects.filter(execution__in=executions)
        cases = sometimes_passing(everywhere.filter(case__in=results.values("case")))
    else:
        cases = results.values("case")
    ranked = cases.annotate(first=Min("position", filter=in_last), rank=Min(rank, filter=in_last))
    positions = ranked.order_by("rank", "first").values_list("first", flat=True)
    return remembered(f"grid {changed_only}", executions, lambda: list(positions))


def grid_rows(
    executions: Sequence[Execution], positions: Sequence[int]
) -> list[tuple[JobResult, list[Cell | None]]]:
    """For a page of `grid_positions`, each case's first result and its cell in every execution."""
    firsts = rows_at(executions[-1], positions, without=["functions"])
    cells = case_cells(executions, [result.case_id for result in firsts])
    return [(result, cells[result.case_id]) for result in firsts]


def case_cells(
    executions: Sequence[Execution], case_ids: Sequence[UUID]
) -> dict[UUID, list[Cell | None]]:
    """The caller has checked that the actor sees these executions and these cases."""
    rows = rows_of(_trials, executions=tuple(e.pk for e in executions), cases=tuple(case_ids))
    trials: dict[tuple[UUID, UUID], list[Trial]] = defaultdict(list)
    for case_id, execution_id, *trial in rows:
        trials[case_id, execution_id].append(Trial(*trial))

    def cell(case_id: UUID, execution: Execution) -> Cell | None:
        own, present = trials[case_id, execution.pk], trials[case_id, executions[-1].pk]
        own.sort(key=lambda trial: (FAILURES_FIRST.index(trial.outcome), trial.repeat))
        outdated = bool(own and present) and own[0].fingerprint != present[0].fingerprint
        return Cell(execution, own, outdated) if own else None

    return {case_id: [cell(case_id, each) for each in executions] for case_id in case_ids}


def _trials(executions: Sequence[UUID], cases: Sequence[UUID]) -> QuerySet[Any, Any]:
    results = JobResult.objects.filter(execution__in=executions, case__in=cases).exclude(outcome="")
    columns = ("case", "execution", "pk", "repeat", "outcome", "version__fingerprint")
    return results.values_list(*columns)

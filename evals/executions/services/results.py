"""An execution's results, narrowed by filters and listed with failures first."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, cast, overload
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Left

from evalplatform.accounts.models import User
from evalplatform.lib.prepared import Query, Value, rows_of
from evals.executions.services.function_details import Cell
from evals.models import Execution, JobResult
from evals.models.results import JobResultQuerySet

# Results that are waiting, running or cancelled have no outcome, and come last.
FAILURES_FIRST = ("fail", "error", "pass", "")
LARGEST_FIRST = {"slowest": "transcript__duration_ms", "costliest": "transcript__cost"}
GIST_LENGTH = 700


@dataclass(frozen=True)
class Filters:
    q: str = ""
    tag: str = ""
    # The key of an eval function that the result fell short on.
    function: str = ""
    # A cell of a function's confusion matrix, or a field that it found wrong.
    cell: Cell | None = None
    warning: str = ""
    flaky: bool = False
    must_pass: bool = False
    score_from: float | None = None
    score_below: float | None = None

    def narrow(self, results: JobResultQuerySet) -> JobResultQuerySet:
        rule = Q()
        if self.q:
            for text in ("case__key", "version__name", "version__input_text", "transcript__output"):
                rule |= Q((f"{text}__icontains", self.q))
        if self.tag:
            rule &= Q(version__tags__has_item=self.tag)
        if self.function:
            results = results.alias(mark=KeyTransform("1", KeyTransform(self.function, "marks")))
            rule &= Q(mark=False)
        if self.warning:
            rule &= Q(warnings__has_item=self.warning)
        if self.flaky:
            rule &= Q(case__in=sometimes_passing(results).values("case"))
        if self.must_pass:
            rule &= Q(must_pass=True)
        if self.score_from is not None:
            rule &= Q(score__gte=self.score_from)
        if self.score_below is not None:
            rule &= Q(score__lt=self.score_below)
        return (self.cell.narrow(results) if self.cell else results).filter(rule)


def sometimes_passing(results: JobResultQuerySet) -> QuerySet[Any, Any]:
    """A row for each case that passed in some of these results and not in others."""
    by_case = results.exclude(outcome="").values("case")
    tallies = by_case.annotate(passes=Count("case", filter=Q(outcome="pass")), trials=Count("*"))
    return tallies.filter(passes__gt=0, passes__lt=F("trials"))


def rows_at(
    execution: Execution, positions: Sequence[int], without: Sequence[str] = ()
) -> list[JobResult]:
    """These results, in this order."""
    rows = rows_of(_gists, tuple(without), execution=execution.pk, positions=tuple(positions))
    return sorted(rows, key=lambda row: positions.index(row.position))


def _gists(without: Sequence[str], execution: UUID, positions: Sequence[int]) -> QuerySet[Any]:
    """Texts may be megabytes, so only their starts are read."""
    results = JobResult.objects.filter(execution=execution, position__in=positions)
    return results.defer(*without).annotate(
        key=F("case__key"),
        name=Left("version__name", GIST_LENGTH),
        tags=F("version__tags"),
        input=Left("version__input_text", GIST_LENGTH),
        output=Left("transcript__output", GIST_LENGTH),
        duration_ms=F("transcript__duration_ms"),
        cost=F("transcript__cost"),
    )


class ResultList(Sequence[JobResult]):
    """Reads each outcome in turn from its index, so that a page never sorts the execution."""

    def __init__(
        self,
        *,
        actor: User,
        execution: Execution,
        filters: Filters,
        outcomes: Sequence[str] = FAILURES_FIRST,
        order: str = "",
    ) -> None:
        self._execution = execution
        self._results = filters.narrow(JobResult.objects.of(execution, actor))
        self._is_everything = filters == Filters() and not execution.has_restricted_cases
        self._outcomes = outcomes
        self._order = order

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many pass the filters, for every outcome."""
        if self._is_everything:
            e = self._execution
            known = (e.fail_count, e.error_count, e.pass_count, e.total_count - e.ended_count)
            return dict(zip(FAILURES_FIRST, known, strict=True))
        counted = self._results.values_list("outcome").annotate(Count("position"))
        return dict.fromkeys(FAILURES_FIRST, 0) | dict(counted)

    def matching(self) -> JobResultQuerySet:
        return self._results.filter(outcome__in=self._outcomes)

    def __len__(self) -> int:
        return sum(self.counts[outcome] for outcome in self._outcomes)

    @overload
    def __getitem__(self, index: int) -> JobResult: ...
    @overload
    def __getitem__(self, index: slice) -> list[JobResult]: ...
    def __getitem__(self, index: int | slice) -> JobResult | list[JobResult]:
        if isinstance(index, int):
            return self[index : index + 1][0]
        start, stop, _ = index.indices(len(self))
        return rows_at(self._execution, self._positions(start, stop))

    def beside(self, result: JobResult, *, forwards: bool) -> JobResult | None:
        """The next result in this list, or the one before."""
        if result.outcome not in self._outcomes:
            return None
        if self._order:
            following = dict(pairwise(self._positions(0, len(self))[:: 1 if forwards else -1]))
            position = following.get(result.position)
            return self._results.only("pk").filter(position__in=[position]).first()
        outcomes = list(self._outcomes if forwards else reversed(self._outcomes))
        position = result.position
        for outcome in outcomes[outcomes.index(result.outcome) :]:
            if found := self._read(_beyond, forwards, outcome=outcome, position=position):
                return cast(JobResult, found[0])
            position = None
        return None

    def _positions(self, start: int, stop: int) -> list[int]:
        if self._order:
            positions = self._results.values_list("position", flat=True)
            largest = F(LARGEST_FIRST[self._order]).desc(nulls_last=True)
            ordered = positions.filter(outcome__in=self._outcomes).order_by(largest, "position")
            return list(ordered[start:stop])
        found: list[int] = []
        for outcome in self._outcomes:
            count = self.counts[outcome]
            if count and start < count and stop > 0:
                found += self._read(_between, max(start, 0), stop, outcome=outcome)
            start, stop = start - count, stop - count
        return found

    def _read(self, query: Query, *arguments: Hashable, **values: Value) -> list[Any]:
        """Only the whole list is prepared, since the best plan for a filter depends on its text."""
        if self._is_everything:
            return rows_of(_of_execution, query, *arguments, execution=self._execution.pk, **values)
        return list(query(self._results, *arguments, **values))


def _of_execution(query: Query, *arguments: Any, execution: UUID, **values: Any) -> Any:
    return query(JobResult.objects.filter(execution=execution), *arguments, **values)


def _between(results: JobResultQuerySet, start: int, stop: int, outcome: str) -> QuerySet[Any, int]:
    return results.filter(outcome=outcome).in_order().values_list("position", flat=True)[start:stop]


def _beyond(
    results: JobResultQuerySet, forwards: bool, outcome: str, position: int | None
) -> JobResultQuerySet:
    if position is not None:
        results = results.filter(Q(("position__gt" if forwards else "position__lt", position)))
    nearest = results.filter(outcome=outcome).order_by("position" if forwards else "-position")
    return nearest.only("pk")[:1]

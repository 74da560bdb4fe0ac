"""Where an execution's failures lie: by tag and by score."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, F, Max, Q, TextField, Value
from django.db.models.functions import Cast, Floor, Least

from evalplatform.accounts.models import User
from evalplatform_sdk.scoring.protocol import BEST
from evalplatform_sdk.stats.intervals import Interval, wilson
from evals.executions.services.cache import remembered
from evals.models import Execution, JobResult
from evals.models.results import JobResultQuerySet

BANDS = 10
MOST_TAGS = 100
FIRST_REPEATS = Count("position", filter=Q(repeat=0))


class TagRate(NamedTuple):
    tag: str
    passed: int
    failed: int
    errors: int
    interval: Interval

    @property
    def rate(self) -> float:
        return self.passed / (self.passed + self.failed + self.errors)

    @property
    def counts(self) -> list[tuple[str, int]]:
        return [("pass", self.passed), ("fail", self.failed), ("error", self.errors)]


class Band(NamedTuple):
    """The results whose score is from `low` up to `high`. The last band includes its `high`."""

    low: float
    high: float
    passed: int
    failed: int


@dataclass(frozen=True)
class Breakdown:
    # The lowest pass rate first.
    tags: list[TagRate]
    tag_count: int
    bands: list[Band]


def break_down(*, actor: User, execution: Execution) -> Breakdown:
    results = JobResult.objects.of(execution, actor).exclude(outcome="")
    return remembered("breakdown", [execution], lambda: _read(execution, results))


def _read(execution: Execution, results: JobResultQuerySet) -> Breakdown:
    options = execution.plan.options
    tags = sorted(_tag_rates(results), key=lambda tag: (tag.rate, tag.tag))
    most_functions = 1
    if options.scoring_method == "SUM":
        most_functions = results.aggregate(most=Max("function_count"))["most"] or 1
    return Breakdown(
        tags=tags[:MOST_TAGS],
        tag_count=len(tags),
        bands=_bands(results, BEST * most_functions / BANDS),
    )


def _tag_rates(results: JobResultQuerySet) -> list[TagRate]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    # A set has few distinct lists of tags, so the database counts by the list.
    lists = results.annotate(tags=Cast("version__tags", TextField())).values_list("tags", "outcome")
    for tags, outcome, count, firsts in lists.annotate(Count("position"), firsts=FIRST_REPEATS):
        for tag in set(json.loads(tags)):
            outcomes[tag].update({outcome: count, "cases": firsts})
    return [_tag_rate(tag, counts) for tag, counts in outcomes.items()]


def _tag_rate(tag: str, counts: Counter[str]) -> TagRate:
    passed, failed, errors = counts["pass"], counts["fail"], counts["error"]
    # Repeats of one case are not independent, so the interval rests on the number of cases.
    interval = wilson(passed / (passed + failed + errors), max(counts["cases"], 1))
    return TagRate(tag, passed, failed, errors, interval)


def _bands(results: JobResultQuerySet, width: float) -> list[Band]:
    place = Least(Floor(F("score") / width), Value(BANDS - 1.0))
    banded = results.exclude(score=None).annotate(band=place).values_list("band", "outcome")
    counts = Counter({(int(band), outcome): n for band, outcome, n in banded.annotate(Count("pk"))})
    return [
        Band(band * width, (band + 1) * width, counts[band, "pass"], counts[band, "fail"])
        for band in range(BANDS)
    ]

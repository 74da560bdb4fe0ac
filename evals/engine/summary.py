"""Sums an execution up when it ends.

`Execution.summary` holds what `evalplatform_sdk.stats.summary` lists, and:

    early_stop           an `EarlyStop`, if `evals.engine.early_stop` skipped cases
    worse_than           {id, revision}, added by `evals.comparisons.services.regressions`
"""

from typing import Any

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.aggregate import Row
from evalplatform_sdk.stats.sequential import EarlyStop
from evalplatform_sdk.stats.summary import Summary, marked_row
from evals.models import Execution

ROW_COLUMNS = ("marks", "position", "outcome", "score", "must_pass", "function_count")


def row_of(repeats: int, *values: Any) -> Row:
    """From a result's `ROW_COLUMNS`."""
    marks, position, *rest = values
    return marked_row(marks, position // repeats, *rest)


def summarise(execution: Execution) -> tuple[str, float | None, Json]:
    """The verdict, the score and the summary."""
    options = execution.plan.options
    tally = Summary(options)
    results = execution.results.in_order().values_list("warnings", *ROW_COLUMNS)
    for kinds, marks, *values in results.iterator():
        tally.add(row_of(options.repeats, marks, *values), marks, kinds)
    decision, summary = tally.conclude()
    if stop := execution.early_stop:
        saved = EarlyStop.model_validate(stop).describe(tally.cases_run, execution.cost)
        summary |= {"early_stop": stop, "reason": f"{decision.reason} {saved}"}
    return decision.verdict, decision.score, summary

"""Lets an execution stop as soon as its comparison with a baseline is settled."""

from collections.abc import Iterable

from django.db.models import F

from evalplatform.lib.batches import batches
from evalplatform.lib.bulk import update_rows
from evalplatform_sdk.lib.values import digest
from evalplatform_sdk.stats.pairing import Result, by_case, same_test
from evalplatform_sdk.stats.sequential import Bounds, StopRule, pass_rate_bounds
from evals.models import Execution, JobResult


def allow_early_stop(
    execution: Execution, baseline: Iterable[Result], margin: float | None
) -> None:
    """Call it in the transaction that launches the execution, before any case can start."""
    before = by_case(baseline)

    def bounds(key: str, fingerprint: str) -> Bounds | None:
        if key not in before or not same_test(before[key].case.fingerprint, fingerprint):
            return None
        return pass_rate_bounds([result.outcome for result in before[key].results])

    _shuffle(execution)
    cases = execution.results.filter(repeat=0).in_order()
    rule = StopRule(
        margin=margin,
        baseline=[bounds(*case) for case in cases.values_list("case__key", "version__fingerprint")],
    )
    execution.plan = execution.plan.model_copy(update={"stop_rule": rule})
    execution.frozen_plan = execution.plan.model_dump(mode="json")
    execution.save(update_fields=["frozen_plan"])


def _shuffle(execution: Execution) -> None:
    """Seeded by the execution's id: with one seed for all, the same cases would never be run."""
    rows = execution.results.values_list("pk", "case__key", "repeat")
    order = sorted(rows, key=lambda row: (digest([execution.pk.hex, row[1]]), row[2]))
    # Out of the way first, since no two results may share a position.
    execution.results.update(position=F("position") + len(order))
    for batch in batches(enumerate(order)):
        update_rows(JobResult, [{"id": row[0], "position": position} for position, row in batch])

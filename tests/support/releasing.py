"""Ends an execution's results as a test says, through the engine's own writer."""

from dataclasses import replace

from django.db import transaction

from evals.engine import states
from evals.engine.items import Report
from evals.engine.result_writer import save_report
from tests.support.factories import _ended


@transaction.atomic
def answer(execution, outcomes, most=None):
    """`outcomes` is one for all, or one for each case. A re-score keeps its saved answers."""
    execution.refresh_from_db()
    ended, held = [], {}
    for result in execution.results.open().in_order().select_related("version", "case")[:most]:
        outcome = outcomes if isinstance(outcomes, str) else outcomes[result.case.position]
        if execution.plan.answers == "saved" and not result.transcript_id:
            ended.append(replace(_ended(result, "error"), run=None))
        else:
            ended.append(_ended(result, outcome))
        held[result.pk] = result.transcript_id
    save_report(execution, Report(ended=ended), held)
    states.complete_if_done(execution)
    return execution

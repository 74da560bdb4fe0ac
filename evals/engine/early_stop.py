"""Ends an execution's work once its finished cases settle the comparison with its baseline."""

from itertools import groupby
from operator import attrgetter

from django.db.models import Max, Min, Q

from evalplatform_sdk.stats.sequential import EarlyStop, SequentialTest, StopRule, StopVerdict
from evals.engine.summary import ROW_COLUMNS, row_of
from evals.models import Execution, JobResult


class EarlyStopper:
    """One job's view of the test. It reads from the database, so any job reaches the same end."""

    def __init__(self, execution: Execution, rule: StopRule) -> None:
        self._repeats = execution.plan.options.repeats
        self._test = SequentialTest(rule, execution.plan.options)

    def stop_if_settled(self, execution: Execution) -> None:
        """For a locked execution."""
        if execution.early_stop or execution.finished_at:
            return
        if not self._test.verdict:
            self._read_finished_cases(execution)
        if verdict := self._test.verdict:
            self._skip_the_rest(execution, verdict)

    def _read_finished_cases(self, execution: Execution) -> None:
        unended = execution.results.filter(outcome="").aggregate(first=Min("position"))["first"]
        if unended is None:
            return
        # Only whole cases, and none beyond the first that is still running.
        span = self._test.cases * self._repeats, unended - unended % self._repeats - 1
        results = execution.results.filter(position__range=span).in_order()
        rows = (row_of(self._repeats, *values) for values in results.values_list(*ROW_COLUMNS))
        for _, repeats in groupby(rows, attrgetter("case")):
            self._test.add(list(repeats))
            if self._test.verdict:
                return

    def _skip_the_rest(self, execution: Execution, verdict: StopVerdict) -> None:
        """Must-pass cases and those already begun still run, and then it completes as usual."""
        untouched = Q(state=JobResult.State.WAITING, lease_id=None, tries=0, transcript=None)
        last = execution.results.exclude(untouched).aggregate(last=Max("position"))["last"]
        first = (last // self._repeats + 1) * self._repeats
        skipped, _ = execution.results.filter(position__gte=first, must_pass=False).delete()
        if not skipped:
            return
        stop = EarlyStop(
            verdict=verdict, cases_counted=self._test.cases, cases_skipped=skipped // self._repeats
        )
        execution.total_count -= skipped
        execution.partial, execution.summary = True, {"early_stop": stop.dump()}
        execution.save(update_fields=["total_count", "partial", "summary", "updated_at"])

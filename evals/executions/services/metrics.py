"""The installation's work, for Prometheus. It names no project, and reads no row per result."""

from collections.abc import Iterator

from django.db.models import Count, F, Min, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from evals.models import Execution, MonthlySpend


def collect() -> Iterator[Metric]:
    yield from _executions()
    yield from _backlog()
    yield from _spending()


def _executions() -> Iterator[Metric]:
    counts = dict(Execution.objects.values_list("status").annotate(Count("pk")).order_by())
    executions = GaugeMetricFamily("evalplatform_executions", "Executions.", labels=["status"])
    for status in Execution.Status.values:
        executions.add_metric([status], counts.get(status, 0))
    yield executions

    outcomes = {name: Sum(f"{name}_count", default=0) for name in ("pass", "fail", "error")}
    results = GaugeMetricFamily("evalplatform_results", "Stored results.", labels=["outcome"])
    for outcome, count in Execution.objects.aggregate(**outcomes).items():
        results.add_metric([outcome], count)
    yield results


def _backlog() -> Iterator[Metric]:
    ended = F("pass_count") + F("fail_count") + F("error_count") + F("cancelled_count")
    moved_at = Coalesce("last_activity_at", "created_at")
    due = Execution.objects.runnable().filter(project__queue_paused=False)
    found = due.aggregate(left=Sum(F("total_count") - ended, default=0), stillest=Min(moved_at))
    yield GaugeMetricFamily(
        "evalplatform_results_remaining", "Results that are waiting or running.", found["left"]
    )
    now = timezone.now()
    yield GaugeMetricFamily(
        "evalplatform_execution_idle_seconds",
        "The longest that a pending or running execution has gone without progress.",
        (now - (found["stillest"] or now)).total_seconds(),
    )


def _spending() -> Iterator[Metric]:
    spent = MonthlySpend.objects.aggregate(
        cost=Sum("cost", default=0), tokens=Sum("tokens", default=0)
    )
    yield CounterMetricFamily("evalplatform_cost", "Spent, at the models' prices.", spent["cost"])
    yield CounterMetricFamily("evalplatform_tokens", "Tokens that were spent.", spent["tokens"])

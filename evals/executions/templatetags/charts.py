"""Charts of executions. Give them in order, oldest first, with their revisions selected."""

from collections.abc import Callable, Sequence
from typing import Any

from django import template
from django.utils import dateformat, timezone

from evalplatform.web import charts, components
from evalplatform.web.filters import cost, duration, number, percent, score
from evals.executions.services.breakdown import Band
from evals.executions.templatetags.states import elapsed, gravest_state
from evals.models import Execution

register = template.Library()

MINUTE = 60_000
HOUR = 60 * MINUTE


@register.inclusion_tag("charts/rates.html")
def pass_rate_chart(executions: Sequence[Execution], small: bool = False) -> dict[str, Any]:
    """Each pass rate with its interval. A `small` chart leaves the summaries unread."""
    marks = []
    for execution in executions:
        bounds = None if small else execution.summary.get("pass_rate_interval")
        words = f"{percent(execution.pass_rate)} passed"
        words += f", 95% interval {components.interval(bounds)}" if bounds else ""
        tone = components.tone(gravest_state(execution))
        marks.append(_mark(execution, execution.pass_rate, words, interval=bounds, tone=tone))
    rates = ", ".join(percent(execution.pass_rate) for execution in executions)
    return charts.rate_chart(marks, f"Pass rate over time: {rates}", small)


@register.inclusion_tag("charts/columns.html")
def cost_chart(executions: Sequence[Execution]) -> dict[str, Any]:
    return _columns(executions, "Cost of each execution", lambda each: each.cost, cost)


@register.inclusion_tag("charts/columns.html")
def token_chart(executions: Sequence[Execution]) -> dict[str, Any]:
    return _columns(executions, "Tokens of each execution", lambda each: each.tokens, number)


@register.inclusion_tag("charts/columns.html")
def time_chart(executions: Sequence[Execution]) -> dict[str, Any]:
    longest = max((elapsed(execution) or 0 for execution in executions), default=0)
    unit = next((unit for unit in (HOUR, MINUTE) if longest > unit), 1)
    return _columns(executions, "Time that each execution took", elapsed, duration, unit)


@register.inclusion_tag("executions/history_charts.html")
def history_charts(executions: Sequence[Execution]) -> dict[str, Any]:
    """Pass rate, cost and time, each on a card. Without prices, tokens stand for the cost."""
    priced = any(execution.cost is not None for execution in executions)
    return {"executions": executions, "priced": priced}


@register.inclusion_tag("charts/columns.html")
def score_chart(execution: Execution, bands: Sequence[Band]) -> dict[str, Any]:
    marks = []
    for band in bands:
        span = f"{score(band.low)}\N{EN DASH}{score(band.high)}"
        words = f"Scores {span}: {number(band.passed)} passed, {number(band.failed)} failed"
        url = f"{execution.get_absolute_url()}?score_from={band.low:g}"
        url += "" if band is bands[-1] else f"&score_below={band.high:g}"
        total = band.passed + band.failed
        marks.append(charts.Mark(total, span, words, url, tone="pass", failing=band.failed))
    return charts.column_chart(marks, "The spread of scores")


def _columns(
    executions: Sequence[Execution],
    label: str,
    read: Callable[[Execution], float | None],
    write: Callable[[float | None], str],
    unit: float = 1,
) -> dict[str, Any]:
    marks = [_mark(each, read(each), write(read(each))) for each in executions]
    return charts.column_chart(marks, label, write, unit)


def _mark(execution: Execution, value: float | None, words: str, **more: Any) -> charts.Mark:
    day = dateformat.format(timezone.localtime(execution.created_at), "j M")
    title = f"{day}, {execution.revision}: {words}"
    label, url = f"r{execution.revision.number}", execution.get_absolute_url()
    return charts.Mark(value, label, title, url, caption=day, **more)

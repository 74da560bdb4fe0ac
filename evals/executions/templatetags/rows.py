"""Formats the rows of an execution's results, which a template does several times slower."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from django import template
from django.template.defaulttags import querystring

from evalplatform.web.components import badge, tone
from evalplatform.web.filters import clip, cost, duration, given_id, score
from evals.executions.templatetags.states import state

register = template.Library()
SHOWN_TAGS = 4


@register.simple_tag(takes_context=True)
def result_rows(context: template.Context, results: Iterable[Any]) -> list[dict[str, Any]]:
    """For results from `rows_at`. Their links keep the page's filters."""
    query = cache(partial(querystring, context, page=None))
    kept = query() if context["filters"] else ""

    def row(result: Any) -> dict[str, Any]:
        tags = [("Must pass", query(must_pass=1))] if result.must_pass else []
        tags += [(clip(tag, 40), query(tag=tag)) for tag in result.tags[:SHOWN_TAGS]]
        took = "" if result.duration_ms is None else duration(result.duration_ms)
        passed = result.outcome == "pass"
        return {
            "badge": badge(state(result)),
            "url": result.get_absolute_url() + kept,
            "title": clip(result.name, 200) or clip(result.input, 200) or result.key,
            "key": clip(given_id(result.key), 32),
            "repeat": context["options"].repeats > 1 and result.repeat + 1,
            "tags": tags,
            "has_output": bool(result.output),
            "output": clip(result.output, 240),
            "is_scored": result.outcome in ("pass", "fail"),
            "tone": (result.warnings and "warn") if passed else tone(result.outcome),
            "reason": clip(result.reason, 280),
            "score": result.score is not None and score(result.score),
            "spent": cost(result.cost) if context["by_cost"] else took,
        }

    return [row(result) for result in results]

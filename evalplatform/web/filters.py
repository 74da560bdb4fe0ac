"""How the console writes numbers, times and long text. Unknown is never shown as zero."""

import json
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.forms.utils import pretty_name
from django.utils import dateformat, timezone
from django.utils.html import format_html

from evalplatform.web.forms import reworded
from evalplatform_sdk.files.keys import is_assigned

register = template.Library()
register.filter(reworded)
register.filter("as_label", pretty_name)

UNKNOWN = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
# A template gives "" for a value that is missing.
Number = float | str | None


@register.filter
def number(value: Number) -> str:
    return f"{value:,.0f}" if isinstance(value, int | float) else UNKNOWN


@register.filter
def score(value: Number) -> str:
    if not isinstance(value, int | float):
        return "Not scored"
    return f"{value:,.1f}".removesuffix(".0")


@register.filter
def percent(rate: Number) -> str:
    """A rate from 0 to 1. Only all is 100%, and only none is 0%."""
    if not isinstance(rate, int | float):
        return UNKNOWN
    if 0 < rate < 0.001:
        return "<0.1%"
    if 0.999 < rate < 1:
        return ">99.9%"
    return f"{score(rate * 100)}%"


@register.filter
def points(difference: Number) -> str:
    """The difference of two rates, with its sign."""
    if not isinstance(difference, int | float):
        return UNKNOWN
    size = score(abs(difference) * 100)
    return size if size == "0" else f"{MINUS if difference < 0 else '+'}{size}"


@register.filter
def cost(dollars: Number) -> str:
    if not isinstance(dollars, int | float):
        return "Unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


@register.filter
def duration(value: Number | timedelta) -> str:
    """Milliseconds, or a timedelta."""
    if isinstance(value, timedelta):
        value = value.total_seconds() * 1000
    if not isinstance(value, int | float):
        return UNKNOWN
    if round(value) < 1000:
        return f"{value:.0f} ms"
    minutes, seconds = divmod(round(value / 1000), 60)
    if not minutes:
        return f"{score(value / 1000)} s"
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min"), (0 if hours else seconds, "s")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


@register.filter
def ago(moment: datetime | str | None) -> str:
    """A time within a week as its distance from now, with the exact time on hover."""
    if not isinstance(moment, datetime):
        return UNKNOWN
    local = timezone.localtime(moment)
    seconds = (timezone.now() - moment).total_seconds()
    minutes = int(abs(seconds) // 60)
    hours, days = minutes // 60, minutes // 1440
    span = f"{days} d" if days else f"{hours} h" if hours else f"{minutes} min"
    if minutes:
        words = f"{span} ago" if seconds > 0 else f"in {span}"
    else:
        # Another server's clock may be a little ahead of this one's.
        words = "just now" if seconds > -2 else "within a minute"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        local.isoformat(timespec="seconds"),
        dateformat.format(local, "j M Y, H:i:s T"),
        words if days < 7 else dateformat.format(local, "j M Y"),
    )


@register.filter
def clip(text: object, length: int = 160) -> str:
    """The start of a text on one line. Unlike `truncatechars`, it never reads the rest."""
    whole = "" if text is None else str(text)
    start = " ".join(whole[: length * 4].split())
    is_cut = len(start) > length or len(whole) > length * 4
    return f"{start[:length].rstrip()}…" if is_cut else start


@register.filter
def pretty(value: Any, indent: int = 2) -> str:
    """Text as it is, and any other value as JSON: on one line if `indent` is 0."""
    if isinstance(value, str):
        return value
    return json.dumps(value, indent=indent or None, ensure_ascii=False, default=str)


@register.filter
def entries(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """For users' keys: in a template, `.items` would find a key of that name first."""
    return list(mapping.items())


@register.filter
def short_id(value: object) -> str:
    return str(value)[:8]


@register.filter
def given_id(key: str) -> str:
    """A case's id if a person chose it. One that we assigned tells a reader nothing."""
    return "" if is_assigned(key) else key

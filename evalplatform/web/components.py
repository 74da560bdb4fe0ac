"""The template tags that pages are put together from. None needs a `{% load %}`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from django import template
from django.core.paginator import Page
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from evalplatform.web.filters import number, percent

register = template.Library()

# Each state's word, tone and shape: colour is never the only sign.
BADGES = {
    "pass": ("Passed", "pass", "check"),
    "passed": ("Passed", "pass", "check"),
    "fail": ("Failed", "fail", "x"),
    "failed": ("Failed", "fail", "x"),
    "error": ("Error", "warn", "alert"),
    "stopped": ("Stopped", "warn", "alert"),
    "inconclusive": ("Inconclusive", "warn", "question"),
    "flaky": ("Flaky", "warn", "shuffle"),
    "better": ("Better", "pass", "up"),
    "fixed": ("Fixed", "pass", "up"),
    "no_worse": ("No worse", "pass", "equal"),
    "worse": ("Worse", "fail", "fall"),
    "regressed": ("Broke", "fail", "fall"),
    "ship": ("Ship", "pass", "check"),
    "hold": ("Hold", "fail", "x"),
    "undecided": ("Undecided", "warn", "question"),
    "checking": ("Checking", "info", "clock"),
    # It met its threshold, which does not show that nothing broke.
    "unchecked": ("Passed", "neutral", "check"),
    "pending": ("Queued", "neutral", "clock"),
    "waiting": ("Waiting", "neutral", "clock"),
    "running": ("Running", "info", "loader"),
    "active": ("Active", "info", "check"),
    # No tick: that a monitor runs does not show that its agent does well.
    "watching": ("Watching", "info", "execution"),
    "paused": ("Paused", "neutral", "pause"),
    "cancelled": ("Cancelled", "neutral", "stop"),
    "completed": ("Completed", "neutral", "check"),
    "": ("Not scored", "neutral", "minus"),
}
NOTICE_ICONS = {"pass": "check", "fail": "alert", "warn": "alert", "info": "info"}

PREVIEW_CHARACTERS = 1500
PREVIEW_LINES = 24
MOST_CHARACTERS = 1_100_000


@register.simple_tag
def icon(name: str) -> SafeString:
    return _icon(name)


@lru_cache(maxsize=256)
def _icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon icon-{1}" aria-hidden="true"><use href="{0}#{1}"/></svg>',
        static("vendor/lucide/icons.svg"),
        name,
    )


@register.filter
def tone(state: str | None) -> str:
    return _look(state)[1]


@register.simple_tag
def state_icon(state: str | None) -> SafeString:
    return icon(_look(state)[2])


@register.simple_tag
def badge(state: str | None, label: str = "") -> SafeString:
    word, colour, shape = _look(state)
    return _badge(colour, shape, label or word)


@lru_cache(maxsize=256, typed=True)  # By type, since a label that is marked safe is not escaped.
def _badge(colour: str, shape: str, label: str) -> SafeString:
    return format_html('<span class="badge {}">{}{}</span>', colour, icon(shape), label)


@register.simple_block_tag
def verdict(content: SafeString, state: str, headline: str) -> SafeString:
    """The answer that a page opens with, above its evidence."""
    _, colour, shape = _look(state)
    return format_html(
        '<section class="verdict {}"><span class="verdict-mark">{}</span>'
        "<div><h2>{}</h2>{}</div></section>",
        colour,
        icon(shape),
        headline,
        content,
    )


@register.inclusion_tag("components/rate.html")
def rate(passed: int, failed: int, errors: int = 0, url: str = "") -> dict[str, Any]:
    """A pass rate with its counts. Given a `url`, each count links to `url?outcome=`."""
    ended = passed + failed + errors
    counts = {"passed": passed, "failed": failed, "errors": errors, "ended": ended}
    return {"rate": passed / ended if ended else None, "url": url, **counts}


@register.simple_tag
def outcome_bar(passed: int, failed: int, errors: int = 0, total: int = 0) -> SafeString:
    """Drawn in SVG, because the Content-Security-Policy forbids a `style` for the widths."""
    whole = max(total, passed + failed + errors, 1)
    spans = [(0, passed, "pass"), (passed, failed, "fail"), (passed + failed, errors, "warn")]
    return format_html(
        '<svg class="bar" role="img" aria-label="{} passed, {} failed, {} with an error">{}</svg>',
        number(passed),
        number(failed),
        number(errors),
        format_html_join(
            "",
            '<rect class="{}" x="{}%" width="{}%" height="100%"/>',
            (
                (colour, round(100 * start / whole, 3), round(100 * size / whole, 3))
                for start, size, colour in spans
                if size
            ),
        ),
    )


@register.simple_tag
def interval(bounds: Sequence[float] | None) -> str:
    return f"{percent(bounds[0])} to {percent(bounds[1])}" if bounds else percent(None)


@register.inclusion_tag("components/long_text.html")
def long_text(
    text: str | None, code: bool = False, limit: int = MOST_CHARACTERS, whole_url: str = ""
) -> dict[str, Any]:
    """Text of any length. A browser does not lay out what is folded, so the page stays quick."""
    text = text or ""
    preview = "\n".join(text[:PREVIEW_CHARACTERS].split("\n")[:PREVIEW_LINES])
    return {
        "preview": preview,
        "whole": text[:limit] if len(text.rstrip()) > len(preview) else "",
        "length": len(text),
        "left_out": max(len(text) - limit, 0),
        "code": code,
        "whole_url": whole_url,
    }


@register.simple_tag
def marked(pieces: Iterable[tuple[str, bool]], element: str) -> SafeString:
    """One side of a diff, with its changed pieces in `del` or `ins`."""
    changed = {"del": "<del>{}</del>", "ins": "<ins>{}</ins>"}[element]
    parts = ((format_html(changed if differs else "{}", text),) for text, differs in pieces)
    return format_html_join("", "{}", parts)


@register.inclusion_tag("components/pager.html")
def pager(page: "Page[Any]") -> dict[str, Any]:
    numbers = page.paginator.get_elided_page_range(page.number, on_each_side=1, on_ends=1)
    return {"page": page, "numbers": list(numbers)}


@register.inclusion_tag("components/post_button.html")
def post_button(
    url: str, label: str, icon: str = "", kind: str = "", confirm: str = "", **fields: object
) -> dict[str, Any]:
    """A button that is a whole form. Further arguments are sent as its fields."""
    look = {"label": label, "shape": icon, "kind": kind}
    return {"url": url, "confirm": confirm, "fields": fields.items(), **look}


@register.simple_tag
def idempotency_key() -> SafeString:
    """Lets a service tell a form that was sent twice from two forms."""
    return format_html('<input type="hidden" name="idempotency_key" value="{}">', uuid4())


@register.simple_tag
def copyable(text: str) -> SafeString:
    return format_html(
        '<div class="copyable"><code>{}</code><button type="button" class="button quiet small" '
        'data-copy aria-label="Copy">{}</button></div>',
        text,
        icon("copy"),
    )


@register.simple_block_tag
def notice(content: SafeString, colour: str = "info") -> SafeString:
    return format_html(
        '<div class="notice {}" role="{}">{}<div>{}</div></div>',
        colour,
        "alert" if colour == "fail" else "status",
        icon(NOTICE_ICONS[colour]),
        content,
    )


@register.simple_block_tag(end_name="endblank")
def blank(content: SafeString, heading: str, shape: str = "search") -> SafeString:
    """An empty state. Its content teaches the next step."""
    return format_html(
        '<div class="blank"><span class="blank-mark">{}</span><h2>{}</h2>{}</div>',
        icon(shape),
        heading,
        content,
    )


def _look(state: str | None) -> tuple[str, str, str]:
    name = str(state or "")
    return BADGES.get(name) or (name.replace("_", " ").capitalize(), "neutral", "info")

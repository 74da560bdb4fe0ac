"""The parts of a comparison that other pages can use too."""

from typing import Any

from django import template

from agents.models import Revision
from evalplatform_sdk.stats import wording
from evalplatform_sdk.stats.axis import Axis
from evalplatform_sdk.stats.diffs import Piece, diff_answers, marked_up
from evalplatform_sdk.stats.report import Change
from evals.comparisons.services.changes import describe_tries, visible_diff

register = template.Library()

# Past this many characters, a text is folded and not marked.
LONGEST_MARKED = 6000
TONES = {"worse": "fail", "better": "pass", "": "neutral"}
READING_STATES = {"real": "regressed", "unclear": "inconclusive", "noise": "flaky"}

register.filter("describe_tries", describe_tries)
register.filter("reading_word", lambda reading: wording.READINGS[reading])
register.filter("reading_state", lambda reading: READING_STATES[reading])


@register.inclusion_tag("comparisons/revision_diff.html", takes_context=True)
def revision_diff(context: template.Context, before: Revision, after: Revision) -> dict[str, Any]:
    """What changed from one revision to another, for those who may read both."""
    changes = visible_diff(actor=context["request"].user, before=before, after=after)
    return {
        "hidden": changes is None,
        "same_revision": before == after,
        "fields": [marked_up(change) for change in changes or ()],
    }


@register.inclusion_tag("comparisons/interval.html")
def interval_chart(change: Change, axis: Axis, margin: float) -> dict[str, Any]:
    return {**whisker(change, axis), "ticks": axis.ticks, "margin": margin, "edge": axis.x(-margin)}


@register.inclusion_tag("comparisons/whisker.html")
def whisker(change: Change, axis: Axis) -> dict[str, Any]:
    drawn = axis.whisker(change)
    return {"change": change, "whisker": drawn, "tone": TONES[drawn.side]}


@register.simple_tag
def answer_diff(before: str | None, after: str | None) -> tuple[list[Piece], list[Piece]] | None:
    before, after = before or "", after or ""
    return diff_answers(before, after) if max(len(before), len(after)) <= LONGEST_MARKED else None

"""Which of a comparison's cases a page lists."""

from typing import NamedTuple

from django.http import QueryDict

from evalplatform_sdk.stats.report import CaseChange, Comparison
from evalplatform_sdk.stats.sides import Side, cases_by_function

PAIRED = {"regressed": "Broke", "fixed": "Fixed", "errored": "Errors", "flaky": "Flaky"}
UNPAIRED = {"added": "Added", "removed": "Removed", "edited": "Edited"}
LABELS = PAIRED | UNPAIRED


class Tab(NamedTuple):
    name: str
    label: str
    size: int


class Listing(NamedTuple):
    tabs: list[Tab]
    shown: str
    keys: list[str]
    changes: dict[str, CaseChange]
    tag: str
    function: str

    @property
    def label(self) -> str:
        return LABELS[self.shown]

    @property
    def in_both(self) -> bool:
        return self.shown not in ("added", "removed")


def list_cases(comparison: Comparison, sides: tuple[Side, Side], query: QueryDict) -> Listing:
    tag, function = query.get("tag", ""), query.get("function", "")
    cases = cases_by_function(*sides, function) if function else comparison.cases
    paired = {
        name: {c.key: c for c in getattr(cases, name, ()) if not tag or tag in c.tags}
        for name in PAIRED
    }
    unpaired = {name: [] if tag or function else getattr(cases, name) for name in UNPAIRED}
    keys = {name: list(listed) for name, listed in (paired | unpaired).items()}
    shown = query.get("show", "")
    if shown not in keys:
        shown = next((name for name in keys if keys[name]), "regressed")
    tabs = [
        Tab(name, label, len(keys[name]))
        for name, label in LABELS.items()
        if keys[name] or name in ("regressed", "fixed", shown)
    ]
    return Listing(tabs, shown, keys[shown], paired.get(shown, {}), tag, function)

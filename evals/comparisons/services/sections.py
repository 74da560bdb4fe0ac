"""The groups in which a check's or a comparison's cases are listed, and a decision's words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform_sdk.lib.text import listed, one_line
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.decision import NAMED, CheckedCase
from evalplatform_sdk.stats.diffs import marked_up
from evalplatform_sdk.stats.report import Comparison
from evals.comparisons.services.answers import Answers, both_answers
from evals.comparisons.services.changes import in_file_order, visible_diff
from evals.comparisons.services.names import with_inputs
from evals.models import AcceptedBreak, Check

NOT_COMPARED = {
    "added": ("New", "The baseline does not have these, so they were run and not compared."),
    "edited": ("Edited", "Their input or expectation changed, so they were run and not compared."),
    "removed": ("Removed", "Only the baseline has these."),
}
OF_A_CHECK = {
    "broken": ("Broken", "These worked on the baseline, and kept failing."),
    "unsettled": (
        "Unsettled",
        "These may be broken. The runs so far do not show whether they are.",
    ),
    "accepted": ("Accepted", "Someone said that these were meant to change."),
    "flaky": ("Flaky", "These pass only some of the time. None is shown to be broken."),
}
OF_A_COMPARISON = {
    "regressed": ("Pass less often", "Only a check tells a broken case from a flaky one."),
    "errored": ("Errors", ""),
    "fixed": ("Pass more often", ""),
    "flaky": ("Flaky", ""),
}
# These come before what changed in the agent, and the others after it.
FIRST = ("broken", "unsettled", "accepted", "regressed")
CAUSES = {
    "running": "It needs more runs.",
    "errors": "Its reruns kept ending in errors.",
    "thin_baseline": "The baseline has too few runs of it to tell.",
    "noise": "It failed often, but not often enough to be sure.",
    "edited": "It worked before it was edited, so the cause may be the edit or the agent.",
    "lapsed": "The active revision failed it for a spell, and those failures may hide a drop.",
}


class Section(NamedTuple):
    name: str
    title: str
    about: str
    keys: list[str]

    @property
    def comes_first(self) -> bool:
        return self.name in FIRST


class ListedCase(NamedTuple):
    answers: Answers
    note: str = ""
    accepted: AcceptedBreak | None = None


def check_sections(check: Check) -> list[Section]:
    named = (OF_A_CHECK | NOT_COMPARED).items()
    return [
        Section(name, *words, in_file_order(keys, check.candidate))
        for name, words in named
        if (keys := check.report.get(name))
    ]


def comparison_sections(comparison: Comparison) -> list[Section]:
    keys = {name: [c.key for c in getattr(comparison.cases, name)] for name in OF_A_COMPARISON}
    keys |= {name: list(getattr(comparison.cases, name)) for name in NOT_COMPARED}
    named = (OF_A_COMPARISON | NOT_COMPARED).items()
    return [Section(name, *words, keys[name]) for name, words in named if keys[name]]


def checked_cases(actor: User, check: Check, keys: Sequence[str]) -> list[ListedCase]:
    wanted = set(keys)
    figures = {c["key"]: CheckedCase(**c) for c in check.report["cases"] if c["key"] in wanted}
    acceptances = check.accepted_breaks.filter(case_key__in=keys).select_related("created_by")
    accepted = {each.case_key: each for each in acceptances}

    def described(answers: Answers) -> ListedCase:
        if (case := figures.get(answers.key)) is None:
            return ListedCase(answers)
        note = CAUSES.get(case.cause, "")
        if case.key in check.failing_on_baseline:
            note = "The baseline now fails it too, so the cause may lie outside this revision."
        return ListedCase(answers.counting(case), note, accepted.get(case.key))

    found = both_answers(actor=actor, baseline=check.baseline, candidate=check.candidate, keys=keys)
    return [described(answers) for answers in found]


def decision_words(check: Check) -> tuple[str, str]:
    """A headline and what follows it. The broken cases' ids give way to a list of their inputs."""
    if not check.finished_at:
        return f"Checking {check.revision}", ""
    ids = with_inputs(check, listed([one_line(key, 60) for key in check.report["broken"]], NAMED))
    summary = (
        check.summary.replace(f": {ids}.", ".", 1) if check.report["broken"] else check.summary
    )
    # At the first full stop that is not inside a quoted input.
    headline, *rest = re.split(r"\.(?: |$)(?![^“]*”)", summary, maxsplit=1)
    return headline, "".join(rest)


def revision_changes(actor: User, before: Revision, after: Revision) -> Json:
    """What comparisons/revision_diff.html draws."""
    changes = visible_diff(actor=actor, before=before, after=after)
    return {
        "hidden": changes is None,
        "same_revision": before == after,
        "fields": [marked_up(change) for change in changes or ()],
    }

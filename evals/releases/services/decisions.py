"""What a revision's checks say together, for a rule that asks for `ship`."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from agents.models import Revision
from evalplatform_sdk.lib.text import count
from evalplatform_sdk.scoring.aggregate import Row
from evalplatform_sdk.stats.decision import BASELINE_RUNS, decide
from evals.comparisons.services.holds import accepted_breaks, asks_the_same_set, breaks_left
from evals.models import AcceptedBreak, Check, EvalRun
from evals.releases.services.answers import Pool, as_results, merit, scored_as_now


class Ruling(NamedTuple):
    """Its words name no case, since whoever reads them may not see every case."""

    check: Check | None
    # Empty while no check of the eval run as it is now has ended.
    decision: str
    fault: str = ""
    needs_check: bool = False


def rule_on_checks(
    eval_run: EvalRun, revision: Revision, active: Revision, candidate: Pool, baseline: Pool
) -> Ruling:
    """The latest check must ship, no earlier hold may stand, and all the answers must agree."""
    against = eval_run.checks.filter(revision=revision, baseline_revision=active)
    checks = list(
        against.select_related("candidate").defer("baseline_tallies").order_by("-created_at")
    )
    accepted = accepted_breaks(eval_run.pk, revision.pk)
    for check in checks:
        if check.decision == "hold" and (fault := _hold(check, eval_run, candidate, accepted)):
            return Ruling(check, "hold", fault)
    if running := next((check for check in checks if not check.finished_at), None):
        return Ruling(running, "", "Its check has not finished.")
    latest = next((check for check in checks if check.candidate in candidate.current), None)
    if latest is None:
        since = " since its cases or scoring changed" if checks else ""
        fault = f"It has not been checked against the active revision{since}."
        return Ruling(None, "", fault, needs_check=True)
    if latest.decision != "ship":
        return Ruling(latest, "undecided", "Its latest check did not say ship.", needs_check=True)
    return _on_all_answers(latest, candidate, baseline, accepted)


def acceptances(eval_run: EvalRun, revision: Revision) -> list[str]:
    accepted = AcceptedBreak.objects.filter(parent__eval_run=eval_run, parent__revision=revision)
    breaks = accepted.select_related("created_by")
    once = dict.fromkeys((each.created_by, each.case_key) for each in breaks)
    people = Counter(who for who, _ in once)
    return [f"{who} accepted {count(number, 'break')}." for who, number in people.items()]


def _hold(check: Check, eval_run: EvalRun, pool: Pool, accepted: Collection[str]) -> str:
    """Why it still holds, unless what it found was accepted, or is no longer asked."""
    if not scored_as_now(check.candidate, eval_run):
        return ""
    if not check.report["broken"]:
        asked = [(case.key, case.fingerprint) for case in pool.cases.values()]
        stands = asks_the_same_set(check, asked)
        return "Its check says hold, for the set as a whole." if stands else ""
    left = breaks_left(check, {case.fingerprint for case in pool.cases.values()}, accepted)
    return f"Its check says hold: {count(left, 'case')} that worked broke." if left else ""


def _on_all_answers(
    check: Check, candidate: Pool, baseline: Pool, accepted: Collection[str]
) -> Ruling:
    """Else a check could be cancelled just before it held, or be given a weak baseline."""
    before = as_results(row for each in baseline.answers.values() for row in _best(*each))
    full = as_results(row for each in candidate.answers.values() for row in each.full)
    partial = as_results(row for each in candidate.answers.values() for row in each.partial)
    waived = {str(pk) for pk, case in candidate.cases.items() if case.key in accepted}
    lapsed = as_results(row for each in baseline.lapsed.values() for row in _best(*each))
    first = decide(before, full, partial, accepted=waived, lapsed=lapsed)
    # Reruns were chosen for failing, so they speak of their own cases and not of the set.
    every = decide(before, full + partial, accepted=waived) if partial else first
    said = "Its latest check says ship, but over all its answers and the active revision's"
    if broken := {*first.broken, *every.broken}:
        return Ruling(check, "hold", f"{said}, {count(len(broken), 'case')} that worked broke.")
    if first.decision == "hold":
        return Ruling(check, "hold", f"{said}, the decision is hold.")
    if first.decision == "undecided" or every.unsettled:
        advice = " ".join(filter(None, ["Check again.", baseline.describe_lapses()]))
        return Ruling(check, "undecided", f"{said}, a break is not ruled out. {advice}", True)
    return Ruling(check, "ship")


def _best(full: list[Row], partial: list[Row]) -> list[Row]:
    """A check completes a thin baseline with partial executions, so the first of those count."""
    every = full + partial
    return max(every, every[: max(len(full), BASELINE_RUNS)], key=merit)

"""What a check does around `decide`, wherever its cases run."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.text import count, listed, one_line
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.decision import BASELINE_RUNS, Decision, is_guarded
from evalplatform_sdk.stats.pairing import Result, by_case, same_test
from evalplatform_sdk.stats.sides import SCORED_DIFFERENTLY, Side, check_baseline
from evalplatform_sdk.stats.verdict import counts

# How often a broken case is run on the baseline.
CONFIRMING_RUNS = 3
RECORDED = "Recorded answers cannot be run again. Record more answers for each case."


class Batch(NamedTuple):
    keys: list[str]
    repeats: int


def require_baseline(
    baseline: Side, suite: str, fingerprints: Mapping[str, str], scoring: Mapping[str, str]
) -> list[str]:
    """Refuse a baseline that is no use, before anything is run. Returns obstacles for `decide`."""
    check_baseline(baseline, suite, fingerprints)
    for caveat in SCORED_DIFFERENTLY:
        if len({baseline.scoring.get(caveat.code), scoring.get(caveat.code)} - {None}) == 2:
            # Scoring the same conversations again would not change who took part in them.
            otherwise = "" if caveat.code == "user_model" else ", or re-score it"
            raise Refused(
                f"{caveat.message} That could hide a break, or fake one. "
                f"Record the baseline again{otherwise}."
            )
    unknown = fingerprints.keys() - {result.key for result in baseline.results}
    if unknown and (baseline.origin.partial or baseline.abridged):
        return ["The baseline ran only some of its set's cases. Record one of them all."]
    return []


def shared_scoring(
    baseline: Side, with_functions: Mapping[str, str], digests: Callable[[bool], Mapping[str, str]]
) -> Mapping[str, str]:
    """The candidate's scoring digests, as far as the cases that both sides have go.

    The digests depend on whether any case has functions of its own. A new or removed case that
    has some changes nothing for the others. `with_functions` holds such cases' fingerprints.
    """
    is_shared = any(
        result.key in with_functions and same_test(result.fingerprint, with_functions[result.key])
        for result in baseline.results
    )
    return digests(is_shared or baseline.scoring.get("functions") == digests(True)["functions"])


def require_known_cases(accept: Iterable[str], keys: Container[str]) -> None:
    if unknown := [key for key in accept if key not in keys]:
        raise Invalid(f"There is no case {unknown[0]!r} to accept.", field="accept")


def has_lapsed(runs: Collection[tuple[datetime, str]]) -> bool:
    """Whether a case always passed on a revision, but for one spell, by each execution's time.

    Other code may have answered in its name, so those failures must not excuse a candidate's.
    """
    passed, failed = ([at for at, outcome in runs if outcome == each] for each in ("pass", "fail"))
    if not failed:
        return False
    began, ended = min(failed), max(failed)
    before, since = sum(at < began for at in passed), sum(at > ended for at in passed)
    # A spell that has ended could lie anywhere, so chance makes more of those.
    return before >= 3 and before + since == len(passed) and len(failed) >= (3 if since else 2)


def to_tallies(
    results: Iterable[Result], lapsed: Iterable[Result] = ()
) -> dict[str, list[str | int]]:
    """All that a check needs of a baseline, as JSON. A case that lapsed has a second tally."""
    second = {key: case.tally for key, case in by_case(lapsed).items()}
    return {
        key: [case.case.fingerprint, *case.tally, *second.get(key, ())]
        for key, case in by_case(results).items()
    }


def from_tallies(tallies: Json) -> Iterator[Result]:
    for key, (fingerprint, passes, runs, *_) in tallies.items():
        for outcome in ["pass"] * passes + ["fail"] * (runs - passes) or ["error"]:
            yield Result(key, fingerprint, outcome)


def lapsed_from_tallies(tallies: Json) -> Iterator[Result]:
    return from_tallies({key: [own[0], *own[3:]] for key, own in tallies.items() if own[3:]})


def missing_runs(baseline: Iterable[Result], first: Iterable[Result]) -> Batch:
    """What would complete the baseline of the cases that both sides have."""
    before, after = by_case(baseline), by_case(first)
    missing = {
        key: BASELINE_RUNS - case.tally[1]
        for key, case in before.items()
        if key in after and same_test(case.case.fingerprint, after[key].case.fingerprint)
    }
    return Batch([key for key in missing if missing[key] > 0], max(missing.values(), default=0))


def first_runs_faults(verdict: str, summary: Json) -> tuple[str, str]:
    """Why the first runs failed, and why they have no clear verdict. At most one is not empty.

    A followed probe is left to the comparison, or one known weakness would hold every revision.
    """
    verdict, reason = summary.get("apart_from_probes", (verdict, summary.get("reason", "")))
    return reason * (verdict == "failed"), reason * (verdict == "inconclusive")


def next_reruns(decision: Decision) -> Batch:
    """Every suspect, as often as each is sure to need. `decide` then asks for the rest."""
    return Batch(list(decision.reruns), min(decision.reruns.values(), default=0))


def failing(results: Iterable[Result], keys: Sequence[str]) -> list[str]:
    """Those of these cases that failed most of their runs."""
    cases = by_case(results)
    return [key for key in keys if key in cases and 2 * cases[key].fails > len(cases[key].results)]


def unscored(side: Side) -> str:
    """Why it cannot be recorded as a baseline, if it cannot."""
    keys = [one_line(key, 60) for key, case in by_case(side.results).items() if not case.tally[1]]
    return (
        f"every run of {count(len(keys), 'case')} ended in an error: {listed(keys)}."
        if keys
        else ""
    )


def describe_recording(side: Side, figures: Json, path: Path | str) -> str:
    cases = by_case(side.results)
    unguarded = [one_line(key, 60) for key, case in cases.items() if not is_guarded(case.tally)]
    guarded = len(cases) - len(unguarded)
    sentences = [
        f"Recorded {count(len(side.results), 'run')} of {count(len(cases), 'case')} in {path}: "
        f"{counts(figures)}.",
        f"A check can tell a break in the {count(guarded, 'case')} that passed reliably.",
    ]
    if unguarded:
        sentences.append(f"It may miss one in the rest: {listed(unguarded)}.")
    if figures["verdict"] == "failed":
        lead = "It would hold this very agent:"
        if figures["warning_counts"].get("followed_probe"):
            lead = "The probes that it follows now will hold it only if it misses the threshold."
        sentences.append(f"{lead} {one_line(figures['reason'], 500)}")
    return " ".join(sentences)

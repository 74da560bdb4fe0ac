"""Ship or hold: did anything that worked stop working?

`decide` keeps no state. Call it with the runs so far, make the `reruns` that it asks for, and call
it again until it asks for none.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal

from evalplatform_sdk.lib.text import count, listed, one_line
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.drop_tests import ALPHA, detectable_drop, set_p_value, shows_break
from evalplatform_sdk.stats.intervals import Tally
from evalplatform_sdk.stats.pairing import (
    CaseResults,
    Pair,
    Result,
    by_case,
    pair_cases,
    same_test,
)

BASELINE_RUNS = 5
MOST_RUNS = 40
# For a suspect whose baseline is too thin for any number of failures to confirm a break.
RUNS_TO_CLEAR = 6
MOST_RERUN_ERRORS = 4
NAMED = 10

State = Literal["broken", "unsettled", "accepted", "flaky", "steady"]


def first_runs(cases: int) -> int:
    """How often the candidate runs each case before any is a suspect."""
    return 3 if cases < 200 else 1


class CheckedCase(Value):
    """The runs are those that were scored."""

    key: str
    state: State
    baseline_passes: int
    baseline_runs: int
    passes: int
    runs: int
    errors: int = 0
    # Why it is unsettled.
    cause: Literal["", "running", "errors", "thin_baseline", "noise", "edited", "lapsed"] = ""


class Decision(Value):
    decision: Literal["ship", "hold", "undecided"]
    summary: str
    broken: list[str]
    unsettled: list[str]
    accepted: list[str]
    flaky: list[str]
    # Run and listed, but not compared.
    added: list[str]
    edited: list[str]
    removed: list[str]
    # Every compared case that is not steady, and each edited one that worked and now never passes.
    cases: list[CheckedCase]
    compared: int
    # The candidate's, errors included.
    runs: int
    set_p_value: float
    detectable_drop: int | None
    # By case: the further runs that are needed next. Only `hold` is final while there are any.
    reruns: dict[str, int]


def decide(
    baseline: Iterable[Result],
    first: Sequence[Result],
    reruns: Sequence[Result] = (),
    *,
    accepted: Collection[str] = (),
    failure: str = "",
    obstacles: Sequence[str] = (),
    lapsed: Iterable[Result] = (),
) -> Decision:
    """`first` are the candidate's first runs, and `reruns` its later ones in the order launched.

    `failure` says why the execution failed, if it did. `obstacles` are the caller's reasons, as
    sentences, why the runs could hide a break. `lapsed` has the runs, of any outcome, of the cases
    whose failures were left out of `baseline`.
    """
    before, after, as_run = by_case(baseline), by_case(first), by_case(lapsed)
    again = _reruns_by_case(reruns, after)
    pairing = pair_cases(before, after)
    pairs = sorted(pairing.scored + pairing.errored, key=lambda pair: pair.key)
    found, wanted = {}, {}
    for pair in pairs:
        if _always_passed(pair):
            continue
        later = again.get(pair.key, [])
        case, more = check_case(pair, later, len(pairs), pair.key in accepted, pair.key in as_run)
        if case.state != "steady":
            found[pair.key] = case
        if more:
            wanted[pair.key] = more
    found |= _edited_and_failing((Pair(k, before[k], after[k]) for k in pairing.edited), accepted)

    def keys(state: State) -> list[str]:
        return [key for key, case in found.items() if case.state == state]

    waived = set(keys("accepted"))
    counted = [pair for pair in pairs if pair.key not in waived]
    # Runs that were picked by their outcome would bias this test.
    tallies = _tallies(counted, as_run)
    p_value = set_p_value(tallies)
    if p_value >= ALPHA and not keys("broken"):
        for pair in _hiding_a_drop(counted, as_run, accepted):
            if pair.key not in found or found[pair.key].state == "flaky":
                found[pair.key] = _left_to_a_person(pair, "lapsed", accepted)
    cases = list(found.values())
    must_pass = by_case(
        result
        for key, case in after.items()
        if case.case.must_pass and key not in accepted
        for result in case.results + again.get(key, [])
    )
    failure = failure or _must_pass_failure(must_pass)
    holds = list(_reasons_to_hold(keys("broken"), tallies, p_value, failure))
    waits = [
        *_unsettled(cases),
        *_blind_spots(pairs, must_pass, max(len(before), len(after))),
        *_hidden_by_errors(counted, again),
        *obstacles,
    ]
    decision = Decision(
        decision="hold" if holds else "undecided" if waits else "ship",
        summary="",
        broken=keys("broken"),
        unsettled=keys("unsettled"),
        accepted=keys("accepted"),
        flaky=keys("flaky"),
        added=pairing.added,
        edited=pairing.edited,
        removed=pairing.removed,
        cases=cases,
        compared=len(pairs),
        runs=len(first) + len(reruns),
        set_p_value=p_value,
        detectable_drop=detectable_drop(tallies),
        reruns=wanted,
    )
    opening, *rest = holds or waits or _coverage(decision, before, after)
    reasons = " ".join([opening, *(sentence[:1].upper() + sentence[1:] for sentence in rest)])
    return decision.model_copy(update={"summary": f"{decision.decision.title()}: {reasons}"})


def _reruns_by_case(
    reruns: Iterable[Result], first: Mapping[str, CaseResults]
) -> dict[str, list[Result]]:
    """A rerun of a case that was edited meanwhile answers another question, and is left out."""
    return {
        key: [r for r in case.results if same_test(r.fingerprint, first[key].case.fingerprint)]
        for key, case in by_case(reruns).items()
        if key in first
    }


def check_case(
    pair: Pair, reruns: Sequence[Result], cases: int, accepted: bool, lapsed: bool = False
) -> tuple[CheckedCase, int]:
    """The case as it stands, and how many more runs it needs now."""
    baseline, (passes, runs), errors = (
        pair.baseline.tally,
        pair.candidate.tally,
        pair.candidate.errors,
    )

    def found(state: State, cause: str = "", more: int = 0) -> tuple[CheckedCase, int]:
        return _checked(pair, state, cause, (passes, runs), errors), more

    missing = max(0, BASELINE_RUNS - baseline[1])
    # An error is no pass, so errors make a suspect too. They are never evidence against it.
    is_suspect = 2 * passes <= runs + errors
    if not (is_suspect and is_guarded((baseline[0] + missing, baseline[1] + missing))):
        return found("flaky" if _is_mixed(pair.baseline) or _is_mixed(pair.candidate) else "steady")
    if accepted:
        return found("accepted")
    if not is_guarded(baseline):
        return found("unsettled", "thin_baseline")

    # A flaky case can lapse by chance, so it gets as long to clear itself as with a full baseline.
    most = _most_runs((BASELINE_RUNS, BASELINE_RUNS) if lapsed else baseline, cases)
    outcomes = (result.outcome for result in reruns)
    while not shows_break(baseline, (passes, runs), cases):
        if _is_cleared(passes, runs + errors):
            return found("flaky" if passes < runs or _is_mixed(pair.baseline) else "steady")
        if runs >= most:
            return found("unsettled", "thin_baseline" if missing else "noise")
        if errors - pair.candidate.errors >= MOST_RERUN_ERRORS:
            return found("unsettled", "errors")
        if (outcome := next(outcomes, None)) is None:
            more = _batch(baseline, (passes, runs), errors, cases, most)
            return found("unsettled", "running", more)
        passes += outcome == "pass"
        runs += outcome in ("pass", "fail")
        errors += outcome not in ("pass", "fail")
    return found("broken")


def _checked(pair: Pair, state: State, cause: str, tally: Tally, errors: int) -> CheckedCase:
    """`tally` and `errors` are the candidate's, with any reruns."""
    figures = {"passes": tally[0], "runs": tally[1], "errors": errors, "cause": cause}
    old = {"baseline_passes": pair.baseline.passes, "baseline_runs": pair.baseline.tally[1]}
    return CheckedCase.model_validate({"key": pair.key, "state": state} | old | figures)


def _left_to_a_person(pair: Pair, cause: str, accepted: Collection[str]) -> CheckedCase:
    figures = pair.candidate.tally, pair.candidate.errors
    if pair.key in accepted:
        return _checked(pair, "accepted", "", *figures)
    return _checked(pair, "unsettled", cause, *figures)


def _edited_and_failing(pairs: Iterable[Pair], accepted: Collection[str]) -> dict[str, CheckedCase]:
    """No rerun can tell whether the edit or the agent is the cause, so a person must."""
    return {
        pair.key: _left_to_a_person(pair, "edited", accepted)
        for pair in pairs
        if is_guarded(pair.baseline.tally) and not pair.candidate.passes
    }


def _tallies(pairs: list[Pair], as_run: Mapping[str, CaseResults]) -> list[tuple[Tally, Tally]]:
    """Both sides' tallies. A case in `as_run` has those runs as its baseline."""
    return [(as_run.get(key, old).tally, new.tally) for key, old, new in pairs]


def _hiding_a_drop(
    pairs: list[Pair], as_run: Mapping[str, CaseResults], accepted: Collection[str]
) -> list[Pair]:
    """The cases that lapsed, if the set passes less often once their failures are left out.

    If the drop goes when the accepted ones' failures count, the others are not listed.
    """
    if not as_run or set_p_value(_tallies(pairs, {})) >= ALPHA:
        return []
    waived = {key: case for key, case in as_run.items() if key in accepted}
    is_settled = waived and set_p_value(_tallies(pairs, waived)) >= ALPHA
    return [pair for pair in pairs if pair.key in (waived if is_settled else as_run)]


def _always_passed(pair: Pair) -> bool:
    """Most cases do, and need no closer look."""
    return not (pair.baseline.fails or pair.candidate.fails or pair.candidate.errors)


def is_guarded(baseline: Tally) -> bool:
    return baseline[1] > 0 and 5 * baseline[0] >= 4 * baseline[1]


def _is_cleared(passes: int, runs: int) -> bool:
    return passes >= 2 and 3 * passes >= runs


def _is_mixed(case: CaseResults) -> bool:
    return case.passes > 0 and case.fails > 0


@cache
def _most_runs(baseline: Tally, cases: int) -> int:
    flawless = (BASELINE_RUNS, BASELINE_RUNS)
    most = next(
        runs for runs in itertools.count(MOST_RUNS) if shows_break(flawless, (0, runs), cases)
    )
    too_thin = baseline[1] < BASELINE_RUNS and not shows_break(baseline, (0, most), cases)
    return RUNS_TO_CLEAR if too_thin else most


def _batch(baseline: Tally, candidate: Tally, errors: int, cases: int, most: int) -> int:
    """The fewest further runs that could settle the case, so that none is paid for in vain."""
    passes, runs = candidate
    return next(
        more
        for more in itertools.count(1)
        if runs + more == most
        or _is_cleared(passes + more, runs + errors + more)
        or shows_break(baseline, (passes, runs + more), cases)
    )


def _reasons_to_hold(
    broken: list[str], tallies: list[tuple[Tally, Tally]], p_value: float, failure: str
) -> Iterator[str]:
    if broken:
        verb = "is" if len(broken) == 1 else "are"
        yield f"{count(len(broken), 'case')} that worked {verb} broken: {_named(broken)}."
    elif p_value < ALPHA:
        old, new = (_rate(side) for side in zip(*tallies, strict=True))
        yield f"the set as a whole passes less often, {new:.0%} of runs against {old:.0%}."
    if failure:
        yield f"the execution failed{' too' if broken or p_value < ALPHA else ''}. {failure}"


def _must_pass_failure(must_pass: Mapping[str, CaseResults]) -> str:
    """The execution's verdict does not know of the reruns."""
    keys = sorted(key for key, case in must_pass.items() if case.fails)
    return f"{count(len(keys), 'must-pass case')} failed: {_named(keys)}." if keys else ""


def _unsettled(cases: list[CheckedCase]) -> Iterator[str]:
    advice = {
        "running": "{} may be broken, and must be run again: {}.",
        "errors": "{} that worked kept ending in errors: {}. Mend the cause, and check again.",
        "thin_baseline": "{} may be broken, but the baseline has too few runs to tell: {}. "
        f"Record a baseline with {BASELINE_RUNS} runs a case.",
        "noise": "{} that worked failed often, but not often enough to be sure: {}. "
        "Record a baseline with more runs a case, or accept the change.",
        "edited": "{} that worked before being edited never passed now: {}. "
        "If that is meant, accept the change, or record a baseline of today's cases.",
        "lapsed": "the set as a whole passes less often than the active revision did before it "
        f"failed {{}}: {{}}. Run its own code again with {BASELINE_RUNS} repeats, or accept them.",
    }
    for cause, sentence in advice.items():
        if keys := [case.key for case in cases if case.cause == cause]:
            yield sentence.format(count(len(keys), "case"), _named(keys))


def _blind_spots(
    pairs: list[Pair], must_pass: Mapping[str, CaseResults], total: int
) -> Iterator[str]:
    if 2 * len(pairs) < total or not pairs:
        yield (
            f"the two sides share {len(pairs):,} of {count(total, 'case')}, which is too "
            "few to compare. Record a baseline of today's cases."
        )
    elif not any(pair.baseline.passes or pair.candidate.passes for pair in pairs):
        yield "no run passed on either side, so nothing was checked. Mend the agent or the cases."
    if keys := sorted(key for key, case in must_pass.items() if not case.tally[1]):
        yield f"{count(len(keys), 'must-pass case')} could not be scored: {_named(keys)}."


def _hidden_by_errors(pairs: list[Pair], again: Mapping[str, list[Result]]) -> Iterator[str]:
    """A scored rerun stands in for a first run that ended in an error. Other errors are fails."""
    if not (errors := sum(pair.candidate.errors for pair in pairs)):
        return
    at_worst = []
    for key, baseline, candidate in pairs:
        scored = [r.outcome for r in again.get(key, ()) if r.outcome in ("pass", "fail")]
        passes = candidate.passes + scored[: candidate.errors].count("pass")
        at_worst.append((baseline.tally, (passes, len(candidate.results))))
    if set_p_value(at_worst) < ALPHA:
        yield (
            f"{count(errors, 'error')} could hide a drop in the set as a whole. "
            "Mend the cause, and check again."
        )


def _coverage(
    decision: Decision, before: Mapping[str, CaseResults], after: Mapping[str, CaseResults]
) -> Iterator[str]:
    cases = count(decision.compared, "case")
    apart = f", apart from what was accepted: {_named(decision.accepted)}" * bool(decision.accepted)
    yield f"nothing that worked is broken in the {cases} compared{apart}."
    others = {"new": decision.added, "edited": decision.edited, "removed": decision.removed}
    if left_out := [f"{len(keys):,} {kind}" for kind, keys in others.items() if keys]:
        yield f"Not compared: {', '.join(left_out)}."
    # Editing or removing a case is the easiest way to hide that it broke.
    if keys := [key for key in decision.edited + decision.removed if before[key].passes]:
        yield f"Of those, {len(keys):,} passed in the baseline: {_named(keys)}."
    if errors := sum(case.errors for case in after.values()):
        yield f"{count(errors, 'run')} ended in an error."
    drop = decision.detectable_drop
    size = f" under about {count(drop, 'point')}" if drop else " of any size"
    yield f"A drop{size}, spread over many cases, could have slipped through."
    yield "Inputs outside these cases were not checked."


def _rate(tallies: Sequence[Tally]) -> float:
    return sum(passes for passes, _ in tallies) / sum(runs for _, runs in tallies)


def _named(keys: Sequence[str]) -> str:
    return listed([one_line(key, 60) for key in keys], NAMED)

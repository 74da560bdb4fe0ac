"""Compare two sides, each an execution or an exported file, and say where they are not alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.text import quote
from evalplatform_sdk.stats import wording
from evalplatform_sdk.stats.comparison import compare_results
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, Verdict
from evalplatform_sdk.stats.pairing import Result, same_test
from evalplatform_sdk.stats.report import CaseLists, Caveat, Comparison, Origin

SCORED_DIFFERENTLY = (
    Caveat(code="functions", message="The two sides were scored by different functions."),
    Caveat(code="judge", message="The two sides were scored by different judges."),
    Caveat(code="thresholds", message="The two sides have different rules for passing a case."),
    Caveat(code="user_model", message="Different models played the user on the two sides."),
)


class Side(NamedTuple):
    origin: Origin
    results: list[Result]
    # `Plan.scoring_digests`, where known.
    scoring: Mapping[str, str] = {}
    # Some of its cases were left out, because the reader may not see them.
    abridged: bool = False
    # Of a recorded file: the agent as it was, with no key, to tell what changed since.
    agent_spec: Mapping[str, Any] = {}
    # Of the baseline `active`, as `decide` takes it.
    lapsed: Sequence[Result] = ()


def compare_sides(
    baseline: Side,
    candidate: Side,
    margin: float = DEFAULT_MARGIN,
    stopped_at: Verdict | None = None,
) -> Comparison:
    baseline_name, candidate_name = _names(baseline.origin, candidate.origin)
    comparison = compare_results(
        baseline.results,
        candidate.results,
        margin=margin,
        baseline_name=baseline_name,
        candidate_name=candidate_name,
        stopped_at=stopped_at,
    )
    context = {
        "baseline": baseline.origin,
        "candidate": candidate.origin,
        "warnings": tuple(_caveats(baseline, candidate)),
    }
    return comparison.model_copy(update=context)


def check_baseline(baseline: Side, suite: str, fingerprints: Mapping[str, str]) -> None:
    """Refuse a baseline that is no use for these cases, before any of them is run."""
    before = {result.key: result.fingerprint for result in baseline.results}
    in_both = before.keys() & fingerprints.keys()
    shared = {key for key in in_both if same_test(before[key], fingerprints[key])}
    theirs = baseline.origin.suite
    # A renamed suite keeps its cases. Another suite may still hold a few of the same.
    if theirs and theirs != suite and 2 * len(shared) < len(fingerprints):
        raise Refused(
            f"The baseline is from another suite, {quote(theirs)}: it shares "
            f"{f'only {len(shared):,}' if shared else 'no case'} of the "
            f"{len(fingerprints):,} in {quote(suite)}."
        )
    if not shared:
        raise Refused(wording.nothing_shared(edited=len(in_both)))
    if not any(r.outcome in ("pass", "fail") for r in baseline.results if r.key in shared):
        raise Refused("The baseline has no score for any of these cases: all ended in an error.")


def cases_by_function(baseline: Side, candidate: Side, function: str) -> CaseLists | None:
    """The cases that moved by one function's verdicts alone. None if it scored no shared case."""

    def seen_by_function(side: Side) -> Iterator[Result]:
        for result in side.results:
            if result.outcome not in ("pass", "fail"):
                yield result
            elif (passed := result.functions.get(function)) is not None:
                yield result._replace(outcome="pass" if passed else "fail", functions={})

    try:
        return compare_results(seen_by_function(baseline), seen_by_function(candidate)).cases
    except Refused:
        return None


def _names(baseline: Origin, candidate: Origin) -> tuple[str, str]:
    """The shortest names that tell the two apart."""
    if baseline.revision is None or candidate.revision is None:
        return "the baseline", "the candidate"

    def name(origin: Origin) -> str:
        if baseline.agent != candidate.agent:
            return f"revision {origin.revision} of {quote(origin.agent or '')}"
        if baseline.revision != candidate.revision:
            return f"revision {origin.revision}"
        return f"execution {origin.execution:.8}"

    return name(baseline), name(candidate)


def _caveats(baseline: Side, candidate: Side) -> Iterator[Caveat]:
    for caveat in SCORED_DIFFERENTLY:
        digests = {side.scoring.get(caveat.code) for side in (baseline, candidate)}
        if len(digests - {None}) == 2:
            yield caveat
    for role, side in (("baseline", baseline), ("candidate", candidate)):
        if side.origin.partial:
            yield Caveat(code="partial", message=f"The {role} ran only some of its set's cases.")
    if baseline.abridged or candidate.abridged:
        yield Caveat(
            code="hidden",
            message="Cases that you may not see are left out, so others may get another verdict.",
        )

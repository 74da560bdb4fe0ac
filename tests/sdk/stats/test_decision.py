from datetime import UTC, datetime
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.decisions import draw_set, measure_checks
from evalplatform_sdk.stats.check_steps import has_lapsed
from evalplatform_sdk.stats.decision import decide, first_runs
from evalplatform_sdk.stats.drop_tests import ALPHA, detectable_drop, set_p_value, shows_break
from evalplatform_sdk.stats.pairing import Result

OUTCOMES = {"p": "pass", "f": "fail", "e": "error", "c": ""}
quick = settings(derandomize=True, max_examples=60, deadline=None)


def runs(cases, fingerprint="same", **fields):
    """One letter a run, by case."""
    return [
        Result(key, fingerprint, OUTCOMES[letter], **fields)
        for key, letters in cases.items()
        for letter in letters
    ]


def steady(times, cases=20):
    return runs({f"ok-{n}": "p" * times for n in range(cases)})


def settle(baseline, first, later, **options):
    """Make every rerun that is asked for. `later` gives each case's letters; the last repeats."""
    reruns, made = [], dict.fromkeys(later, 0)
    while (decision := decide(baseline, first, reruns, **options)).reruns:
        assert decision.decision != "ship"
        for key, more in decision.reruns.items():
            reruns += runs({key: later[key].ljust(200, later[key][-1])[made[key] :][:more]})
            made[key] += more
    return decision


def beside_others(before, first, **fields):
    """The case x, in a set where one flaky case keeps x alone from moving the whole."""
    baseline = steady(5) + runs({"noisy": "pppff", "x": before})
    return baseline, steady(3) + runs({"noisy": "ppp"}) + runs({"x": first}, **fields)


def one_case(before, first, later="f", must_pass=False, **options):
    return settle(*beside_others(before, first, must_pass=must_pass), {"x": later}, **options)


@pytest.mark.parametrize(
    ("before", "first", "later", "decision", "state", "says"),
    [
        ("ppppp", "fff", "f", "hold", "broken", "1 case that worked is broken: x."),
        ("ppppf", "fff", "f", "hold", "broken", "broken: x."),
        ("ppppp", "eee", "f", "hold", "broken", "broken: x."),
        ("ppppp", "ccc", "f", "hold", "broken", "broken: x."),
        ("ppppp", "f", "f", "hold", "broken", "broken: x."),
        ("p" * 40, "p" * 14 + "f" * 26, "p", "hold", "broken", "broken: x."),
        ("ppppp", "fff", "p", "ship", "flaky", "in the 22 cases compared."),
        ("ppppp", "ppf", "f", "ship", "flaky", "Inputs outside these cases were not checked."),
        ("pppff", "fff", "f", "ship", "flaky", "could have slipped through."),
        ("ppppp", "eee", "p", "ship", None, "3 runs ended in an error."),
        ("ppppp", "eee", "e", "undecided", "unsettled", "kept ending in errors: x."),
        ("ppppp", "eee", "eepepe", "undecided", "unsettled", "kept ending in errors: x."),
        ("ppppp", "fff", "fffp" * 10, "undecided", "unsettled", "not often enough to be sure"),
        ("p", "fff", "f", "undecided", "unsettled", "Record a baseline with 5 runs a case."),
        ("f", "fff", "f", "undecided", "unsettled", "too few runs"),
        ("eeeee", "fff", "f", "undecided", "unsettled", "too few runs"),
        ("p", "fff", "p", "ship", "flaky", "nothing that worked is broken"),
    ],
)
def test_one_case_among_steady_ones_decides(before, first, later, decision, state, says):
    found = one_case(before, first, later)
    assert found.decision == decision
    assert [case.state for case in found.cases if case.key == "x"] == ([state] if state else [])
    assert found.summary.startswith(f"{decision.title()}: ")
    assert says in found.summary


def test_a_thin_drop_is_held_though_no_case_is_a_suspect():
    before, after = ({str(n): letters for n in range(6)} for letters in ("ppppp", "ppf"))
    found = decide(runs(before), runs(after))
    assert (found.decision, found.broken, found.reruns) == ("hold", [], {})
    assert "67% of runs against 100%" in found.summary


def test_errors_that_could_hide_a_thin_drop_leave_it_undecided():
    before, after = ({str(n): letters for n in range(6)} for letters in ("ppppp", "ppe"))
    assert "Undecided: 6 errors could hide" in decide(runs(before), runs(after)).summary


def test_errors_that_reruns_made_good_hide_nothing():
    assert settle(runs({"x": "ppppp"}), runs({"x": "eee"}), {"x": "p"}).decision == "ship"


@pytest.mark.parametrize("first", ["fff", "eee"])
def test_a_check_in_which_nothing_ever_passed_does_not_ship(first):
    found = decide(runs({"x": "fffff"}), runs({"x": first}))
    assert found.summary.startswith("Undecided: no run passed on either side")


def test_too_few_shared_cases_do_not_ship():
    assert decide(steady(5), steady(3, cases=10)).decision == "ship"
    assert "share 9 of 20 cases" in decide(steady(5), steady(3, cases=9)).summary
    assert decide([], []).decision == decide(steady(5), []).decision == "undecided"


def test_cases_that_worked_and_were_edited_or_removed_are_named():
    before = runs({"edited": "ppppp", "gone": "ppppp", "useless": "fffff"})
    found = decide(steady(5) + before, steady(3) + runs({"edited": "fpf", "new": "fff"}, "other"))
    assert (found.added, found.edited, found.removed) == (["new"], ["edited"], ["gone", "useless"])
    assert "Of those, 2 passed in the baseline: edited, gone." in found.summary


@pytest.mark.parametrize("now", ["fff", "efe"])
def test_editing_a_case_that_broke_does_not_ship_it(now):
    first = steady(3) + runs({"x": now}, "other")
    found = decide(steady(5) + runs({"x": "ppppf"}), first)
    assert (found.decision, found.unsettled, found.reruns) == ("undecided", ["x"], {})
    assert "1 case that worked before being edited never passed now: x." in found.summary
    waived = decide(steady(5) + runs({"x": "ppppf"}), first, accepted=["x"])
    assert (waived.decision, waived.accepted) == ("ship", ["x"])
    assert decide(steady(5) + runs({"x": "pppff"}), first).decision == "ship"


@pytest.mark.parametrize(
    ("executions", "lapsed"),
    [
        ("ppppp fffff", True),
        ("p p p e f f", True),
        ("ppppp f", False),
        ("pp fffff", False),
        ("pppff", False),
        ("ppppf ff", False),
        ("ppppp ff p", False),
        ("ppppp fff p", True),
        ("ppppp ff p f", False),
        ("ppppp fffp", False),
    ],
)
def test_a_case_has_lapsed_if_it_always_passed_but_for_one_spell(executions, lapsed):
    days = ((datetime(2026, 1, n, tzinfo=UTC), own) for n, own in enumerate(executions.split(), 1))
    made = [(day, OUTCOMES[letter]) for day, own in days for letter in own]
    assert has_lapsed(made) is lapsed


def test_failures_that_were_left_out_keep_a_set_from_shipping_but_do_not_hold_it():
    keys = [f"x{n}" for n in range(8)]
    sides = runs(dict.fromkeys(keys, "ppppp")), runs(dict.fromkeys(keys, "ppf"))
    assert decide(*sides).decision == "hold"
    lapsed = runs(dict.fromkeys(keys, "pppff"))
    found = decide(*sides, lapsed=lapsed)
    assert (found.decision, found.unsettled, found.reruns) == ("undecided", keys, {})
    assert "than the active revision did before it failed 8 cases: x0, x1" in found.summary
    waived = decide(*sides, lapsed=lapsed, accepted=keys)
    assert (waived.decision, waived.accepted) == ("ship", keys)
    assert decide(*sides, lapsed=runs({"x0": "pppff"})).decision == "hold"


def test_a_case_that_lapsed_has_time_to_clear_itself_and_is_held_if_it_does_not():
    baseline, first = steady(5, 400) + runs({"x": "ppp"}), steady(1, 400) + runs({"x": "f"})
    late = {"x": "fffffp"}
    assert settle(baseline, first, late).unsettled == ["x"]
    assert settle(baseline, first, late, lapsed=runs({"x": "pppff"})).decision == "ship"
    sides = beside_others("ppppp", "fff")
    assert settle(*sides, {"x": "f"}, lapsed=runs({"x": "fffff"})).broken == ["x"]


def test_reruns_of_an_edited_case_do_not_clear_it():
    sides = beside_others("ppppp", "fff")
    assert decide(*sides, runs({"x": "pp"})).decision == "ship"
    assert decide(*sides, runs({"x": "pp"}, "easier")).unsettled == ["x"]


def test_accepting_a_break_waives_that_case_alone():
    found = one_case("ppppp", "fff", accepted=["x"])
    assert (found.decision, found.accepted, found.runs) == ("ship", ["x"], 66)
    assert "apart from what was accepted: x." in found.summary
    assert one_case("ppppp", "fff", accepted=["ok-1"]).broken == ["x"]
    assert one_case("ppppp", "fff", accepted=["x"], failure="Too low.").decision == "hold"


def test_a_hold_gives_a_failed_execution_beside_the_broken_cases():
    found = one_case("ppppp", "fff", failure="Too low.")
    assert found.summary.endswith("broken: x. The execution failed too. Too low.")


def test_a_must_pass_case_is_never_cleared_as_flaky_or_left_unscored():
    assert "must-pass case failed: x." in one_case("ppppp", "eee", "fp", must_pass=True).summary
    assert one_case("fffff", "eee", must_pass=True).decision == "undecided"
    assert one_case("ppppp", "eee", "p", must_pass=True).decision == "ship"


def test_an_obstacle_stops_a_ship_but_not_a_hold():
    assert one_case("ppppp", "ppp", obstacles=["Odd."]).summary == "Undecided: Odd."
    assert one_case("ppppp", "fff", obstacles=["Odd."]).decision == "hold"


def letters(most):
    return st.text("pfe", min_size=1, max_size=most)


some_cases = st.dictionaries(
    st.sampled_from("abcdef"), st.tuples(letters(7), letters(4), letters(12)), min_size=1
)


def settle_all(cases):
    before, first, later = ({key: case[n] for key, case in cases.items()} for n in range(3))
    return settle(steady(5, 3) + runs(before), steady(3, 3) + runs(first), later)


@quick
@given(some_cases, st.text("fe", min_size=1, max_size=4), st.text("fe", min_size=1, max_size=9))
def test_a_case_that_always_passed_and_never_passes_again_never_ships(cases, first, later):
    assert settle_all(cases | {"x": ("ppppp", first, later)}).decision != "ship"


@quick
@given(some_cases)
def test_reruns_end_and_only_failures_are_evidence_of_a_break(cases):
    found = settle_all(cases)
    assert all(case.runs <= 40 and case.cause != "running" for case in found.cases)
    assert found.decision != "ship" or not (found.broken or found.unsettled)
    erring = {key: (b, *(s.replace("f", "e") for s in rest)) for key, (b, *rest) in cases.items()}
    assert settle_all(erring).decision != "hold"


@quick
@given(st.lists(st.lists(st.integers(0, 1), min_size=2, max_size=5), min_size=1, max_size=4))
def test_the_sets_p_value_is_the_share_of_shuffles_with_so_few_passes(cases):
    sizes = [len(case) // 2 for case in cases]
    tallies = [
        ((sum(case[n:]), len(case) - n), (sum(case[:n]), n))
        for case, n in zip(cases, sizes, strict=True)
    ]
    draws = [[*map(sum, combinations(case, n))] for case, n in zip(cases, sizes, strict=True)]
    seen = sum(passes for _, (passes, _) in tallies)
    as_few = sum(sum(draw) <= seen for draw in product(*draws))
    assert set_p_value(tallies) == pytest.approx(as_few / prod(map(len, draws)))


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_an_unchanged_case_rarely_looks_broken_however_long_it_is_run(rate):
    rng = np.random.default_rng(0)
    before, after = rng.binomial(5, rate, 500), (rng.random((500, 40)) < rate).cumsum(axis=1)
    alarms = [
        any(shows_break((b, 5), (c, n), cases=1) for n, c in enumerate(row, 1))
        for b, row in zip(before.tolist(), after.tolist(), strict=True)
    ]
    assert np.mean(alarms) <= ALPHA


@pytest.mark.parametrize("kind", ["deterministic", "mixed", "flaky"])
def test_the_drop_that_a_ship_names_is_found_about_four_times_in_five(kind):
    rng = np.random.default_rng(0)

    def tallies(before, after):
        first = first_runs(len(before))
        drawn = zip(rng.binomial(5, before), rng.binomial(first, after), strict=True)
        return [((int(b), 5), (int(c), first)) for b, c in drawn]

    found = []
    for _ in range(300):
        chances = draw_set(rng, kind, 30)
        drop = detectable_drop(tallies(chances, chances)) / 100
        found.append(set_p_value(tallies(chances, chances * (1 - drop / chances.mean()))) < ALPHA)
    assert 0.75 <= np.mean(found) <= 0.95


def test_a_ship_says_when_the_set_is_too_small_to_find_any_thin_drop():
    assert "A drop of any size" in decide(runs({"x": "p"}), runs({"x": "p"})).summary


def test_thirty_cases_a_fifth_of_them_flaky_are_enough_to_decide():
    unchanged = measure_checks(30, "mixed", "unchanged", trials=300, seed=0)
    broken = measure_checks(30, "mixed", "1 broken", trials=200, seed=0)
    assert unchanged.hold <= 0.05
    assert unchanged.ship >= 0.95
    assert broken.hold >= 0.99
    assert max(unchanged.runs, broken.runs) < 4

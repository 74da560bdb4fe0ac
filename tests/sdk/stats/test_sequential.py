import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.decisions import measure_stops
from evalplatform_sdk.scoring.aggregate import Row
from evalplatform_sdk.scoring.cases import Rules
from evalplatform_sdk.stats.sequential import SequentialTest, StopRule, pass_rate_bounds

ROWS = {
    "p": Row(0, "pass", 100),
    "f": Row(0, "fail", 0),
    "e": Row(0, "error", None),
    # One function failed it, and another lifted its score.
    "l": Row(0, "fail", 60, lowest=20),
}


def verdict(before, after, margin=5, **rules):
    """One letter a case. A dash is a case that the baseline does not have."""
    bounds = [None if c == "-" else pass_rate_bounds([ROWS[c].outcome]) for c in before]
    test = SequentialTest(StopRule(margin=margin, baseline=bounds), Rules(**rules))
    while not test.verdict and test.cases < len(after):
        test.add([ROWS[after[test.cases]]])
    return test.verdict


@pytest.mark.parametrize(
    ("before", "after", "rules", "expected"),
    [
        ("p", "p", {}, "no_worse"),
        ("p", "f", {}, "worse"),
        ("p", "e", {"pass_threshold": 0}, None),
        ("e", "f", {}, None),
        ("-", "p", {}, None),
        ("pppe", "pppf", {}, None),
        ("pppf", "pppf", {"pass_threshold": 60}, "no_worse"),
        ("pppf", "pppf", {"pass_threshold": 75}, None),
        ("pppf", "pppe", {"pass_threshold": 75}, None),
        ("p", "p", {"pass_threshold": 100}, None),
        ("p", "p", {"scoring_method": "MEDIAN"}, None),
        ("f", "l", {}, "no_worse"),
        ("f", "l", {"require_all": True}, None),
    ],
)
def test_it_stops_only_on_scored_evidence(before, after, rules, expected):
    assert verdict(before * 400, after * 400, **rules) == expected


def test_a_check_stops_only_at_worse_and_asks_for_more_evidence():
    assert verdict("p" * 2000, "p" * 2000, margin=None) is None
    assert [verdict("p" * 12, "f" * 12, margin) for margin in (5, None)] == ["worse", None]
    assert verdict("p" * 20, "f" * 20, margin=None) == "worse"


def test_a_margin_of_zero_is_never_met_by_an_unchanged_agent():
    assert verdict("p" * 2000, "p" * 2000, margin=0) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["pp", "pp", "pp", "pe", "ep", "ee", "ef", "fe"]), min_size=1))
def test_errors_help_neither_verdict(pairs):
    before, after = ("".join(side) * 30 for side in zip(*pairs, strict=True))
    found = verdict(before, after, margin=30)
    assert found != "worse"
    if found == "no_worse":
        assert verdict(before.replace("e", "p"), after.replace("e", "f"), margin=30)


def test_each_kind_of_error_stays_under_one_in_twenty():
    worse, no_worse, cases = measure_stops(3, 3, trials=150, seed=0)
    assert (worse <= 0.05, no_worse >= 0.95, cases < 400) == (True, True, True)
    assert measure_stops(8.1, 3, trials=150, seed=0)[1] <= 0.05

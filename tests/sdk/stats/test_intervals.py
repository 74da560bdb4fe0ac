import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.stats.intervals import (
    clustered_error,
    effective_size,
    pass_rate_interval,
    wilson,
)
from evalplatform_sdk.stats.repeats import pass_at_k, pass_hat_k

# How many of tau-bench's 50 airline tasks GPT-4o passed 0, 1, 2, 3 and 4 times in 4.
TAU_BENCH = [(passes, 4) for passes, n in enumerate([14, 12, 10, 4, 10]) for _ in range(n)]

tally = st.integers(1, 6).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
tallies = st.lists(tally, min_size=1, max_size=30)
quick = settings(derandomize=True, max_examples=60, deadline=None)


@pytest.mark.parametrize(("passes", "interval"), [(286, (0.1954, 0.2399)), (742, (0.5356, 0.5891))])
def test_without_repeats_the_interval_is_wilsons(passes, interval):
    cases = [(1, 1)] * passes + [(0, 1)] * (1319 - passes)
    assert pass_rate_interval(cases) == pytest.approx(interval, abs=5e-5)
    assert pass_rate_interval(cases) == pytest.approx(wilson(passes / 1319, 1319))


def test_repeats_count_for_more_than_their_cases_and_less_than_their_results():
    assert effective_size(TAU_BENCH) == pytest.approx(88.2, abs=0.05)
    assert pass_rate_interval(TAU_BENCH) == pytest.approx((0.3225, 0.5242), abs=5e-5)
    assert clustered_error(TAU_BENCH) == pytest.approx(0.05222, abs=5e-6)


def test_pass_hat_k_and_pass_at_k_match_the_published_figures():
    assert pass_hat_k(TAU_BENCH) == pytest.approx({1: 0.42, 2: 0.2733, 3: 0.22, 4: 0.2}, abs=5e-5)
    assert pass_at_k(TAU_BENCH) == pytest.approx({1: 0.42, 2: 0.5667, 3: 0.66, 4: 0.72}, abs=5e-5)


@pytest.mark.parametrize("cases", [[], [(0, 0)]])
def test_no_results_give_no_figures(cases):
    assert pass_rate_interval(cases) is None
    assert clustered_error(cases) is None
    assert pass_hat_k(cases) == pass_at_k(cases) == {}


@quick
@given(tallies)
def test_an_interval_has_width_and_holds_its_rate(cases):
    low, high = pass_rate_interval(cases)
    assert 0 <= low < high <= 1
    assert low - 1e-12 <= pass_hat_k(cases)[1] <= high + 1e-12


@quick
@given(tallies)
def test_more_tries_make_all_harder_and_any_easier(cases):
    every, some = list(pass_hat_k(cases).values()), list(pass_at_k(cases).values())
    assert every == pytest.approx(sorted(every, reverse=True))
    assert some == pytest.approx(sorted(some))
    assert every[0] == pytest.approx(some[0])

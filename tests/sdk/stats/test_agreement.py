import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.stats.agreement import Agreement, corrected_rate
from evalplatform_sdk.stats.intervals import wilson


def test_kappa_discounts_the_agreement_that_chance_gives():
    table = Agreement(true_passes=20, false_passes=5, true_fails=15, false_fails=10)
    assert (table.rate, table.kappa) == (0.7, 0.4)


def test_figures_that_have_no_meaning_are_none():
    assert Agreement(true_passes=9).kappa is None
    assert (Agreement().rate, Agreement().kappa, Agreement().interval) == (None, None, None)
    assert corrected_rate(Agreement(), passes=5, results=9, cases=9) is None


def test_each_of_the_judges_verdicts_is_corrected_by_its_own_reviews():
    sample = Agreement(true_passes=30, false_passes=10, true_fails=9, false_fails=1)
    estimate = corrected_rate(sample, passes=900, results=1000, cases=1000)
    assert estimate.rate == pytest.approx(0.9 * 0.75 + 0.1 * 0.1)


def test_reviewing_everything_gives_the_peoples_own_rate_and_interval():
    sample = Agreement(true_passes=30, false_passes=10, true_fails=9, false_fails=1)
    estimate = corrected_rate(sample, passes=40, results=50, cases=50)
    assert estimate.interval == pytest.approx(wilson(31 / 50, 50))


@settings(derandomize=True, deadline=None)
@given(
    cells=st.tuples(*[st.integers(0, 5)] * 4).filter(any), more=st.tuples(*[st.integers(0, 9)] * 2)
)
def test_the_interval_has_width_and_holds_the_estimate(cells, more):
    sample = Agreement(*cells)
    results = sample.total + sum(more)
    passes = sample.judge_passes + more[0]
    rate, (low, high) = corrected_rate(sample, passes=passes, results=results, cases=results)
    assert 0 <= low <= rate <= high <= 1
    assert low < high


def test_the_interval_covers_the_truth_that_a_lenient_judge_misses():
    draw, truth, trials = random.Random(1).random, 0.6, 1000
    covered = 0
    for _ in range(trials):
        people = [draw() < truth for _ in range(200)]
        judge = [passed or draw() < 0.5 for passed in people]
        sample = Agreement.of(zip(judge[:50], people[:50], strict=True))
        low, high = corrected_rate(sample, passes=sum(judge), results=200, cases=200).interval
        covered += low <= truth <= high
    assert 0.93 < covered / trials < 0.98

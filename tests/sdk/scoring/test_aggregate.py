import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.scoring.aggregate import Row, decide
from evalplatform_sdk.scoring.cases import Rules


def row(case, score, must_pass=False, functions=1):
    outcome = "error" if score is None else "pass" if score >= 50 else "fail"
    return Row(case, outcome, score, must_pass, functions)


def rows_of(scores):
    return [row(case, score) for case, score in enumerate(scores)]


@pytest.mark.parametrize(
    ("method", "scores", "verdict", "score"),
    [
        ("AVERAGE", [100, 0], "passed", 50),
        ("AVERAGE", [99, 0], "failed", 49.5),
        ("MEDIAN", [100, 40, 40], "failed", 40),
        ("SUM", [100, 100, 30], "passed", 230),
        ("AVERAGE", [100, None], "passed", 100),
        ("AVERAGE", [100, None, None], "inconclusive", 100),
        ("AVERAGE", [0, None], "inconclusive", 0),
        ("AVERAGE", [0, 0, None], "failed", 0),
        ("MEDIAN", [100, 100, None], "inconclusive", 100),
        ("MEDIAN", [0, 0, None], "failed", 0),
        ("SUM", [100, None], "inconclusive", 100),
        ("AVERAGE", [None, None], "inconclusive", None),
    ],
)
def test_the_verdict_holds_whatever_the_unscored_cases_would_be(method, scores, verdict, score):
    assert decide(rows_of(scores), Rules(scoring_method=method))[:2] == (verdict, score)


def test_repeats_are_averaged_before_cases_are_combined():
    rows = [row("a", 100), row("a", 0), row("b", 100), row("b", 100)]
    assert decide(rows, Rules(scoring_method="SUM")).score == 150


def test_a_cancelled_result_is_unscored():
    assert decide([row(1, 60), Row(2, "", None)], Rules()).verdict == "inconclusive"


@pytest.mark.parametrize(("score", "verdict"), [(0, "failed"), (None, "inconclusive")])
def test_a_must_pass_case_decides_despite_the_score(score, verdict):
    decision = decide([*rows_of([100] * 9), row("vital", score, must_pass=True)], Rules())
    assert decision.verdict == verdict
    assert "1 must-pass case" in decision.reason


SCORE = st.floats(0, 100)
METHOD = st.sampled_from(["AVERAGE", "MEDIAN", "SUM"])


@settings(derandomize=True, deadline=None)
@given(score=SCORE, cases=st.integers(1, 30))
def test_cases_that_all_sit_on_the_threshold_pass(score, cases):
    assert decide(rows_of([score] * cases), Rules(pass_threshold=score)).verdict == "passed"


@settings(derandomize=True, deadline=None)
@given(
    results=st.lists(st.tuples(st.integers(0, 4), SCORE, st.booleans()), min_size=1),
    method=METHOD,
    threshold=SCORE,
)
def test_losing_results_to_errors_never_reverses_a_verdict(results, method, threshold):
    rules = Rules(scoring_method=method, pass_threshold=threshold)
    truth = decide([row(case, score) for case, score, _ in results], rules)
    seen = decide([row(case, None if lost else score) for case, score, lost in results], rules)
    assert seen.verdict in (truth.verdict, "inconclusive")


@pytest.mark.parametrize(("scores", "shown"), [([100, 100, 0], "66.7"), ([49.96], "49.96")])
def test_a_reason_rounds_its_score_but_never_across_the_threshold(scores, shown):
    assert decide(rows_of(scores), Rules(pass_threshold=50)).reason.startswith(
        f"The score, {shown},"
    )

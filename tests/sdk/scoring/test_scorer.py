import pytest

from evalplatform_sdk.runtime.messages import Failure
from tests.support.scoring import case_of, run_of, scored, spec

HIT, MISS = spec("contains", value="yes"), spec("contains", value="no")


@pytest.mark.parametrize(("method", "score"), [("AVERAGE", 200 / 3), ("MEDIAN", 100), ("SUM", 200)])
async def test_the_method_combines_a_cases_scores(method, score):
    result = await scored([HIT, HIT, MISS], case_of(), run_of("yes"), scoring_method=method)
    assert (result.outcome, result.score) == ("pass", score)


async def test_the_case_threshold_overrides_the_pass_threshold():
    result = await scored([HIT, MISS], case_of(), run_of("yes"), case_threshold=51)
    assert (result.outcome, result.score) == ("fail", 50)


async def test_a_required_function_must_pass_alone():
    result = await scored([HIT, HIT, MISS | {"required": True}], case_of(), run_of("yes"))
    assert result.outcome == "fail"
    assert [function.passed for function in result.functions] == [True, True, False]


async def test_under_sum_a_required_function_needs_no_more_than_100():
    functions = [HIT, HIT | {"required": True}]
    options = {"scoring_method": "SUM", "case_threshold": 150}
    assert (await scored(functions, case_of(), run_of("yes"), **options)).outcome == "pass"


async def test_a_forbidden_call_fails_a_case_that_no_function_checks_for_it():
    case = case_of(forbidden_tools=["refund"])
    result = await scored([HIT, HIT], case, run_of("yes", calls=["refund"]))
    assert (result.outcome, result.score) == ("fail", 200 / 3)
    assert "refund" in result.functions[-1].reason


async def test_leaving_forbidden_tools_alone_does_not_lift_a_wrong_answer():
    result = await scored([MISS], case_of(forbidden_tools=["refund"]), run_of("yes"))
    assert (result.outcome, result.score) == ("fail", 0)


async def test_forbidden_tools_may_be_a_cases_only_check():
    result = await scored([], case_of(forbidden_tools=["refund"]), run_of("yes"))
    assert (result.outcome, result.score) == ("pass", 100)


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        (spec("tool_calls", forbidden=["refund"]), "fail"),
        (spec("forbidden_tools", forbidden=["refund"]), "fail"),
        (spec("forbidden_tools", forbidden=["refund"]) | {"required": False}, "pass"),
    ],
)
async def test_a_check_for_forbidden_tools_is_required_by_default(check, outcome):
    result = await scored([HIT, HIT, check], case_of(), run_of("yes", calls=["refund"]))
    assert result.outcome == outcome


async def test_a_cases_functions_follow_the_runs_under_keys_of_their_own():
    case = case_of(functions=[MISS, HIT | {"name": "agrees"}])
    result = await scored([HIT], case, run_of("yes"))
    keyed = [(function.key, function.score) for function in result.functions]
    assert keyed == [("contains", 100), ("contains_2", 0), ("agrees", 100)]


async def test_shared_config_reaches_every_function_unless_it_is_overridden():
    shared = {"case_sensitive": False, "team": "billing"}
    functions = ["contains", spec("exact_match", case_sensitive=True), "token_f1"]
    result = await scored(functions, case_of("YES"), run_of("yes"), config=shared)
    assert [function.score for function in result.functions] == [100, 0, 100]
    assert result.functions[1].config == {"case_sensitive": True, "team": "billing"}


async def test_an_agents_failure_is_an_error_and_is_not_scored():
    failure = Failure(kind="agent", message="It is down.")
    result = await scored([HIT], case_of(), run_of("yes", failure=failure))
    assert (result.outcome, result.score, result.failure) == ("error", None, failure)


@pytest.mark.parametrize("budget", [spec("max_cost", dollars=1), spec("max_latency", seconds=1)])
async def test_an_unknown_measure_is_an_error_that_keeps_the_other_scores(budget):
    result = await scored([budget, HIT], case_of(), run_of("yes"))
    assert (result.outcome, result.score, result.failure.kind) == ("error", None, "function")
    assert [function.score for function in result.functions] == [None, 100]


@pytest.mark.parametrize(("measure", "score"), [(0, 100), (1, 100), (1.01, 0)])
async def test_a_budget_includes_its_limit(measure, score):
    budgets = [spec("max_cost", dollars=1), spec("max_latency", seconds=1)]
    run = run_of(cost=measure, duration_ms=measure * 1000)
    assert (await scored(budgets, case_of(), run)).score == score


async def test_a_function_that_this_process_lacks_is_an_error():
    result = await scored(["uninstalled"], case_of(), run_of("yes"))
    assert result.outcome == "error"
    assert "uninstalled" in result.failure.message

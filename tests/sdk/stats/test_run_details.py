from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.run_details import run_details


def test_latency_is_of_finished_answers_and_each_failing_case_is_named_once():
    results = [Result("a", "", "pass", duration_ms=ms) for ms in range(98, 0, -1)]
    results += [Result("b", "", "fail", duration_ms=ms) for ms in (99, 100, None)]
    results += [Result("b", "", "error", duration_ms=9000), Result("waiting", "", "")]

    assert run_details(results) == {
        "latency_ms": {"mean": 50.5, "p50": 50, "p95": 95, "max": 100},
        "failed_cases": ["b"],
        "errored_cases": ["b"],
    }


def test_unknown_latency_is_not_zero():
    assert run_details([Result("a", "", "pass")])["latency_ms"] is None

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.runtime.formats import read_messages, recorded_run
from tests.support.scoring import case_of, run_of, scored, spec

MODES = ("exact", "in_order", "any_order")
FIND_7 = {"name": "find", "arguments": {"id": 7}}


async def passes(expected, run, **config):
    case = case_of(expected_tools=expected)
    results = [await scored([spec("tool_calls", mode=m, **config)], case, run) for m in MODES]
    return [result.outcome == "pass" for result in results]


@pytest.mark.parametrize(
    ("expected", "calls", "by_mode"),
    [
        (["a", "b"], ["a", "b"], [True, True, True]),
        (["a", "b"], ["b", "a"], [False, False, True]),
        (["a"], ["a", "a"], [False, True, True]),
        (["a", "a"], ["a"], [False, False, False]),
        ([], ["a"], [False, True, True]),
        ([], [], [True, True, True]),
        ([FIND_7], [("find", {"id": 8})], [False, False, False]),
        ([FIND_7], [("find", "{not json")], [False, False, False]),
        (["find", FIND_7], [("find", {"id": 7}), ("find", {"id": 8})], [False, False, True]),
    ],
)
async def test_calls_are_matched_one_to_one(expected, calls, by_mode):
    assert await passes(expected, run_of(calls=calls)) == by_mode


async def test_arguments_can_be_left_out_of_the_match():
    run = run_of(calls=[("find", {"id": 7, "why": "asked"})])
    assert not any(await passes([FIND_7], run))
    assert all(await passes([FIND_7], run, ignore_arguments=["why"]))
    assert all(await passes([FIND_7], run, arguments=False))


async def test_a_case_without_expected_tools_is_held_to_its_reference():
    case = case_of(reference=run_of(calls=[("find", {"id": 7})]))
    result = await scored(["tool_calls"], case, run_of(calls=[("find", {"id": 8})]))
    assert result.outcome == "fail"
    assert "arguments.id is 8, not 7" in result.functions[0].reason


NAMES = st.lists(st.sampled_from("abc"), max_size=4)


@settings(derandomize=True, deadline=None)
@given(expected=NAMES, calls=NAMES)
async def test_each_mode_passes_whatever_a_stricter_one_does(expected, calls):
    exact, in_order, any_order = await passes(expected, run_of(calls=calls))
    assert exact <= in_order <= any_order
    assert exact == (expected == calls)
    assert any_order == all(calls.count(name) >= expected.count(name) for name in expected)


@pytest.mark.parametrize(("arguments", "counts"), [(True, [12, 76, 76]), (False, [14, 113, 114])])
async def test_tau_bench_gives_the_known_counts(reference_data, arguments, counts):
    with (reference_data / "tau-bench" / "runs.jsonl").open() as file:
        rows = [json.loads(line) for line in file]
    matches = [
        await passes(
            row["expected_actions"],
            recorded_run(read_messages(row["messages"])),
            arguments=arguments,
        )
        for row in rows
    ]
    assert [sum(mode) for mode in zip(*matches, strict=True)] == counts

import json
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.scoring.json_values import difference, read_json
from tests.support.scoring import case_of, run_of, scored, spec

ORDER = {
    "type": "object",
    "properties": {"id": {"$ref": "#/$defs/id"}, "pattern": {"type": "integer"}},
    "patternProperties": {"^x-": {"type": "integer"}},
    "additionalProperties": False,
    "required": ["id"],
    "$defs": {"id": {"type": "string", "pattern": "^A"}},
}
SLOW, BAIT = "(a|aa)+$", "a" * 80 + "!"


@pytest.mark.parametrize(
    ("function", "expected", "answer", "score", "reason"),
    [
        ("json_schema", None, "[1]", 100, "is JSON"),
        ("json_schema", None, "NaN", 0, "not JSON"),
        ("json_schema", None, "[" * 100_000, 0, "nested too deeply"),
        ("json_schema", None, 'Here: {"a": 1}', 0, "not JSON"),
        (spec("json_schema", embedded=True), None, 'See [x]: {"a": 1}.', 100, "is JSON"),
        (spec("json_schema", negate=True), None, "prose", 100, "not JSON"),
        (
            spec("json_schema", schema=ORDER),
            None,
            '```json\n{"id": "A", "x-a": 1}\n```',
            100,
            "fit",
        ),
        (spec("json_schema", schema=json.dumps(ORDER)), None, '{"id": "B"}', 0, "$.id"),
        (spec("json_schema", schema=ORDER), None, '{"id": "A", "x-a": ""}', 0, "integer"),
        (spec("json_schema", schema=ORDER), None, '{"id": "A", "more": 1}', 0, "more"),
        ("json_match", '{"a": 1, "b": [2]}', '{"b": [2.0], "a": 1}', 100, "expected JSON"),
        ("json_match", '{"a": [1, 2]}', '{"a": [2, 1]}', 0, "$.a[0] is 2, not 1"),
        ("json_match", '{"a": 1}', '{"a": true}', 0, "$.a is true, not 1"),
        ("json_match", '{"a": 1}', '{"a": 1, "b": 2}', 0, "$.b is not expected"),
        ("json_match", ["1", "false"], "false", 100, "expected JSON"),
        (spec("json_match", value={"a": {}}, subset=True), None, '{"a": {"b": 2}}', 100, "JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_json_function_says_where_it_differs(function, expected, answer, score, reason):
    result = await scored([function], case_of(expected), run_of(answer))
    assert result.score == score
    assert reason in result.functions[0].reason


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
RECURSIVE = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "pattern": SLOW,
    "items": {"$ref": "#"},
}


@pytest.mark.parametrize(
    ("schema", "answer", "message"),
    [
        ({"pattern": SLOW}, BAIT, "took more than"),
        (RECURSIVE, [BAIT], "took more than"),
        ({"additionalProperties": False, "patternProperties": {SLOW: {}}}, {BAIT: 1}, "took more"),
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING | {"d40": {}}}, 1, "took more than"),
        ({"items": {"minimum": 0}}, [1] * 200_000, "took more than"),
        ({"contains": True, "unevaluatedItems": False}, [1] * 200_000, "took more than"),
        ({"$ref": "#/$defs/absent"}, 1, "has nothing at"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_schema_that_cannot_finish_is_an_error(monkeypatch, schema, answer, message):
    monkeypatch.setattr(LIMITS, "max_regex_ms", 20)
    function = spec("json_schema", schema=schema)
    result = await scored([function], case_of(), run_of(json.dumps(answer)))
    assert result.outcome == "error"
    assert message in result.failure.message


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | st.text("a`", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None)
@given(one=JSON, other=JSON)
def test_two_values_differ_exactly_when_their_canonical_texts_do(one, other):
    same = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert (difference(one, read_json(f"```json\n{json.dumps(other)}\n```")) is None) == same


@settings(derandomize=True, deadline=None)
@given(items=st.lists(JSON | st.just(1.0), max_size=4))
async def test_items_are_unique_when_no_two_are_equal(items):
    function = spec("json_schema", schema={"uniqueItems": True})
    result = await scored([function], case_of(), run_of(json.dumps(items)))
    unique = all(difference(one, other) for one, other in combinations(items, 2))
    assert result.score == 100 * unique


@pytest.mark.parametrize(("last", "outcome"), [(-1, "pass"), (0, "fail")])
async def test_twenty_thousand_objects_are_checked_for_repeats(last, outcome):
    answer = json.dumps([{"id": number} for number in [*range(20_000), last]])
    function = spec("json_schema", schema={"uniqueItems": True})
    assert (await scored([function], case_of(), run_of(answer))).outcome == outcome

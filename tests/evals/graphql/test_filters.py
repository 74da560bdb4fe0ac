"""Filters, sorting, paging and statistics, held to a plain model of them."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from math import ceil
from random import Random
from uuid import UUID

import pytest
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evals.graphql.json_filters import contains
from evals.models import EvalRun, EvalSet
from tests.support.factories import AgentFactory

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]

START = datetime(2025, 1, 1, tzinfo=UTC)
NAMES = [None, "", "a", "A", "ab", "b", "a%b", "a_b", "a\\b", "é", "É", "null", "it's", "😀"]
SETS = [str(UUID(int=0xABCDEF << shift)) for shift in (4, 60, 100)]
METHODS = ["MEDIAN", "SUM", "AVERAGE"]
TIMEOUTS = [None, 0.5, 1, 180]
DATES = [f"2025-01-01T00:00:00.00{n}Z" for n in range(5)]
CONFIGS = [None, {}, {"a": 1}, {"a": True}, {"a": 1, "b": [1, 2]}, {"b": [2, 1]}, {"b": [2]}]


def operators(values, *, nested=True, **more):
    value = st.sampled_from(values)
    plain = {"eq": value, "ne": value, "in": st.lists(value, max_size=3), **more}
    leaves = some_of(plain)
    return st.recursive(leaves, combined, max_leaves=3) if nested else leaves


def some_of(strategies):
    pairs = (st.tuples(st.just(key), values) for key, values in strategies.items())
    return st.lists(st.one_of(*pairs), max_size=2).map(dict)


def combined(inner):
    return some_of({"and": st.lists(inner, max_size=2), "or": st.lists(inner, max_size=3)})


def bounds(values):
    return dict.fromkeys(("lte", "gte"), st.sampled_from(values))


OPERATORS = {
    "name": operators(NAMES, contains=st.sampled_from([*NAMES, "%", "_"])),
    "eval_set_id": operators(
        [*SETS, "junk", None], contains=st.sampled_from(["0-0", "abc", "ABC"])
    ),
    "scoring_method": operators(METHODS),
    "timeout_in_seconds": operators(TIMEOUTS, **bounds(TIMEOUTS)),
    "createdAt": st.recursive(some_of(bounds(DATES)), combined, max_leaves=3),
    "config": operators(CONFIGS, nested=False, contains=st.sampled_from(CONFIGS)),
}
ENTRIES = st.recursive(
    some_of(OPERATORS), lambda inner: some_of({"AND": st.lists(inner, max_size=2)}), max_leaves=2
)


def text(value):
    return json.dumps(value, sort_keys=True)


def has(value, part):
    if isinstance(value, dict):
        return all(
            key in value
            and (set(want) <= set(value[key]) if key == "b" else text(want) == text(value[key]))
            for key, want in part.items()
        )
    return part in value


MEANING = {
    "eq": lambda value, other: text(value) == text(other),
    "ne": lambda value, other: text(value) != text(other),
    "in": lambda value, others: text(value) in map(text, others),
    "contains": lambda value, part: part is None or (value is not None and has(value, part)),
    "lte": lambda value, bound: bound is None or (value is not None and value <= bound),
    "gte": lambda value, bound: bound is None or (value is not None and value >= bound),
    "and": lambda value, parts: all(holds(value, part) for part in parts),
    "or": lambda value, parts: any(holds(value, part) for part in parts),
}


def holds(value, operators):
    return all(MEANING[name](value, operand) for name, operand in operators.items())


def meets(row, entries):
    return all(
        meets(row, given) if name == "AND" else holds(row[name], given)
        for entry in entries
        for name, given in entry.items()
    )


def in_order(rows, field, direction):
    def key(row):
        value = row[field]
        return (True, 0) if value is None else (False, text(value) if field == "config" else value)

    return sorted(sorted(rows, key=lambda row: row["id"]), key=key, reverse=direction == "DESC")


def group_name(value):
    return "" if value is None else value if isinstance(value, str) else text(value)


@pytest.fixture
def readable(project, editor, admin):
    """Sixty eval runs, of which the editor may read the forty that are returned."""
    agent, random, rows = AgentFactory(project=project), Random(0), []
    for pk in SETS:
        EvalSet.objects.create(pk=pk, project=project, name="Set")
    for number in range(60):
        row = {
            "id": str(UUID(int=random.getrandbits(128))),
            "name": NAMES[number % len(NAMES)],
            "eval_set_id": random.choice(SETS),
            "scoring_method": random.choice(METHODS),
            "timeout_in_seconds": random.choice(TIMEOUTS),
            "config": random.choice(CONFIGS),
        }
        # Stored to the microsecond, and shown to the millisecond.
        tick = random.randrange(len(DATES))
        EvalRun.objects.create(
            **row,
            created_at=START + timedelta(milliseconds=tick, microseconds=200 * tick),
            project=project,
            agent=agent,
            created_by=editor if number < 40 else admin,
            rights_mode="private",
        )
        rows.append(row | {"createdAt": DATES[tick]})
    return rows[:40]


@settings(max_examples=120, suppress_health_check=list(HealthCheck))
@given(
    filters=st.lists(ENTRIES, min_size=1, max_size=2),
    field=st.sampled_from(list(OPERATORS)),
    direction=st.sampled_from(["ASC", "DESC"]),
    limit=st.integers(1, 45),
    page=st.integers(-1, 3),
)
def test_pages_and_groups_agree_with_the_model(
    gql, readable, filters, field, direction, limit, page
):
    matching = in_order([row for row in readable if meets(row, filters)], field, direction)
    number, pages = max(page, 1), ceil(len(matching) / limit)
    sort = {"field": field, "direction": direction}

    found = gql.page("eval_run", filters=filters, sort=sort, limit=limit, page=page)

    expected = matching[(number - 1) * limit : number * limit]
    assert found["items"] == [{"id": row["id"]} for row in expected]
    assert found["pageInfo"] == {
        "itemCount": len(matching),
        "pageCount": pages,
        "currentPage": number,
        "hasPreviousPage": number > 1,
        "hasNextPage": number < pages,
    }
    sizes = Counter(group_name(row[field]) for row in matching)
    largest_first = sorted(sizes.items(), key=lambda group: (-group[1], group[0]))
    assert gql.groups("eval_run", field, filters) == largest_first


JSON = st.recursive(
    st.sampled_from([None, True, 1, 2, "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@pytest.mark.not_sqlite
def test_json_containment_is_that_of_postgresql(db):
    with connection.cursor() as reference:

        @settings(max_examples=300)
        @given(whole=JSON, part=JSON)
        def agree(whole, part):
            reference.execute("SELECT %s::jsonb @> %s::jsonb", [text(whole), text(part)])
            assert contains(whole, part) == reference.fetchone()[0]

        agree()


def test_the_defaults_are_ten_oldest_first_and_one_total(gql, readable):
    oldest = in_order(readable, "createdAt", "ASC")[:10]
    assert gql.page("eval_run")["items"] == [{"id": row["id"]} for row in oldest]
    assert gql.groups("eval_run") == [("total", 40)]
    assert gql.page("eval_run", page=2**31 - 1, limit=10_000)["items"] == []


def test_a_date_may_be_milliseconds_or_have_an_offset(gql, readable):
    def count(bound):
        return gql.groups("eval_run", filters=[{"createdAt": {"gte": bound}}])[0][1]

    expected = sum(row["createdAt"] >= DATES[3] for row in readable)
    assert count(START.timestamp() * 1000 + 3) == count("2025-01-01T02:00:00.003+02:00") == expected


def test_ids_that_are_missing_hidden_or_malformed_are_left_out(gql, readable):
    hidden = EvalRun.objects.exclude(pk__in=[row["id"] for row in readable]).first()
    ids = [readable[5]["id"], str(hidden.pk), "junk", "", SETS[0], readable[2]["id"]]
    found = gql("query ($ids: [ID!]!) { eval_runByIds(ids: $ids) { id } }", ids=ids)
    assert found == [{"id": readable[5]["id"]}, {"id": readable[2]["id"]}]
    for junk in ("junk", "9" * 30, "-1"):
        assert gql.get("user", junk, "id") is None


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ('eval_runOne(sort: {field: "project", direction: ASC}) { id }', "project"),
        ('eval_runOne(sort: {field: "RBAC", direction: ASC}) { id }', "RBAC"),
        ('usersStatistics(groupBy: "password") { count }', "password"),
        ('userOne(filters: [{apikey: {eq: "a"}}]) { id }', "apikey"),
        ("eval_setsPagination(limit: 0) { items { id } }", "limit"),
        ("eval_setOne(filters: [%s]) { id }" % ('{name: {ne: "a"}}' * 201), "CONDITIONS"),
        ("eval_setOne(filters: [{name: %s}]) { id }" % ("{or: " * 13 + "{}" + "}" * 13), "DEPTH"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_argument_is_refused_by_name(gql, query, named):
    code, message = gql.refusal(f"{{ {query} }}")
    assert code == "BAD_USER_INPUT"
    assert named in message


def test_the_largest_filters_that_are_allowed_run(gql, readable):
    deep = {"ne": "a"}
    for level in range(11):
        deep = {"or" if level % 2 else "and": [{"ne": "a"}, deep]}
    for filters in ([{"name": deep}], [{"name": {"ne": "a"}}] * 200):
        assert gql.groups("eval_run", filters=filters) == [("total", 37)]

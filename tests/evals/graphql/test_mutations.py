from uuid import uuid4

import pytest

from evalplatform.accounts.models import Role
from evals.cases.services.cases import update_case
from evals.models import EvalRun, EvalSet, TestCase
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    EvalSetFactory,
    TestCaseFactory,
    finished,
    written,
)
from tests.support.graphql import Graphql, change, creation

pytestmark = pytest.mark.postgres

CASE = (
    "name description inputs expected_output eval_set_id "
    "expected_tools expected_knowledge_sources expected_agent_tools"
)
RUN = (
    "name agent_id eval_set_id eval_functions test_case_ids config scoring_method "
    "pass_threshold timeout_in_seconds rights_mode"
)
RBAC = "RBAC { type users { id rights } roles { id rights } teams { id rights } }"


@pytest.fixture
def agent(project, editor):
    return AgentFactory(project=project, created_by=editor)


def by_id(gql, operation, record_id, fields):
    return gql(f"mutation ($id: ID!) {{ {operation}(id: $id) {{ {fields} }} }}", id=str(record_id))


def test_a_case_comes_back_exactly_as_it_was_given(gql):
    given = {
        "name": "null",
        "description": "true",
        "inputs": [
            {"id": "m1", "role": "user", "parts": [{"type": "text", "text": "{a}"}], "x": [1]},
            {"role": "assistant", "content": "…", "metadata": {"type": "placeholder"}},
        ],
        "expected_output": "007",
        "eval_set_id": gql.create("eval_set", name="Set")["id"],
        "expected_tools": ["lookup"],
        "expected_knowledge_sources": [],
        "expected_agent_tools": None,
    }
    assert gql.create("test_case", CASE, **given) == given
    assert [message.content for message in TestCase.objects.get().value.messages] == ["{a}"]


def test_an_update_keeps_what_is_omitted_and_a_null_clears(gql):
    eval_set = gql.create("eval_set", name="Set")["id"]
    extras = {"description": "Old", "expected_tools": ["a"], "expected_agent_tools": ["b"]}
    case = gql.add_case(fields=f"id {CASE}", eval_set_id=eval_set, **extras)
    cleared = dict.fromkeys([*extras, "eval_set_id"]) | {"name": "New"}
    assert gql.update("test_case", case["id"], f"id {CASE}", **cleared) == case | cleared
    assert TestCase.objects.get().versions.count() == 2


def test_sending_back_what_was_shown_loses_nothing_that_graphql_cannot_say(gql, project):
    tools = [{"name": "refund", "arguments": {"order": 1}}]
    rich = written("Hi", expected=["a", "b"], tags=["vip"], expected_tools=tools, must_pass=True)
    case = TestCaseFactory(eval_set__project=project, case=rich, key="k1")
    shown = gql.get("test_case", case.pk, CASE)
    assert (shown["name"], shown["expected_output"]) == ("k1", '["a", "b"]')
    assert shown["inputs"] == [{"role": "user", "parts": [{"type": "text", "text": "Hi"}]}]

    gql.update("test_case", case.pk, **shown | {"expected_tools": ["lookup", "refund"]})

    expected = rich.dump() | {"expected_tools": [{"name": "lookup"}, *tools]}
    assert TestCase.objects.get().current.content == expected


def test_an_edit_made_elsewhere_shows_in_the_inputs(gql, editor):
    case = TestCase.objects.get(pk=gql.add_case("Old?")["id"])
    update_case(actor=editor, test_case=case, case=written("New?"))
    assert gql.get("test_case", case.pk, "inputs")["inputs"][0]["parts"][0]["text"] == "New?"


def test_an_eval_run_is_private_and_keeps_its_functions_as_given(gql, agent, editor):
    functions = ["contains", {"id": "exact_match", "name": "Same", "config": [], "llm": False}]
    ignored = {"created_by": 999, "createdAt": 0}
    run = gql.add_eval_run(
        agent.pk, {"a": "a"}, f"{RUN} created_by createdAt", eval_functions=functions, **ignored
    )
    assert run["eval_functions"] == functions
    assert (run["rights_mode"], run["timeout_in_seconds"]) == ("private", 180)
    assert run["created_by"] == editor.pk
    assert not run["createdAt"].startswith("1970")


def test_an_eval_run_that_follows_its_set_shows_and_keeps_following_it(gql, agent):
    run = EvalRunFactory(agent=agent, cases=1)
    gql.update("eval_run", run.pk, **gql.get("eval_run", run.pk, RUN) | {"name": "Renamed"})
    added = str(TestCaseFactory(eval_set=run.eval_set).pk)
    found = gql.list("eval_run", "name test_case_ids", test_case_ids={"contains": [added]})
    assert [(r["name"], r["test_case_ids"][1:]) for r in found] == [("Renamed", [added])]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("agent_id", None),
        ("agent_id", "agent-123"),
        ("eval_set_id", lambda: str(EvalSetFactory().pk)),
        ("test_case_ids", lambda: [str(TestCaseFactory().pk)]),
        ("test_case_ids", "all"),
        ("eval_functions", ["no_such_function"]),
        ("eval_functions", [{"id": "llm_as_judge"}]),
        ("eval_functions", "exact_match"),
        ("eval_functions", {}),
        ("eval_functions", [7]),
        ("config", [1]),
        ("pass_threshold", 100.5),
        ("pass_threshold", None),
        ("timeout_in_seconds", 0),
        ("name", "n" * 256),
        ("rights_mode", "everyone"),
        ("rights_mode", ""),
        ("RBAC", {"users": [{"id": "1", "rights": "own"}]}),
        ("RBAC", {"users": [{"id": "987654", "rights": "read"}]}),
        ("RBAC", {"teams": [{"id": str(uuid4()), "rights": "read"}]}),
        ("RBAC", {"roles": [{"id": "admin", "rights": "read"}]}),
    ],
    ids=lambda value: value[:18] if isinstance(value, str) else "",
)
def test_a_bad_eval_run_is_refused_by_field_and_nothing_is_saved(gql, agent, field, value):
    run = EvalRunFactory(agent=agent, name="Before")
    bad = {"name": "After", field: value() if callable(value) else value}
    whole = gql.get("eval_run", run.pk, RUN) | bad
    for code, message in (
        gql.refusal(creation("eval_run"), input=whole),
        gql.refusal(change("eval_run"), id=str(run.pk), input=bad),
    ):
        assert code == "BAD_USER_INPUT"
        assert field in message
    assert [run.name for run in EvalRun.objects.all()] == ["Before"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", " "),
        ("expected_output", None),
        ("expected_output", "x" * (2**20 + 1)),
        ("inputs", "Hello"),
        ("inputs", []),
        ("inputs", [{"role": "robot", "content": "a"}]),
        ("expected_tools", [1]),
        ("expected_tools", [""]),
        ("expected_agent_tools", "a"),
        ("eval_set_id", "set-1"),
    ],
    ids=lambda value: value[:18] if isinstance(value, str) else "",
)
def test_a_bad_case_is_refused_by_field(gql, field, value):
    good = {"name": "A", "inputs": [{"role": "user", "content": "a"}], "expected_output": ""}
    code, message = gql.refusal(creation("test_case"), input=good | {field: value})
    assert code == "BAD_USER_INPUT"
    assert field in message
    assert not TestCase.objects.exists()


def test_text_that_no_database_holds_is_saved_and_found(gql):
    assert gql.create("eval_set", "name", name="a\x00b\ud800")["name"] == "a\ufffdb\ufffd"
    assert len(gql.list("eval_set", name={"contains": "\x00b"})) == 1


def test_grants_are_replaced_whole_and_only_those_of_the_mode_count(gql, agent, viewer, project):
    role = {"id": str(Role.objects.get(project=project, name="viewer").pk), "rights": "write"}
    user = {"id": str(viewer.pk), "rights": "read"}
    run = gql.add_eval_run(agent.pk, {}, rights_mode="users", RBAC={"users": [user]})["id"]

    def after(**changes):
        return gql.update("eval_run", run, RBAC, **changes)["RBAC"]

    assert after(name="Kept") == {"type": "users", "users": [user], "roles": [], "teams": []}
    assert after(RBAC={"roles": [role]}) == {
        "type": "private",
        "users": [],
        "roles": [role],
        "teams": [],
    }
    assert after(rights_mode="roles")["type"] == "roles"
    assert after(RBAC=None)["roles"] == []


def test_another_editor_may_save_a_form_that_leaves_the_sharing_as_it_is(gql, project):
    run = EvalRunFactory(project=project, rights_mode="public")
    form = {"name": "Mine", "rights_mode": "public", "RBAC": {"users": [], "roles": []}}
    assert gql.update("eval_run", run.pk, "name", **form) == {"name": "Mine"}


def test_a_copied_eval_run_is_the_callers_and_private_without_results(gql, editor, project):
    run = finished(project=project, name="Nightly", repeats=2).eval_run
    fields = f"id {RUN} created_by executions {{ id }}"
    copy = by_id(gql, "eval_runsCopyOneById", run.pk, f"item {{ {fields} }} job")
    own = {"name": "Nightly (Copy)", "rights_mode": "private", "created_by": editor.pk}
    new = {"id": copy["item"]["id"], "executions": []}
    assert copy == {"item": gql.get("eval_run", run.pk, fields) | own | new, "job": None}
    assert EvalRun.objects.exclude(pk=run.pk).get().repeats == 2


def test_a_copied_case_is_as_restricted_as_its_original(gql, project, editor, viewer):
    agent = AgentFactory(project=project, created_by=editor, rights_mode="private")
    case = TestCaseFactory(eval_set__project=project, source_agent=agent, source_owner=editor)
    copy = by_id(gql, "test_casesCopyOneById", case.pk, f"item {{ {CASE} }}")["item"]
    assert copy == gql.get("test_case", case.pk, CASE) | {"name": "case-0 (Copy)"}
    assert Graphql.of(viewer).list("test_case") == []


def test_removing_a_set_leaves_its_cases_unassigned_and_its_eval_runs(gql, agent):
    run = gql.add_eval_run(agent.pk, {"a": "a"}, "id eval_set_id")
    assert by_id(gql, "eval_setsRemoveOneById", run["eval_set_id"], "name") == {"name": "Set"}
    assert gql.list("test_case", "eval_set_id") == [{"eval_set_id": None}]
    assert gql.list("eval_run", "id eval_set_id") == [run]
    assert gql.run(run["id"])["count"] == 1


def test_a_removed_eval_run_is_returned_as_it_was_and_takes_its_results(gql, agent):
    run, fields = finished(agent=agent).eval_run, f"{RUN} {RBAC} executions {{ score }}"
    before = gql.get("eval_run", run.pk, fields)
    assert before["executions"] == [{"score": 50}]
    assert by_id(gql, "eval_runsRemoveOneById", run.pk, fields) == before
    assert gql.list("job_result") == []


UPDATE_ONE = """mutation ($where: [FilterEval_set]) {
  eval_setsUpdateOne(where: $where, input: {description: "Hit"}) { item { id } }
}"""
REMOVE_ONE = "mutation ($where: JSON!) { eval_setsRemoveOne(where: $where) { id } }"


def test_where_reaches_the_first_match_alone(gql):
    first, second = (gql.create("eval_set", "id createdAt", name="Twin") for _ in range(2))
    assert gql(UPDATE_ONE, where=[{"name": {"eq": "Twin"}}])["item"]["id"] == first["id"]
    where = {"name": "Twin", "description": None, "createdAt": second["createdAt"]}
    assert gql(REMOVE_ONE, where=where)["id"] == second["id"]
    assert gql.refusal(REMOVE_ONE, where=where)[0] == "NOT_FOUND"
    assert gql.list("eval_set", "description") == [{"description": "Hit"}]


def test_a_where_that_says_nothing_or_nonsense_changes_nothing(gql):
    gql.create("eval_set", name="Safe")
    for where in (None, [], [{}], [{"name": {}}], [{"AND": [{"name": {"contains": None}}]}]):
        assert gql.refusal(UPDATE_ONE, where=where)[0] == "BAD_USER_INPUT"
    for where in ({}, [], "Safe", {"title": "Safe"}, {"name": 1}, {"createdAt": "soon"}):
        assert gql.refusal(REMOVE_ONE, where=where)[0] == "BAD_USER_INPUT"
    assert EvalSet.objects.get(deleted_at=None).description is None

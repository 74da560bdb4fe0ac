import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evalplatform.accounts.models import Role
from evalplatform.accounts.services.teams import create_team
from evalplatform_sdk.scoring.cases import Case
from evals.cases.services.batches import save_cases
from evals.graphql.entities import ENTITIES, JOB_RESULT
from evals.graphql.entity import FILTERED_TYPES
from tests.support.factories import AgentFactory, EvalRunFactory, finished, member

pytestmark = pytest.mark.postgres

TOOLS = [
    {"name": "refund", "description": "Pays Money back.", "url": "https://tools.invalid/refund"},
    {"name": "lookup", "reply": "found"},
]


def test_an_agent_is_shown_by_its_active_revision(gql, project):
    agent = AgentFactory(project=project, revision__spec={"instruction": "null", "tools": TOOLS})
    AgentFactory(project=project, revision=None)
    model = agent.active_revision.llm_model
    model.provider, model.max_context_window = "Acme", 8192
    model.save()
    fields = "instructions providerName modelName maxContextLength active tools rateLimit { name }"
    shown, bare = gql.list("agent", fields)
    assert shown == {
        "instructions": "null",
        "providerName": "Acme",
        "modelName": "echo",
        "maxContextLength": 8192,
        "active": True,
        "tools": [{"id": name, "name": name, "type": "function"} for name in ("refund", "lookup")],
        "rateLimit": None,
    }
    assert bare == dict.fromkeys(shown) | {"active": True, "tools": []}


def test_tools_are_those_of_readable_agents_searched_in_any_case(gql, project):
    AgentFactory.create_batch(2, project=project, revision__spec={"tools": TOOLS})
    hidden = {"tools": [{"name": "secret", "reply": ""}]}
    AgentFactory(project=project, rights_mode="private", revision__spec=hidden)

    def tools(arguments):
        found = gql(f"{{ tools({arguments}) {{ items {{ id }} total page limit }} }}")
        return [tool["id"] for tool in found.pop("items")], *found.values()

    assert tools("page: 0") == (["lookup", "refund"], 2, 1, 100)
    assert tools("page: 2, limit: 1") == (["refund"], 2, 2, 1)
    assert tools('search: "mONEY"')[0] == ["refund"]
    assert tools('category: "other"')[0] == []


def test_the_judge_is_listed_with_its_one_required_key(gql):
    items = gql("{ evals { items { id name llm config { name } } } }")["items"]
    judge = {"id": "llm_as_judge", "name": "LLM as Judge", "llm": True}
    assert judge | {"config": [{"name": "prompt"}]} in items


def test_users_are_the_members_with_their_role_in_this_project(gql, project, editor, stranger):
    machine = member(project, "admin", is_machine=True, first_name="Nightly", last_name="build")
    machine.memberships.create(project=stranger.memberships.get().project, role="viewer")
    roles = {role.name: str(role.pk) for role in Role.objects.filter(project=project)}
    assert [tuple(user.values()) for user in gql.list("user", "id name type role super_admin")] == [
        (editor.pk, editor.username, "user", roles["editor"], False),
        (machine.pk, "Nightly build", "api", roles["admin"], True),
    ]
    assert gql.list("user", type={"ne": "api"}) == [gql.get("user", editor.pk, "id")]
    assert gql.list("user", id={"eq": editor.pk + 0.5}) == []


def test_roles_say_what_they_write(gql):
    found = {r.pop("name"): list(r.values()) for r in gql.list("role", "name evals agents users")}
    assert found == {
        "viewer": ["read", "read", "read"],
        "reviewer": ["read", "read", "read"],
        "editor": ["write", "write", "read"],
        "admin": ["write", "write", "write"],
    }


@pytest.mark.parametrize("entity", ENTITIES, ids=lambda entity: entity.name)
def test_every_field_that_has_a_value_filters_sorts_and_groups_by_it(gql, project, admin, entity):
    create_team(actor=admin, project=project, name="Support")
    finished(["pass", "error"], project=project)
    usable = [
        field
        for field in entity.fields.values()
        if field.kind in FILTERED_TYPES and field.in_filter and (field.column or field.load)
    ]
    rows = gql.list(entity.name, " ".join(field.name for field in usable))
    for field in usable:
        value = rows[0][field.name]
        same = {"gte": value, "lte": value} if field.kind == "Date" else {"eq": value}
        filters, sort = [{field.name: same}], {"field": field.name, "direction": "DESC"}
        expected = {row["id"] for row in rows if row[field.name] == value}
        found = gql.page(entity.name, filters=filters, sort=sort)["items"]
        assert {row["id"] for row in found} == expected, field.name
        assert [size for _, size in gql.groups(entity.name, field.name, filters)] == [len(expected)]


def test_an_execution_names_its_flaky_cases(gql, project):
    run = finished(["pass", "pass", "pass", "fail"], project=project, repeats=2).eval_run
    shown = gql.get("eval_run", run.pk, "executions { flaky_cases }")
    assert shown == {"executions": [{"flaky_cases": ["case-1"]}]}


def count_queries(call):
    with CaptureQueriesContext(connection) as queries:
        answer = call()
    return len(queries), answer


def test_a_page_of_500_results_costs_the_queries_of_a_page_of_5(gql, project):
    run = EvalRunFactory(project=project)
    cases = [Case(key=str(n), messages=[{"role": "user"}], expected="a") for n in range(500)]
    save_cases(actor=run.created_by, eval_set=run.eval_set, cases=cases)
    finished(["pass"] * 500, run)
    filters = [{"label": {"contains": f"eval-run-{run.pk}"}}]

    def results(limit):
        fields = " ".join(JOB_RESULT.fields)
        return gql.page("job_result", fields, limit=limit, filters=filters)["items"]

    def jobs(limit):
        query = f"{{ jobs(queue: eval_runs, limit: {limit}) {{ items {{ data returnvalue }} }} }}"
        return gql(query)["items"]

    def inputs(limit):
        return gql.page("test_case", "inputs expected_tools", limit=limit)["items"]

    gql.list("team")  # A token's first use is recorded.
    for page in (results, jobs, inputs):
        few, _ = count_queries(lambda page=page: page(5))
        many, items = count_queries(lambda page=page: page(500))
        assert (many, len(items)) == (few, 500)


def test_more_eval_runs_cost_no_more_queries(gql, project):
    def page():
        return gql.list("eval_run", "test_case_ids RBAC { type } executions { score } config")

    finished(project=project)
    page()
    one, _ = count_queries(page)
    for _ in range(3):
        finished(project=project)
    assert count_queries(page)[0] == one


def test_a_users_id_is_written_as_a_whole_number_that_finds_them_again(gql, editor):
    (user,) = gql.list("user", "id", id={"eq": editor.pk})

    assert repr(user["id"]) == str(editor.pk)
    assert gql.get("user", user["id"], "id") == user

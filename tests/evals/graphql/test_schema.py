from pathlib import Path

import pytest
from graphql import print_schema

from evals.graphql.entities import ENTITIES as DESCRIBED
from evals.graphql.schema import schema
from evals.models import Execution
from tests.evals.graphql.imp_types import ALWAYS_NULL, COMMON, ENTITIES, ENUMS, INPUTS, OBJECTS

WRITABLE = ("eval_set", "test_case", "eval_run")
FILTERED = ("String", "Float", "Boolean", "Date", "JSON", "scoring_methodEnum")


def written(notation):
    groups = (group.split(": ") for group in notation.split("; ") if group)
    return {name: kind for names, kind in groups for name in names.split(", ")}


def served(type_name):
    return {name: str(field.type) for name, field in schema().type_map[type_name].fields.items()}


def entity_fields(name):
    return written(COMMON) | written(ENTITIES[name])


@pytest.mark.parametrize(("name", "fields"), (OBJECTS | INPUTS).items())
def test_each_type_has_exactly_its_fields(name, fields):
    assert served(name) == written(fields)


@pytest.mark.parametrize(("name", "values"), ENUMS.items())
def test_each_enum_has_exactly_its_values(name, values):
    assert list(schema().type_map[name].values) == values.split(", ")


@pytest.mark.parametrize("name", ENTITIES)
def test_each_entity_and_its_derived_types_have_exactly_their_fields(name):
    fields, title = entity_fields(name), name.capitalize()
    added = {"executions": "[Execution!]!"} if name == "eval_run" else {}
    assert served(name) == fields | added
    assert served(f"{title}PaginationResult") == {"items": f"[{name}]!", "pageInfo": "PageInfo!"}

    kinds = {field: kind.rstrip("!").replace("ID", "String") for field, kind in fields.items()}
    assert served(f"Filter{title}") == {"AND": f"[Filter{title}]"} | {
        field: f"FilterOperator{kind}"
        for field, kind in kinds.items()
        if kind in FILTERED and field not in ("providerName", "modelName")
    }
    if name in WRITABLE:
        del kinds["id"]
        inputs = {field: kind.replace("RBACData", "RBACInput") for field, kind in kinds.items()}
        assert served(f"{name}Input") == inputs
        assert served(f"{name}MutationPayload") == {"item": f"{name}!", "job": "String"}


def signatures(root):
    return {
        name: ({key: str(argument.type) for key, argument in field.args.items()}, str(field.type))
        for name, field in root.fields.items()
    }


def test_the_queries_have_exactly_their_arguments():
    expected = {
        "evals": ("", "EvalPaginationResult"),
        "tools": ("search, category: String; limit, page: Int", "ToolPaginationResult"),
        "queue": ("queue: QueueEnum!", "QueueResult"),
        "jobs": (
            "queue: QueueEnum!; statusses: [JobStateEnum!]; page, limit: Int",
            "JobPaginationResult",
        ),
    }
    for name in ENTITIES:
        title = name.capitalize()
        filters = f"filters: [Filter{title}]"
        expected |= {
            f"{name}ById": ("id: ID!; project: ID" if name == "agent" else "id: ID!", name),
            f"{name}ByIds": ("ids: [ID!]!", f"[{name}]!"),
            f"{name}One": (f"{filters}; sort: SortBy", name),
            f"{name}sPagination": (
                f"limit, page: Int; {filters}; sort: SortBy",
                f"{title}PaginationResult",
            ),
            f"{name}sStatistics": (
                f"{filters}; groupBy: String; limit: Int",
                "[StatisticsResult]!",
            ),
        }
    found = signatures(schema().query_type)
    ours = {"test_casesSearch", "test_casesSimilar", "test_casesDuplicates", "eval_runsSearch"}
    assert found.keys() - expected.keys() == ours
    assert {name: found[name] for name in expected} == {
        name: (written(arguments), kind) for name, (arguments, kind) in expected.items()
    }


def test_the_mutations_have_exactly_their_arguments():
    queue, done = "queue: QueueEnum!", "JobActionReturnPayload"
    expected = {
        "runEval": ("id: ID!; test_case_ids: [ID!]", "RunEvalReturnPayload"),
        "pauseQueue": (queue, done),
        "resumeQueue": (queue, done),
        "drainQueue": (queue, done),
        "deleteJob": (f"{queue}; id: String!", done),
        "retryJob": (f"{queue}; id: String!; deleteOriginal: Boolean", done),
    }
    for name in WRITABLE:
        given, payload = f"input: {name}Input!", f"{name}MutationPayload"
        expected |= {
            f"{name}sCreateOne": (f"{given}; upsert: Boolean", payload),
            f"{name}sCopyOneById": ("id: ID!", payload),
            f"{name}sUpdateOneById": (f"id: ID!; {given}", payload),
            f"{name}sUpdateOne": (f"where: [Filter{name.capitalize()}]; {given}", payload),
            f"{name}sRemoveOneById": ("id: ID!", name),
            f"{name}sRemoveOne": ("where: JSON!", name),
        }
    assert signatures(schema().mutation_type) == {
        name: (written(arguments), kind) for name, (arguments, kind) in expected.items()
    }


def test_only_the_fields_without_meaning_here_are_always_null():
    for entity in DESCRIBED:
        empty = {f.name for f in entity.fields.values() if f.column is None and f.load is None}
        assert empty == set(filter(None, ALWAYS_NULL.get(entity.name, "").split(", ")))


def test_an_execution_has_the_keys_that_the_command_line_prints():
    assert served("Execution").keys() == {*Execution().figures(), "flaky_cases", "by_client"}


def test_the_committed_schema_is_current():
    committed = Path(__file__).parents[3] / "docs" / "schema.graphql"
    assert committed.read_text("utf-8") == print_schema(schema()) + "\n", (
        "Run: python manage.py graphql_schema > docs/schema.graphql"
    )

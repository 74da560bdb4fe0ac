"""Search, similar cases and near-duplicates."""

from typing import Any

from evalplatform.accounts.services.access import find
from evalplatform_sdk.lib.values import Json
from evals.cases.services.search.duplicates import near_duplicates
from evals.cases.services.search.finding import search_cases, search_eval_runs, similar_cases
from evals.cases.services.search.results import Found
from evals.graphql.context import Context
from evals.graphql.entities import EVAL_RUN, TEST_CASE
from evals.graphql.entity import Entity, Operations
from evals.graphql.rows import read_by_ids
from evals.models import EvalSet, TestCase


def cases_by_query(context: Context, **given: Any) -> Json:
    found = search_cases(project=context.project, **_arguments(context, given))
    return _result(TEST_CASE, context, found, item="record")


def cases_like(context: Context, id: str, **given: Any) -> Json:
    test_case = find(context.visible(TestCase), id)
    found = similar_cases(test_case=test_case, **_arguments(context, given))
    return _result(TEST_CASE, context, found, item="record")


def duplicates(context: Context, **given: Any) -> Json:
    found = near_duplicates(**_arguments(context, given))
    return _result(TEST_CASE, context, found, item="case", original="original")


def eval_runs_by_query(context: Context, **given: Any) -> Json:
    found = search_eval_runs(project=context.project, **_arguments(context, given))
    return _result(EVAL_RUN, context, found, item="record")


def _arguments(context: Context, given: Json) -> Json:
    """A null leaves the service's default."""
    arguments = {name: value for name, value in given.items() if value is not None}
    if "eval_set_id" in arguments:
        arguments["eval_set"] = find(context.visible(EvalSet), arguments.pop("eval_set_id"))
    return arguments | {"actor": context.actor}


def _result(entity: Entity, context: Context, found: Found[Any], **records: str) -> Json:
    """`records` maps each GraphQL field of an item to the attribute that holds its record."""
    ids = [getattr(item, name).pk for item in found.items for name in records.values()]
    rows = {row["id"]: row for row in read_by_ids(entity, context, ids)}
    items = [
        {field: rows.get(getattr(item, name).pk) for field, name in records.items()}
        | {"score": item.score}
        for item in found.items
    ]
    return {"items": items, "by": found.by, "notice": found.notice}


QUERIES: Operations = {
    "test_casesSearch": cases_by_query,
    "test_casesSimilar": cases_like,
    "test_casesDuplicates": duplicates,
    "eval_runsSearch": eval_runs_by_query,
}

from collections import defaultdict
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, cast
from uuid import UUID

from agents.models import Agent
from evalplatform.accounts.models import RightsMode
from evalplatform_sdk.lib.values import Json
from evals.eval_runs.services import (
    copy_eval_run,
    create_eval_run,
    delete_eval_run,
    update_eval_run,
)
from evals.executions.services.listing import without_reruns
from evals.graphql.columns import as_float
from evals.graphql.context import Context
from evals.graphql.entities.rbac import apply_sharing, sharing_fields
from evals.graphql.entity import EMBEDDING_FIELDS, Entity, Field, stored
from evals.graphql.errors import naming
from evals.models import EvalRun, EvalSet, Execution, JobResult, TestCase
from evals.models.executions import ExecutionQuerySet

# The services' names for fields.
RENAMED = {"eval_functions": "functions", "test_case_ids": "case_ids"}
RELATIONS = {"agent_id": Agent, "eval_set_id": EvalSet}
SHARING = ("rights_mode", "RBAC")


def _load_case_ids(context: Context, ids: list[UUID]) -> dict[UUID, list[str]]:
    runs = list(EvalRun.objects.filter(pk__in=ids).values_list("pk", "case_ids", "eval_set"))
    followed = {set_id for _, listed, set_id in runs if listed is None}
    cases = context.visible(TestCase).filter(eval_set__in=followed).order_by("position", "pk")
    in_set = defaultdict(list)
    for set_id, pk in cases.values_list("eval_set", "pk"):
        in_set[set_id].append(str(pk))
    return {pk: in_set[set_id] if listed is None else listed for pk, listed, set_id in runs}


def _load_executions(context: Context, ids: list[UUID]) -> dict[Any, list[Json]]:
    visible = cast(ExecutionQuerySet, context.visible(Execution))
    executions = without_reruns(visible.filter(eval_run__in=ids)).with_origin()
    figures: dict[Any, list[Json]] = {pk: [] for pk in ids}
    for execution in executions.order_by("-created_at").defer("frozen_plan", "reference_ids"):
        # A function, so that it costs a query only where it is asked for.
        flaky = {"flaky_cases": partial(_flaky_cases, context, execution)}
        origin = {"by_client": execution.by_client}
        figures[execution.eval_run_id].append(execution.figures() | flaky | origin)
    return figures


def _flaky_cases(context: Context, execution: Execution, _info: object) -> list[str]:
    if not execution.summary.get("flaky_count"):
        return []
    flaky = JobResult.objects.of(execution, context.actor).filter(repeat=0).flaky_in(execution)
    return list(flaky.in_order().values_list("case__key", flat=True))


class EvalRunWriter:
    def create(self, context: Context, values: Json) -> EvalRun:
        given = {name: value for name, value in values.items() if value is not None}
        with _schema_names():
            eval_run = create_eval_run(
                actor=context.actor,
                project=context.project,
                rights_mode=given.get("rights_mode", RightsMode.PRIVATE),
                **_fields(context, given),
            )
        apply_sharing(context, eval_run, given)
        return eval_run

    def update(self, context: Context, record: EvalRun, changes: Json) -> None:
        with _schema_names():
            update_eval_run(actor=context.actor, eval_run=record, **_fields(context, changes))
        apply_sharing(context, record, changes)

    def copy(self, context: Context, record: EvalRun, name: str) -> EvalRun:
        return copy_eval_run(actor=context.actor, eval_run=record, name=name)

    def remove(self, context: Context, record: EvalRun) -> None:
        delete_eval_run(actor=context.actor, eval_run=record)


def _schema_names() -> AbstractContextManager[None]:
    return naming(**{theirs: ours for ours, theirs in RENAMED.items()})


def _fields(context: Context, values: Json) -> Json:
    fields = {}
    for name, value in values.items():
        if name in RELATIONS:
            fields[name.removesuffix("_id")] = context.named(RELATIONS[name], name, value)
        elif name not in SHARING:
            fields[RENAMED.get(name, name)] = value
    return fields


EVAL_RUN = Entity(
    "eval_run",
    "A reusable configuration. `runEval` launches an execution of it.",
    lambda context: context.visible(EvalRun),
    [
        Field("name", "String", "name"),
        Field("eval_set_id", "String!", "eval_set_id", holds_uuid=True),
        Field("agent_id", "String!", "agent_id", holds_uuid=True),
        Field("eval_functions", "JSON!", load=stored(EvalRun, "functions")),
        Field("test_case_ids", "JSON!", load=_load_case_ids),
        Field("config", "JSON", load=stored(EvalRun, "config")),
        Field("scoring_method", "scoring_methodEnum!", "scoring_method"),
        Field("pass_threshold", "Float!", "pass_threshold"),
        Field("timeout_in_seconds", "Float", "timeout_in_seconds"),
        Field("created_by", "Float!", as_float("created_by_id"), read_only=True),
        Field("executions", "[Execution!]!", load=_load_executions, read_only=True),
        *sharing_fields(EvalRun),
        *EMBEDDING_FIELDS,
    ],
    EvalRunWriter(),
)

import re
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Run, Usage
from evals.executions.services.queue import JOB_STATE
from evals.graphql.columns import Joined, UuidText, as_float, constant
from evals.graphql.context import Context
from evals.graphql.entity import Entity, Field, always_null, stored
from evals.graphql.messages import with_parts
from evals.models import JobResult

JOB_NAME = "eval_run"
LABEL = Joined(Value("eval-run-"), UuidText("execution__eval_run"), Value("-"), UuidText("case"))
LABEL_START = re.compile(r"eval-run-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def _of_labelled_run(text: str) -> Q:
    """Clients poll by this part of the label, which should not read every result of the project."""
    start = LABEL_START.match(text)
    return Q(execution__eval_run=start[1]) if start else Q()


def _latest(results: QuerySet[Any], filtered: set[str]) -> QuerySet[Any]:
    if "execution_id" in filtered:
        return results
    later = JobResult.objects.filter(
        case=OuterRef("case"),
        execution__eval_run=OuterRef("execution__eval_run"),
        execution__created_at__gt=OuterRef("execution__created_at"),
    )
    return results.filter(~Exists(later), execution__eval_run__isnull=False)


def load_metadata(_: Context, ids: list[UUID]) -> dict[UUID, Json]:
    completed = JobResult.objects.filter(pk__in=ids, state=JobResult.State.COMPLETED)
    columns = ("pk", "execution__eval_run", "case", "functions", "transcript__content")
    found = {row[0]: _metadata(*row) for row in completed.values_list(*columns).iterator()}
    return {pk: found.get(pk, {}) for pk in ids}


def _metadata(
    pk: UUID, eval_run_id: UUID | None, case_id: UUID, functions: list[Json], content: Json | None
) -> Json:
    run = Run.model_validate(content or {"messages": []})
    usage = run.usage or Usage()
    tokens = {
        "totalTokens": usage.total_tokens,
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "reasoningTokens": usage.reasoning_tokens,
        "cachedInputTokens": usage.cached_input_tokens,
    }
    return {
        "messages": [{"id": f"{pk}-{n}", **with_parts(m)} for n, m in enumerate(run.messages)],
        "function_results": [
            {
                "eval_run_id": eval_run_id and str(eval_run_id),
                "test_case_id": str(case_id),
                "eval_function_id": function["id"],
                "eval_function_name": function["name"],
                "eval_function_config": function.get("config", {}),
                "result": function.get("score"),
                "reason": function.get("reason", ""),
            }
            for function in functions
        ],
        "duration": run.duration_ms,
        # An agent that reports no usage has unknown counts, not zeros.
        "tokens": tokens if run.usage else dict.fromkeys(tokens),
    }


JOB_RESULT = Entity(
    "job_result",
    "One repeat of one case in one execution. Lists hold only the latest of each case of each "
    "eval run, unless a filter names `execution_id`.",
    lambda context: context.visible(JobResult),
    [
        Field("job_id", "String", "pk", holds_uuid=True),
        Field("state", "String", JOB_STATE),
        Field("label", "String", LABEL, shortcut=_of_labelled_run),
        Field("type", "String", constant(JOB_NAME, TextField())),
        Field("execution_id", "String", "execution_id", holds_uuid=True),
        Field("tries", "Float", as_float("tries")),
        Field("result", "JSON", "score"),
        Field("error", "JSON", load=stored(JobResult, "error")),
        Field("metadata", "JSON", load=load_metadata),
        *always_null("String", "item", "context", "trigger", "session", "workflow"),
        *always_null("JSON", "trigger_metadata"),
    ],
    listed=_latest,
)

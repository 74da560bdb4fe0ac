"""An execution's results as plain records, read a few at a time. Every export starts here."""

from collections.abc import Iterator

from evalplatform.lib.large_rows import large_rows
from evalplatform_sdk.files.result_record import result_record
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Run
from evalplatform_sdk.scoring.cases import Case
from evals.models import Execution
from evals.models.results import JobResultQuerySet

# Read as plain values: model instances refer to each other, and would wait for the collector.
FIELDS = (
    "case__key",
    "repeat",
    "outcome",
    "score",
    "must_pass",
    "warnings",
    "version__fingerprint",
)
LARGE_FIELDS = ("error", "functions", "version__content", "transcript__content")


def result_records(
    execution: Execution, results: JobResultQuerySet, *, instruction: bool = False
) -> Iterator[Json]:
    """Without `instruction`, a transcript's system messages are left out."""
    # On every line, so that a file can stand as a baseline and a cut one is noticed.
    about_the_execution = {
        "execution": str(execution.pk),
        "suite": execution.name,
        "partial": execution.partial,
        "total_count": execution.total_count,
        "scoring": execution.plan.scoring_digests,
    }
    for row in large_rows(results.in_order(), FIELDS, LARGE_FIELDS):
        yield _record(row, instruction) | about_the_execution


def function_keys(results: JobResultQuerySet) -> list[str]:
    """Cases bring functions of their own, so the plan does not list them all."""
    marks = results.in_order().values_list("marks", flat=True).iterator()
    return list(dict.fromkeys(key for each in marks for key in each))


def _record(row: Json, instruction: bool) -> Json:
    case = Case.model_validate(row["version__content"] | {"key": row["case__key"]})
    run = Run.model_validate(content) if (content := row["transcript__content"]) else None
    record = result_record(case, row["repeat"], run, row | {"failure": row["error"]}, instruction)
    return record | {
        "must_pass": row["must_pass"],
        "result": str(row["pk"]),
        "fingerprint": row["version__fingerprint"],
    }

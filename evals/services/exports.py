"""Executions, sets and eval runs as files. Each holds only what its actor may see."""

from collections.abc import Collection, Iterator
from typing import Any

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_visible
from evalplatform.lib.downloads import Download
from evalplatform.lib.large_rows import large_rows
from evalplatform_sdk.files.results_writer import junit_of, result_rows
from evalplatform_sdk.files.set_writer import SET_FORMATS, json_line, set_chunks
from evalplatform_sdk.files.sheets import csv_chunks, xlsx_chunks
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.cases import Case
from evals.models import EvalSet, Execution, JobResult, TestCase
from evals.models.cases import TestCaseQuerySet
from evals.services.report import report_chunks
from evals.services.result_records import function_keys, result_records

EXECUTION_FORMATS = ("jsonl", "csv", "xlsx", "junit", "html")


def export_execution(*, actor: User, execution: Execution, format: str) -> Download:
    """Results that have no outcome yet are left out, or in JUnit marked as skipped."""
    require_visible(actor, execution)
    _check_format(format, EXECUTION_FORMATS, "An execution")
    if format == "junit":
        return junit_download(actor=actor, execution=execution)
    results = JobResult.objects.of(execution, actor).exclude(outcome="")
    instruction = Revision.objects.visible_to(actor).filter(pk=execution.revision_id).exists()
    if format == "html":
        chunks = report_chunks(execution, results, instruction=instruction)
        return Download(str(execution), format, chunks)
    records = result_records(execution, results, instruction=instruction)
    if format == "jsonl":
        return Download(str(execution), format, map(json_line, records))
    rows = result_rows(records, function_keys(results))
    chunks = csv_chunks(rows) if format == "csv" else xlsx_chunks(rows, "Results")
    return Download(str(execution), format, chunks)


def junit_download(*, actor: User, execution: Execution, **additions: Any) -> Download:
    require_visible(actor, execution)
    records = result_records(execution, JobResult.objects.of(execution, actor))
    chunks = junit_of(execution.name, records, execution.plan.options.repeats, **additions)
    return Download(str(execution), "xml", chunks)


def export_set(*, actor: User, eval_set: EvalSet, format: str) -> Download:
    """A file that imports again unchanged."""
    require_visible(actor, eval_set)
    _check_format(format, SET_FORMATS, "A set")
    cases = TestCase.objects.visible_to(actor).filter(eval_set=eval_set)
    return Download(eval_set.name, format, set_chunks(exported_cases(cases), format))


def exported_cases(cases: TestCaseQuerySet) -> Iterator[Case]:
    for row in large_rows(cases.in_order(), ["key"], ["current__content"]):
        yield Case.model_validate(row["current__content"] | {"key": row["key"]})


def _check_format(format: str, offered: Collection[str], subject: str) -> None:
    if format not in offered:
        raise Invalid(f"{subject} exports as: {', '.join(offered)}.", field="format")

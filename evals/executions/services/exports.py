"""An execution as a file, with only the results that its actor may see."""

from collections.abc import Iterator
from typing import Any

from agents.models import Revision
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_visible
from evalplatform.lib.downloads import Download, check_format
from evalplatform_sdk.files.results_writer import junit_of, result_rows
from evalplatform_sdk.files.set_writer import json_line
from evalplatform_sdk.files.sheets import csv_chunks, xlsx_chunks
from evals.executions.services.listing import visible_decision
from evals.executions.services.report import report_chunks
from evals.executions.services.result_records import function_keys, result_records
from evals.models import Execution, JobResult
from evals.models.results import JobResultQuerySet

EXECUTION_FORMATS = ("jsonl", "csv", "xlsx", "junit", "html")


def export_execution(
    *, actor: User, execution: Execution, format: str, only: JobResultQuerySet | None = None
) -> Download:
    """Results that have no outcome yet are left out, or in JUnit marked as skipped.

    `only` holds the results that a list's filters matched.
    """
    require_visible(actor, execution)
    check_format(format, EXECUTION_FORMATS, "An execution")
    name, results = str(execution), JobResult.objects.of(execution, actor)
    if only is not None:
        name, results = f"Filtered {name}", only.of(execution, actor)
    if format == "junit":
        return Download(name, "xml", _junit_chunks(execution, results))
    results = results.exclude(outcome="")
    instruction = Revision.objects.visible_to(actor).filter(pk=execution.revision_id).exists()
    if format == "html":
        decision = visible_decision(actor, execution)
        chunks = report_chunks(execution, results, instruction=instruction, decision=decision)
        return Download(name, format, chunks)
    records = result_records(execution, results, instruction=instruction)
    if format == "jsonl":
        return Download(name, format, map(json_line, records))
    rows = result_rows(records, function_keys(results))
    chunks = csv_chunks(rows) if format == "csv" else xlsx_chunks(rows, "Results")
    return Download(name, format, chunks)


def junit_download(*, actor: User, execution: Execution, **additions: Any) -> Download:
    require_visible(actor, execution)
    chunks = _junit_chunks(execution, JobResult.objects.of(execution, actor), **additions)
    return Download(str(execution), "xml", chunks)


def _junit_chunks(
    execution: Execution, results: JobResultQuerySet, **additions: Any
) -> Iterator[bytes]:
    records = result_records(execution, results)
    return junit_of(execution.name, records, execution.plan.options.repeats, **additions)

"""One result: what the agent did, what was expected, and why it scored as it did."""

from itertools import islice
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.models import Agent
from evalplatform.accounts.models import RoleName
from evalplatform.accounts.services.access import is_visible
from evalplatform.web import PageRequest, open_record, page
from evalplatform_sdk.runtime.messages import Run
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.json_values import differences
from evalplatform_sdk.stats.diffs import as_text, diff_words
from evals.cases.services.conversations import can_freeze, freeze_conversation
from evals.executions.pages.filters import filtered_results
from evals.executions.services import history
from evals.models import EvalSet, JobResult
from evals.production.pages.transcripts import download_run

MOST_DIFFERENCES = 200


@page()
def result_detail(request: PageRequest, pk: UUID) -> HttpResponse:
    result = _open(request, pk)
    execution = result.execution
    listed, _ = filtered_results(request, execution)
    executions = history.history(actor=request.user, execution=execution)
    cells = history.case_cells(executions, [result.case_id])[result.case_id]
    case, run = result.version.value, result.transcript and result.transcript.run
    context = {
        "result": result,
        "execution": execution,
        "options": execution.plan.options,
        "case": case,
        "run": run,
        "state_differences": _state_differences(case, run) if run else [],
        "functions": sorted(result.function_results, key=lambda function: bool(function.passed)),
        "divergence": _divergence(result),
        "previous": listed.beside(result, forwards=False),
        "next": listed.beside(result, forwards=True),
        "history": [cell for cell in cells if cell],
        "repeats": sorted(cells[-1].trials, key=lambda trial: trial.repeat) if cells[-1] else [],
        "sees_agent": _sees_agent(request, result),
        "may_freeze": _may_freeze(request, result),
    }
    return render(request, "executions/results/detail.html", context)


@page()
def download_transcript(request: PageRequest, pk: UUID) -> HttpResponse:
    """The messages whole, however much of them the page had to cut."""
    result = _open(request, pk)
    run = result.transcript.run if result.transcript else Run(messages=[])
    return download_run(run, result.pk, instruction=_sees_agent(request, result))


@require_POST
@page(role=RoleName.EDITOR)
def freeze(request: PageRequest, pk: UUID) -> HttpResponse:
    test_case, is_new = freeze_conversation(actor=request.user, result=_open(request, pk))
    said = "is now a fixed case" if is_new else "was frozen before, as this case"
    messages.success(request, f"The conversation {said}.")
    return redirect(test_case)


def _may_freeze(request: PageRequest, result: JobResult) -> bool:
    if not (result.transcript and can_freeze(result.transcript.run)):
        return False
    return EvalSet.objects.editable_by(request.user).filter(cases=result.case_id).exists()


def _whole() -> QuerySet[JobResult]:
    related = ("execution__agent", "execution__revision", "case", "version", "transcript")
    return JobResult.objects.select_related(*related)


def _open(request: PageRequest, pk: UUID) -> JobResult:
    return open_record(request, _whole, pk)


def _sees_agent(request: PageRequest, result: JobResult) -> bool:
    return is_visible(request.user, Agent, result.execution.agent_id)


def _state_differences(case: Case, run: Run) -> list[tuple[str, list[str]]]:
    """All of them, even those that the eval run's `final_state` is set to overlook."""
    shown = []
    for name, other in (("expected", case.expected_state), ("starting", case.state)):
        if other is not None and run.state is not None:
            found = differences(other, run.state)
            lines = list(islice(found, MOST_DIFFERENCES))
            if more := sum(1 for _ in found):
                lines.append(f"and {more:,} more")
            shown.append((f"Compared with the {name} state", lines))
    return shown


def _divergence(result: JobResult) -> dict[str, Any] | None:
    if not result.error or result.error["kind"] != "diverged":
        return None
    detail = result.error.get("detail", {})
    recorded, made = (
        f"{call['name']}({as_text(call['arguments'])})" if call else ""
        for call in (detail.get("nearest"), detail.get("call"))
    )
    return dict(zip(("recorded", "made"), diff_words(recorded, made), strict=True))

"""What the commands share about executions that are stored here."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar
from uuid import UUID

import click
from django.db.models import Model, QuerySet

from evalplatform.accounts.models import User
from evalplatform_sdk.lib.errors import Invalid, NotFound
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.verdict import SHOWN_PER_OUTCOME, FailedResult, first_cases
from evals.executions.services.budgets import set_budget
from evals.models import Execution, JobResult

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document on stdout."
)
ID_START = re.compile(r"[0-9a-f]{6,32}")
M = TypeVar("M", bound=Model)


def find_execution(actor: User, text: str) -> Execution:
    """By its id, or by the start of it, as pages show."""
    if execution := find_by_id(Execution.objects.visible_to(actor), text):
        return execution
    raise NotFound(f"There is no execution {text}.")


def find_by_id(records: QuerySet[M], text: str) -> M | None:
    start = text.strip().lower().replace("-", "")
    if not ID_START.fullmatch(start):
        raise Invalid(f"{text!r} is not an execution's id. `evalplatform run` prints it first.")
    span = UUID(start.ljust(32, "0")), UUID(start.ljust(32, "f"))
    found = list(records.filter(pk__range=span)[:2])
    if len(found) > 1:
        plural = records.model._meta.verbose_name_plural
        raise Invalid(f"Several {plural}' ids start with {text}. Give more of it.")
    return found[0] if found else None


def raise_caps(actor: User, execution: Execution, **caps: Any) -> None:
    """A cap that is None stays as it is."""
    if raised := {name: cap for name, cap in caps.items() if cap is not None}:
        kept: Json = {"max_cost": execution.max_cost, "max_tokens": execution.max_tokens}
        set_budget(actor=actor, execution=execution, wake=False, **kept | raised)


def figures_of(execution: Execution) -> Json:
    """With repeats, they include the ids of the flaky cases."""
    figures = execution.figures()
    if execution.plan.options.repeats > 1:
        flaky = JobResult.objects.filter(execution=execution, repeat=0).flaky_in(execution)
        figures["flaky_cases"] = list(flaky.in_order().values_list("case__key", flat=True))
    return figures


def first_shortfalls(execution: Execution) -> Iterator[FailedResult]:
    enough = SHOWN_PER_OUTCOME * execution.plan.options.repeats
    results = execution.results.order_by("-must_pass", "position")
    results = results.select_related("case", "version", "transcript")
    for outcome in ("fail", "error"):
        yield from first_cases(map(_shortfall, results.filter(outcome=outcome)[:enough]))


def _shortfall(result: JobResult) -> FailedResult:
    answer = result.transcript.output if result.transcript else ""
    question = result.version.input_text
    return FailedResult(result.outcome, result.case.key, question, answer, result.reason)

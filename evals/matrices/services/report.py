"""What a matrix shows: its variants' figures, and which one to choose."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_visible
from evalplatform_sdk.lib.text import quote
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.run_details import run_details
from evalplatform_sdk.stats.variants import Choice, Rank, VariantResults, choose_variant
from evals.comparisons.services.comparisons import read_side
from evals.models import Execution, Matrix

Status = Execution.Status
MatrixStatus = Literal["running", "paused", "stopped", "completed"]

ABRIDGED = "Some cases are hidden from you. The choice rests on those that you may see."
PARTIAL = "This matrix ran only some of the cases."


class Row(NamedTuple):
    execution: Execution
    # Both are known once no variant is running or paused.
    rank: Rank | None
    details: Json


@dataclass(frozen=True)
class MatrixReport:
    matrix: Matrix
    status: MatrixStatus
    choice: Choice
    rows: list[Row]

    @property
    def cost(self) -> float | None:
        known = [row.execution.cost for row in self.rows if row.execution.cost is not None]
        return sum(known) if known else None

    @property
    def tokens(self) -> int:
        return sum(row.execution.tokens for row in self.rows)

    def figures(self) -> Json:
        """The figures that every interface reports, under the keys of `run --json`."""
        first = self.rows[0].execution
        return {
            "id": str(self.matrix.pk),
            "name": first.name,
            "status": self.status,
            "margin": self.matrix.margin,
            **self.choice.model_dump(exclude={"ranks"}),
            "cost": self.cost,
            "tokens": self.tokens,
            "max_cost": first.max_cost,
            "max_tokens": first.max_tokens,
            "variants": [_figures(row) for row in self.rows],
        }


def _figures(row: Row) -> Json:
    execution = row.execution
    rank = row.rank.model_dump(mode="json") if row.rank else dict.fromkeys(Rank.model_fields)
    own = {
        "name": execution.variant,
        "revision_id": str(execution.revision_id),
        "is_candidate": execution.kind != Execution.Kind.VARIANT,
    }
    return execution.figures() | row.details | rank | own


def variants_of(matrix: Matrix) -> list[Execution]:
    related = matrix.executions.select_related("agent", "revision", "project")
    return list(related.defer("revision__content").order_by("created_at"))


def matrix_report(*, actor: User, matrix: Matrix) -> MatrixReport:
    require_visible(actor, matrix)
    executions = variants_of(matrix)
    if waiting := _waiting(executions):
        status, summary = waiting
        rows = [Row(each, None, run_details(())) for each in executions]
        return MatrixReport(matrix, status, Choice(summary=summary), rows)
    completed = [each for each in executions if each.status == Status.COMPLETED]
    sides = {each: read_side(actor=actor, execution=each) for each in completed}
    results = {each: side.results for each, side in sides.items()}
    choice = choose_variant(
        [
            VariantResults(
                each.variant, results.get(each), each.verdict == Execution.Verdict.FAILED
            )
            for each in executions
        ],
        matrix.margin,
    )
    notes = [
        f"{quote(each.variant)} stopped: {quote(each.message, 500)}"
        for each in executions
        if each.message
    ]
    notes += [PARTIAL] * executions[0].partial
    notes += [ABRIDGED] * any(side.abridged for side in sides.values())
    return MatrixReport(
        matrix,
        "completed" if len(completed) == len(executions) else "stopped",
        choice.model_copy(update={"notes": [*choice.notes, *notes]}),
        [
            Row(each, choice.ranks.get(each.variant), run_details(results.get(each, ())))
            for each in executions
        ],
    )


def _waiting(executions: list[Execution]) -> tuple[MatrixStatus, str] | None:
    if any(each.status in Execution.RUNNABLE for each in executions):
        ended = sum(each.ended_count for each in executions)
        total = sum(each.total_count for each in executions)
        return "running", f"Running: {ended:,} of {total:,} results."
    paused = (each.message for each in executions if each.status == Status.PAUSED)
    return next((("paused", message) for message in paused), None)

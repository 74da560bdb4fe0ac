"""Goes on with an execution."""

import json

import click

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.lib.values import Json
from evals.comparisons.cli.launched import Launched, Stored, server_option
from evals.executions.cli.executions import find_execution
from evals.executions.cli.verdict import exit_code, print_verdict
from evals.executions.services import control


@click.command()
@click.argument("execution_id", metavar="ID")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout.")
@click.option(
    "--retry-unsafe",
    is_flag=True,
    help="Also retry cases that may already have had a side effect.",
)
@click.option("--max-cost", type=float, help="Raise the execution's cap on cost, in dollars.")
@click.option("--max-tokens", type=int, help="Raise the execution's cap on tokens.")
@server_option
def resume(
    execution_id: str,
    as_json: bool,
    retry_unsafe: bool,
    max_cost: float | None,
    max_tokens: int | None,
    server: str | None,
) -> None:
    """Finish what is waiting, and retry what errored. Exit codes are those of `run`."""
    asked: Json = {"retry_unsafe": retry_unsafe, "max_cost": max_cost, "max_tokens": max_tokens}
    execution: Launched
    if server is None:
        execution = _resume_here(execution_id, **asked)
    else:
        from evals.comparisons.cli import remote

        execution = remote.resume(server, execution_id, **asked)

    execution.follow()
    figures = execution.figures()
    if as_json:
        click.echo(json.dumps(figures, indent=2))
    else:
        print_verdict(figures, execution.failed_results(), execution.resume_options)
    click.get_current_context().exit(exit_code(figures))


def _resume_here(
    execution_id: str, *, retry_unsafe: bool, max_cost: float | None, max_tokens: int | None
) -> Stored:
    actor, _ = ensure_owner()
    execution = find_execution(actor, execution_id)
    if (max_cost, max_tokens) != (None, None):
        control.set_budget(
            actor=actor,
            execution=execution,
            max_cost=execution.max_cost if max_cost is None else max_cost,
            max_tokens=execution.max_tokens if max_tokens is None else max_tokens,
            wake=False,
        )
    control.resume(actor=actor, execution=execution, retry_unsafe=retry_unsafe, local=True)
    click.echo(execution.pk, err=True)
    if execution.leases.exists():
        click.echo("Another process holds some cases. If it died, they are soon free.", err=True)
    return Stored(actor, execution)

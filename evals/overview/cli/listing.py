"""`evalplatform list`."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

import click
from rich.cells import cell_len, set_cell_size

from evalplatform_sdk.lib.text import one_line
from evalplatform_sdk.lib.values import Json
from evals.comparisons.cli.launched import server_option
from evals.executions.cli.api import connect
from evals.executions.cli.executions import json_option


class Listing(NamedTuple):
    route: str
    # The few fields that tell one record from another.
    brief: Callable[[Json], Json]


def pick(record: Json, *names: str) -> Json:
    return {name: record[name] for name in names}


def _agent(agent: Json) -> Json:
    active = next((each["number"] for each in agent["revisions"] if each["active"]), None)
    latest = max((each["number"] for each in agent["revisions"]), default=None)
    return pick(agent, "id", "name") | {"active_revision": active, "latest_revision": latest}


def _execution(execution: Json) -> Json:
    return pick(execution, "id", "name", "status", "verdict") | {
        "passed": f"{execution['pass_count']:,} of {execution['total_count']:,}",
        "errors": execution["error_count"],
        **pick(execution, "partial", "by_client", "created"),
    }


LISTINGS = {
    "agents": Listing("task-agent", _agent),
    "sets": Listing("set", lambda each: pick(each, "id", "name", "case_count")),
    "eval-runs": Listing("eval-run", lambda each: pick(each, "id", "name", "eval_set_id")),
    "executions": Listing("execution", _execution),
}


@click.command("list")
@click.argument("kind", type=click.Choice(list(LISTINGS)))
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@server_option
@json_option
def list_(kind: str, limit: int | None, server: str | None, as_json: bool) -> None:
    """List the project's records of one kind, newest first.

    --json gives an array of them, each as the REST API has it.
    """
    listing = LISTINGS[kind]
    records = islice(connect(server).each(listing.route), limit)
    if as_json:
        click.echo(json.dumps(list(records), indent=2))
    elif rows := [listing.brief(record) for record in records]:
        _print_table(rows)
    else:
        click.echo(f"There are no {kind.replace('-', ' ')} yet. `evalplatform run` makes some.")


def _print_table(records: list[Json]) -> None:
    """A record a line, however narrow the terminal, so that ids stay whole for grep and copying."""
    rows = [[name.replace("_", " ").upper() for name in records[0]]]
    rows += [[_cell(name, value) for name, value in record.items()] for record in records]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(set_cell_size, row, widths)).rstrip())


def _cell(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name == "created":
        return f"{datetime.fromisoformat(value).astimezone():%Y-%m-%d %H:%M}"
    return "-" if value is None else one_line(str(value), 60)

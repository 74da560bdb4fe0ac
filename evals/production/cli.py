"""`evalplatform import-transcripts`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.files.source import located, read_path
from evalplatform_sdk.lib.text import one_line
from evals.production.services.recordings import import_log


@click.command("import-transcripts")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--agent", required=True, metavar="NAME", help="Whose they are. Made if it is new.")
@click.option("--dry-run", is_flag=True, help="Show what would happen, and save nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document with every id.")
def import_transcripts(file: Path, agent: str, dry_run: bool, as_json: bool) -> None:
    """Record an agent's logged conversations as transcripts, all of them or none.

    Each line of FILE is a list of messages, or an object with `messages`. The project's masking
    applies, and importing again adds only what is new.
    """
    with located(str(file)):
        data = read_path(file)
    actor, project = ensure_owner()
    recorded = import_log(
        actor=actor, project=project, agent=agent, data=data, name=str(file), dry_run=dry_run
    )
    if as_json:
        click.echo(json.dumps(asdict(recorded), default=str))
        return
    for warning in recorded.warnings:
        click.echo(f"Warning: {one_line(warning, 1000)}", err=True)
    counts = (
        f"{recorded.added:,} new, {recorded.changed:,} changed, {recorded.unchanged:,} the same"
    )
    click.echo(f"Transcripts: {counts}.{' Nothing was saved.' if dry_run else ''}")

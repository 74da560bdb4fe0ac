"""`evalplatform import`."""

import gc
import json
from pathlib import Path

import click

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.files.columns import PARTS
from evalplatform_sdk.files.reader import Choices, read_cases
from evalplatform_sdk.files.scalars import as_text
from evalplatform_sdk.files.source import located, read_path
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.stats.wording import one_line
from evals.cases.services.imports import Imported, import_cases

CASES_SHOWN = 5


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--set", "set_name", required=True, metavar="NAME", help="Made if it is new.")
@click.option("--input", metavar="COL", help="The column of what the agent is asked.")
@click.option("--expected", metavar="COL", help="The column of the expected answer.")
@click.option(
    "--column",
    "pairs",
    multiple=True,
    metavar="PART=COL",
    help="The column of another part, such as id or tags. PART= chooses none.",
)
@click.option("--sheet", default="", metavar="NAME", help="The workbook's sheet to read.")
@click.option("--encoding", default="", metavar="NAME", help="Such as windows-1252, if not UTF-8.")
@click.option("--replace", is_flag=True, help="Also remove the set's cases that the file lacks.")
@click.option("--dry-run", is_flag=True, help="Show what would happen, and save nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document with every case.")
def import_(
    file: Path,
    set_name: str,
    input: str | None,
    expected: str | None,
    pairs: tuple[str, ...],
    sheet: str,
    encoding: str,
    replace: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Import cases into an eval set, all of them or none.

    FILE is CSV, TSV, xlsx, JSON, JSONL or YAML, or a file of promptfoo, Inspect, OpenAI Evals,
    DeepEval or Google ADK. Importing again updates cases by their id.
    """
    # All that is read stays in use to the end, so looking for garbage would only cost time.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    choices = Choices.of(pairs, sheet, encoding, input=input, expected=expected)
    try:
        with located(str(file)):
            data = read_path(file)
        found = read_cases(data, str(file), choices)
    except Invalid as error:
        raise _with_option(error) from None
    actor, project = ensure_owner()
    imported = import_cases(
        actor=actor, project=project, into=set_name, found=found, replace=replace, dry_run=dry_run
    )
    if as_json:
        click.echo(json.dumps(imported.report()))
    else:
        _print(imported)


def _with_option(error: Invalid) -> Invalid:
    """Say how to choose here, since the reader's message serves every interface."""
    if error.field in ("input", "expected", "sheet", "encoding"):
        return Invalid(f"{error} The option is --{error.field}.")
    if error.field in PARTS:
        return Invalid(f"{error} The option is --column {error.field}=COL.")
    return error


def _print(imported: Imported) -> None:
    for warning in imported.found.warnings:
        click.echo(f"Warning: {one_line(warning, 1000)}", err=True)
    report = imported.report(CASES_SHOWN)
    main = [part for part in ("id", "input", "expected") if part in report["columns"]]
    columns = ", ".join(f"{part} from `{report['columns'][part]}`" for part in main)
    click.echo(f"Read {one_line(columns, 1000)}.")
    for case in report["cases"] if imported.dry_run else ():
        click.echo(f"  {one_line(case['id'], 40)}  {one_line(as_text(case['input']), 70)}")
        if case["expected"] is not None:
            click.echo(f"    expects: {one_line(as_text(case['expected']), 70)}")
    click.echo(imported.sentence)
    if imported.eval_set and not imported.dry_run:
        click.echo(f"The set's id is {imported.eval_set.pk}.")

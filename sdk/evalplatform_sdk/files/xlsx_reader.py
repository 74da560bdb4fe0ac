"""Excel workbooks, with each cell as its author sees it."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from evalplatform_sdk.files.bounds import MAX_COLUMNS, check_size, longest_field, past_limit
from evalplatform_sdk.files.columns import candidates, listed, nearest, simplified
from evalplatform_sdk.files.header import ROWS_SEARCHED_FOR_HEADER, Row, header_rows, top_rows
from evalplatform_sdk.files.source import located
from evalplatform_sdk.files.table import Table, filled_rows, table_of_rows
from evalplatform_sdk.files.xlsx_cells import shown
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS

# What a damaged archive, or one that is not a workbook, raises somewhere inside openpyxl.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)
# openpyxl's streaming reader reports none of these, so they are found in the sheet's XML.
MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
HIDDEN_ROW = re.compile(rb'[<:]row r="(\d+)"[^<>]* hidden="(?:1|true)"')
UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


@dataclass
class _Notes:
    errors: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)


def read_xlsx(
    data: bytes, wanted: Collection[str] = (), sheet: str = "", header_row: int = 0
) -> Table:
    with _opened(data) as (archive, sheets):
        chosen = _choose(sheets, wanted, sheet, header_row)
        with located(f"sheet `{chosen.title}`"):
            table = _read_sheet(chosen, archive.read(chosen._worksheet_path), wanted, header_row)
    table.sheets = [each.title for each in sheets]
    return table


def sheet_names(data: bytes) -> list[str]:
    """What there is to choose from after a refusal. Nothing, if the workbook does not open."""
    with suppress(Invalid), _opened(data) as (_, sheets):
        return [sheet.title for sheet in sheets]
    return []


@contextmanager
def _opened(data: bytes) -> Iterator[tuple[zipfile.ZipFile, list[Any]]]:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions that we do not read.
            _check_limits(archive)
            yield archive, load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets
    except DAMAGE:
        raise Invalid("is damaged, or is not an xlsx workbook. Save it again as xlsx.") from None


def _check_limits(archive: zipfile.ZipFile) -> None:
    """Before parsing, which is slow. zipfile never unpacks more than an entry declares."""
    check_size(sum(entry.file_size for entry in archive.infolist()))
    long_text = re.compile(rb">[^<]{%d}" % longest_field())
    for name in archive.namelist():
        if "worksheets/" not in name and "sharedStrings" not in name:
            continue
        xml = archive.read(name)
        if name.endswith(".xml") and long_text.search(xml):
            raise past_limit("max_field_bytes", "a cell")
        rows = xml.count(b"</c></row>")
        if rows > LIMITS.max_cases_per_set + ROWS_SEARCHED_FOR_HEADER:
            raise past_limit("max_cases_per_set")


def _choose(sheets: list[Any], wanted: Collection[str], name: str, header_row: int) -> Any:
    by_name = {sheet.title: sheet for sheet in sheets}
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs record them wrongly.
    if name:
        if found := [sheet for sheet in sheets if sheet.title.casefold() == name.casefold()]:
            return found[0]
        raise Invalid(f"there is no sheet `{name}`. {nearest(name, by_name)}", field="sheet")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    fits = {sheet.title: _fit(sheet, wanted, header_row) for sheet in visible}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        raise Invalid(
            f"more than one sheet could hold the cases: {listed(best)}. Choose one.", field="sheet"
        )
    return by_name[best[0]]


def _fit(sheet: Any, wanted: Collection[str], header_row: int) -> int:
    """0 for a sheet with no table, 2 for one with the columns that we look for, else 1."""
    top = top_rows(filled_rows(_rows(sheet, _Notes())), header_row)
    if len(top) < 2:
        return int(bool(top))
    _, header = header_rows(top, wanted, header_row)
    chosen = {simplified(name) for name in wanted if name}
    return 2 if candidates("input", header) or chosen & set(map(simplified, header)) else 1


def _read_sheet(sheet: Any, xml: bytes, wanted: Collection[str], header_row: int) -> Table:
    if b"</f>" in xml and (formula := UNCALCULATED.search(xml)):
        raise Invalid(
            f"cell {formula[1].decode()} holds a formula that was never calculated. "
            "Open the workbook in a spreadsheet program and save it, or store the cell as text."
        )
    notes = _Notes()
    merged = [ref.decode() for ref in MERGED.findall(xml)]
    table = table_of_rows(
        _filled_down(_rows(sheet, notes), merged), wanted, header_row, ragged=True
    )
    headings = _take_headings(table, merged)
    hidden = {f"row {number.decode()}" for number in HIDDEN_ROW.findall(xml)}
    noted = {
        "Cells that show a formula's error, kept as text": notes.errors,
        "Cells that hold more or other than they show, read as they are held": notes.differing,
        "Rows merged across the table, skipped as headings": headings,
        "Rows that are hidden or filtered out, read like the others": [
            place for place, _ in table.records if place in hidden
        ],
    }
    table.warnings += [f"{what}: {listed(places)}." for what, places in noted.items() if places]
    return table


def _take_headings(table: Table, merged: list[str]) -> list[str]:
    """Remove the rows that are one cell as wide as the table, and say which they were."""
    wide = {
        f"row {top}"
        for left, top, right, _ in map(range_boundaries, merged)
        if left and right and right - left + 1 >= len(table.columns) > 1
    }
    headings = {place: None for place, cells in table.records if place in wide and len(cells) == 1}
    table.records = [record for record in table.records if record.place not in headings]
    return list(headings)


def _rows(sheet: Any, notes: _Notes) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = []
        for cell in cells:
            text, differs = shown(cell)
            if cell.data_type == "e":
                notes.errors.append(cell.coordinate)
            elif differs:
                notes.differing.append(f"{cell.coordinate} = {text}")
            texts.append(text)
        yield number, texts


def _filled_down(rows: Iterator[Row], merged: list[str]) -> Iterator[Row]:
    """A cell merged over several rows belongs to each of them."""
    starts: dict[int, dict[int, int]] = {}
    for left, top, _, bottom in map(range_boundaries, merged):
        if left and top and bottom and left <= MAX_COLUMNS:
            starts.setdefault(top, {})[left - 1] = bottom
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in rows:
        carried = {column: held for column, held in carried.items() if held[1] >= number}
        if any(cells):
            for column, (text, _) in carried.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        for column, bottom in starts.get(number, {}).items():
            carried[column] = "".join(cells[column : column + 1]), bottom
        yield number, cells

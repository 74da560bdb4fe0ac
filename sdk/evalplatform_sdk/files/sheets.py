"""Writes rows as CSV or xlsx, so that a spreadsheet shows text as text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

Cell = str | float | None
XLSX_CELL_LENGTH = 32_767
CUT_MARK = " [cut to fit this cell]"
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Excel would show `_x0041_` as `A`.
READ_AS_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_formula(text: str) -> bool:
    return bool(FORMULA.match(text)) and not NEGATIVE_NUMBER.fullmatch(text)


def xml_text(text: str) -> str:
    """XML cannot hold most control characters even escaped, so they are spelled out."""
    return NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class _Echo:
    def write(self, line: str) -> str:
        return line


def csv_chunks(rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    writer = csv.writer(_Echo())
    yield "\N{ZERO WIDTH NO-BREAK SPACE}".encode()  # Without it, Excel does not assume UTF-8.
    for row in rows:
        cells = [f"'{c}" if isinstance(c, str) and is_formula(c) else c for c in row]
        yield writer.writerow(cells).encode()


def xlsx_chunks(rows: Iterable[Sequence[Cell]], title: str) -> Iterator[bytes]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"

    def typed(value: Cell) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _fitted(xml_text(value)))
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([None if value == "" else typed(value) for value in row])
    with TemporaryFile() as file:
        workbook.save(file)
        yield from chunks_of(file)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, 1 << 16), b"")


def fits_a_cell(text: str) -> bool:
    """Excel counts in UTF-16, where an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) <= 2 * XLSX_CELL_LENGTH


def _fitted(text: str) -> str:
    text = READ_AS_ESCAPE.sub("_x005F_", text)
    if fits_a_cell(text):
        return text
    kept = text.encode("utf-16-le")[: 2 * (XLSX_CELL_LENGTH - len(CUT_MARK))]
    return kept.decode("utf-16-le", "ignore") + CUT_MARK

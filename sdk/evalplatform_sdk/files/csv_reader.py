"""CSV and TSV, as spreadsheets save them and as people type them."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import dropwhile, islice

from evalplatform_sdk.files.bounds import MAX_COLUMNS, longest_field, past_limit
from evalplatform_sdk.files.header import ROWS_SEARCHED_FOR_HEADER, Row, find_header
from evalplatform_sdk.files.table import Table, filled_rows, table_of_rows
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS

# The first never occurs in text: it reads a file of one column, whose commas are only commas.
SEPARATORS = "\x1f,;\t|"
HINT = re.compile(r'\s*"?sep=([^\w"\r\n])"?[,;\t ]*(?=[\r\n])', re.I)
LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
# Exporters write ="00123" so that a spreadsheet keeps the zeros.
GUARDED_NUMBER = re.compile(r'\A="([-+]?[0-9][-+0-9 .,:/eE]*)"\Z')


class StrayQuote(Invalid):
    pass


def read_csv(text: str, wanted: Collection[str] = (), header_row: int = 0) -> Table:
    csv.field_size_limit(longest_field())
    if hint := HINT.match(text):
        text, separator = text[hint.end() :], hint[1]
    else:
        separator = max(SEPARATORS, key=lambda each: _fit(text, each, wanted, header_row))
    try:
        table = _table(text, separator, wanted, header_row, quoted=True)
    except StrayQuote:
        # Google Sheets and databases write tabs with no quoting, so a quote there is only text.
        tabs = {line[0].count("\t") for line in LINE.finditer(text) if line[0].strip()}
        if separator != "\t" or len(tabs) > 1:
            raise
        table = _table(text, separator, wanted, header_row, quoted=False)
        table.warnings.append("Its quotes do not enclose cells, so each was kept as text.")
    if table.columns[-1].endswith((",", ";")):
        raise Invalid(
            f"the header ends in `{table.columns[-1][-20:]}`: the file mixes two separators, as "
            "when a spreadsheet has opened it with the wrong one. Import the original file."
        )
    return table


def _table(
    text: str, separator: str, wanted: Collection[str], header_row: int, *, quoted: bool
) -> Table:
    _check_count(text, separator, quoted)
    rows = _rows(text, separator, quoted)
    if '="' in text:
        rows = ((n, [GUARDED_NUMBER.sub(r"\1", cell) for cell in cells]) for n, cells in rows)
    return table_of_rows(rows, wanted, header_row)


def _check_count(text: str, separator: str, quoted: bool) -> None:
    """Rows are counted far more cheaply than they are read. Some may be titles."""
    most = LIMITS.max_cases_per_set + ROWS_SEARCHED_FOR_HEADER
    if text.count("\n") > most:
        rows = _rows(text, separator, quoted)
        filled = (number for number, cells in rows if "".join(cells).strip())
        if next(islice(filled, most, None), None):
            raise past_limit("max_cases_per_set")


def _fit(
    text: str, separator: str, wanted: Collection[str], header_row: int
) -> tuple[int, float, int]:
    """How well a separator explains the top of the file."""
    top: list[Row] = []
    start = text[: LIMITS.max_field_bytes * 2]
    rows = dropwhile(lambda row: row[0] < header_row, _rows(start, separator))
    with suppress(Invalid):
        # Cut, so that too many columns are refused by that name once the separator is known.
        cut = filled_rows((number, cells[:MAX_COLUMNS]) for number, cells in rows)
        top.extend(islice(cut, ROWS_SEARCHED_FOR_HEADER))
    if not top:
        return -1, 0, 0
    header = find_header(top, wanted, header_row)
    lengths = [len(cells) for _, cells in top[header.position :]]
    if lengths[0] == 1:
        return header.known, 0, 1
    # A title such as `Questions` is a known name too. An even table under it outweighs that,
    # unless its separators are those of prose, with a space after them.
    is_table = header.only_names and len(lengths) > 1 and len(set(lengths)) == 1
    is_prose = f"{top[header.position][1][0]}{separator} " in start
    known = header.known or int(is_table and not is_prose)
    return known, lengths.count(lengths[0]) / len(top), header.width


def _lines(text: str, separator: str) -> Iterator[str]:
    """The parser bounds a cell, but not the cells into which it splits a huge, unquoted text."""
    longest = longest_field()
    for number, line in enumerate(LINE.finditer(text), 1):
        start, end = line.span()
        if end - start > longest and text.count(separator, start, end) > longest:
            raise past_limit("max_field_bytes", f"line {number}")
        yield line[0]


def _rows(text: str, separator: str, quoted: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        _lines(text, separator),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            place = f"row {number + 1}, a long cell or one whose quote never closes"
            raise past_limit("max_field_bytes", place) from None
        raise StrayQuote(
            f"row {number + 1}: a cell opens with a quote but does not end with one. "
            'Put quotes around the whole cell, and write each quote inside it as "".'
        ) from None

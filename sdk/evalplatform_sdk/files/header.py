"""Finds a table's header among titles, export details and group names."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import dropwhile, islice, pairwise, zip_longest
from typing import NamedTuple

from evalplatform_sdk.files.columns import KNOWN, SURE_INPUTS, simplified

# A row's number, as its editor shows it, and its cells.
Row = tuple[int, list[str]]
ROWS_SEARCHED_FOR_HEADER = 30
LONGEST_NAME = 40
# A number, a date, a code such as TC-12, or the end of a sentence.
VALUE = re.compile(r"\A[\W\d]*\d[\W\d]*\Z|\A[^\W\d]{1,3}[-_]?\d+\Z|\s.*[.!]\Z|\?\Z")


class Header(NamedTuple):
    """The shape of a row that may be the header."""

    position: int
    # How many of its cells are names that we know or that the user chose.
    known: int
    # How many cells are filled, and the last of them.
    width: int
    reach: int
    names: frozenset[str]
    # Whether every cell reads as a column's name, and none as a value.
    only_names: bool

    @property
    def names_input(self) -> bool:
        return any(KNOWN.get(name) == "input" for name in self.names)


def top_rows(rows: Iterator[Row], header_row: int) -> list[Row]:
    """The rows to search, which start at the header if the user chose one."""
    return list(islice(dropwhile(lambda row: row[0] < header_row, rows), ROWS_SEARCHED_FOR_HEADER))


def find_header(top: list[Row], wanted: Collection[str], header_row: int = 0) -> Header:
    """The first row as wide as the table, unless a row near it is more clearly the header."""
    chosen = {simplified(name) for name in wanted if name}
    rows = [_shape(top, position, chosen) for position in range(len(top))]
    if header_row:
        return rows[0]
    for row in rows:
        if chosen and chosen <= row.names and row.width > 1 and not _is_title(top, rows, row):
            # In a file that lacks a chosen column, its name may yet be a cell's value.
            if all(above.known <= row.known for above in rows[: row.position]):
                return row
            break
    rows = [row for row in rows if not _is_title(top, rows, row)] or rows
    [(usual_width, _)] = Counter(row.width for row in reversed(rows)).most_common(1)
    full = next(row for row in rows if row.width >= usual_width)
    above = [row for row in rows if row.position < full.position and _has_gaps(row, full)]
    first = max([*above, full], key=lambda row: row.known if row.only_names or row != full else 0)
    if first.names_input and (first.only_names or first.known > 1):
        return first
    for row in rows[rows.index(first) + 1 :]:
        if _outranks(row, first):
            return row
        # A detail of the export starts with its label, so here the cases have begun.
        if row.width > 1 and VALUE.search(top[row.position][1][0][:200]):
            break
    return first


def _shape(top: list[Row], position: int, chosen: set[str]) -> Header:
    filled = {column: cell for column, cell in enumerate(top[position][1]) if cell}
    names = frozenset(simplified(cell[:200]) for cell in filled.values())
    # A value such as `Gold` comes again in its column. So does all of a repeated header.
    others = [cells for _, cells in top if cells != top[position][1]]
    only_names = all(
        len(cell) <= LONGEST_NAME
        and not VALUE.search(cell)
        and not any(cells[column : column + 1] == [cell] for cells in others)
        for column, cell in filled.items()
    )
    known = sum(name in chosen or name in KNOWN for name in names)
    return Header(position, known, len(filled), max(filled, default=0), names, only_names)


def _is_title(top: list[Row], rows: list[Header], row: Header) -> bool:
    """A label with its value, as in `Test name: | Support QA`, or one word over the header."""
    if row.position >= len(rows) - 2:
        return False
    if row.width == 1:
        below = next((r for r in rows[row.position + 1 :] if not _is_label(top[r.position])), row)
        return below.only_names and bool(below.names & SURE_INPUTS - row.names)
    return _is_label(top[row.position])


def _is_label(row: Row) -> bool:
    label, *values = filter(None, row[1])
    if values:
        return label.endswith(":") and not values[0].endswith(":")
    return ":" in label[:-1][:LONGEST_NAME]


def _has_gaps(row: Header, full: Header) -> bool:
    """Whether a narrower row is a header that leaves some columns unnamed."""
    over_values = row.width > 1 and not full.only_names
    return row.known > 1 or (row.names_input and (row.reach >= full.reach or over_values))


def _outranks(row: Header, first: Header) -> bool:
    """Whether the full row above was only a detail of the export, such as `Owner | Ann`."""
    if not (row.names_input and row.width >= first.width):
        return row.only_names and row.width > first.width and not first.known
    if row.known == row.width > 1:
        return True
    fits = row.width > first.width or 2 * row.known >= row.width
    return row.only_names and fits and bool(row.names & SURE_INPUTS)


def header_rows(
    top: list[Row], wanted: Collection[str], header_row: int = 0
) -> tuple[range, list[str]]:
    """The positions of the one or two rows that name the columns, and the names."""
    position = find_header(top, wanted, header_row).position
    number, header = top[position]
    near = dict(top)
    above, below = near.get(number - 1, []), near.get(number + 1, [])
    if _goes_on_naming(header, below):
        return range(position, position + 2), _joined(header, below)
    if _groups(above, header):
        # A name that was merged over both rows is saved in the upper one.
        pairs = zip_longest(above, header, fillvalue="")
        names = [lower or (upper if part_named(upper) else "") for upper, lower in pairs]
        if any(names[index] for index, cell in enumerate(header) if not cell):
            return range(position - 1, position + 1), names
    return range(position, position + 1), header


def part_named(cell: str) -> str | None:
    return KNOWN.get(simplified(cell[:200]))


def _groups(upper: list[str], lower: list[str]) -> list[str]:
    """A group's name stands over its first column, and leaves a gap over the next."""
    pairs = pairwise(zip_longest(upper, lower, fillvalue=""))
    found = [name for (name, _), (beside, under) in pairs if name and under and not beside]
    return found if sum(map(bool, upper)) > 1 else []


def _goes_on_naming(upper: list[str], lower: list[str]) -> bool:
    """Whether the lower row can be no case: for an input it has a name, or nothing."""
    groups = _groups(upper, lower)
    if len(groups) > 1 and "input" in map(part_named, groups):
        return True
    pairs = zip_longest(upper, lower, fillvalue="")
    if inputs := [cell for name, cell in pairs if part_named(name) == "input"]:
        return bool(groups) and all(not cell or part_named(cell) == "input" for cell in inputs)
    return bool(groups) and "input" in map(part_named, lower)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """`Expected` over `Answer` and `Tools` names `Expected Answer` and `Expected Tools`."""
    names, group = [], ""
    for own, cell in zip_longest(upper, lower, fillvalue=""):
        group = own or group
        if not cell or cell == own:
            names.append(own)
        elif lower.count(cell) > 1 or part_named(group) not in (None, part_named(cell)):
            names.append(f"{group} {cell}".strip())
        else:
            names.append(cell)
    return names

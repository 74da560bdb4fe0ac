"""Finds a table's header among titles, export details and group names."""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise, zip_longest
from typing import NamedTuple

from evalplatform_sdk.files.columns import KNOWN, simplified

# A row's number, as its editor shows it, and its cells.
Row = tuple[int, list[str]]
ROWS_SEARCHED_FOR_HEADER = 30


class Header(NamedTuple):
    position: int
    # How many of its cells are names that we know or that the user chose.
    known: int
    width: int


def find_header(top: list[Row], wanted: Collection[str]) -> Header:
    chosen = {simplified(name) for name in wanted if name}
    rows = []
    for position, (_, cells) in enumerate(top):
        names = [simplified(cell[:200]) for cell in cells if cell]
        known = len({name for name in names if name in chosen or name in KNOWN})
        rows.append(Header(position, known, len(names)))
        if chosen and chosen <= set(names) and len(names) > 1:
            return rows[-1]
    [(usual_width, _)] = Counter(row.width for row in reversed(rows)).most_common(1)
    first_full = next(row for row in rows if row.width >= usual_width)
    # Below a full row, one known word is more likely an answer than a column's name.
    named = [
        row
        for row in rows
        if row.known > 1 or (row.known and row.position <= first_full.position and row.width > 1)
    ]
    if named:
        return max(named, key=lambda row: row.known)
    alone = (row for row in rows[:5] if row.known and usual_width == 1)
    return next(alone, first_full)


def header_rows(top: list[Row], wanted: Collection[str]) -> tuple[range, list[str]]:
    """The positions of the one or two rows that name the columns, and the names."""
    position = find_header(top, wanted).position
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

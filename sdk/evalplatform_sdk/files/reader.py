"""The one way from a file to cases, for imports and suites alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pydantic import Field

from evalplatform_sdk.files.formats import read_table
from evalplatform_sdk.files.keys import assign_keys
from evalplatform_sdk.files.nested import offer_inner_keys
from evalplatform_sdk.files.records import CaseBuilder, check_unique
from evalplatform_sdk.files.source import located
from evalplatform_sdk.files.table import Table
from evalplatform_sdk.files.warnings import find_warnings
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.scoring.cases import Case


class Choices(Value):
    """What a user may settle when a file is ambiguous."""

    # From a part of a case, such as "input", to its column. "" says that no column holds it.
    columns: dict[str, str] = Field(default_factory=dict)
    sheet: str = ""
    encoding: str = ""

    @classmethod
    def of(
        cls,
        pairs: Iterable[str] = (),
        sheet: str = "",
        encoding: str = "",
        **columns: str | None,
    ) -> Self:
        """From options as they are typed, where each of `pairs` is PART=COLUMN."""
        chosen = {part: column for part, column in columns.items() if column is not None}
        for pair in pairs:
            part, equals, column = pair.partition("=")
            if not equals:
                raise Invalid(f"Write `{pair}` as PART=COLUMN, such as tags=Topic.", field="column")
            chosen[part.strip()] = column
        return cls(columns=chosen, sheet=sheet, encoding=encoding)


@dataclass
class CaseFile:
    cases: list[Case]
    mapping: dict[str, str]
    warnings: list[str]


def read_cases(data: bytes, name: str, choices: Choices | None = None) -> CaseFile:
    """All of a file's cases, each with a key, or a refusal that names the place and cause."""
    choices = choices or Choices()
    with located(name):
        return cases_of(open_table(data, name, choices), choices)


def open_table(data: bytes, name: str, choices: Choices) -> Table:
    wanted = choices.columns.values()
    table = read_table(data, name, wanted, sheet=choices.sheet, encoding=choices.encoding)
    if not table.records:
        raise Invalid("holds no cases.")
    return offer_inner_keys(table)


def cases_of(table: Table, choices: Choices) -> CaseFile:
    mapping = table.mapping(choices.columns)
    builder = CaseBuilder(table, mapping)
    cases = [builder.case(record) for record in table.records]
    check_unique(cases, table.records)
    warnings = table.warnings + find_warnings(table, mapping, choices.columns)
    # The columns that we made for another tool's checks are not in the user's file.
    shown = {"input", *choices.columns}
    own = {part: name for part, name in mapping.items() if part in shown or name not in table.added}
    return CaseFile(assign_keys(cases), own, warnings)

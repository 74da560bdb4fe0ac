"""Other tools' files, each turned into a table that the one reader understands."""

from typing import Any

from evalplatform_sdk.files.importers import adk, datasets, promptfoo
from evalplatform_sdk.files.table import Table


def from_document(document: dict[str, Any]) -> Table | None:
    """The cases of a file that is one object with settings around them."""
    return promptfoo.from_config(document) or adk.from_eval_set(document)


def adapted(table: Table) -> Table:
    """The same table, unless its columns show that another tool wrote it."""
    return promptfoo.from_table(table) or datasets.adapted(table)

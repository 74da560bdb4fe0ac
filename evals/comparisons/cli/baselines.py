"""Turns what was typed as a baseline into one side of a comparison."""

import os
from pathlib import Path

from evalplatform.accounts.models import User
from evalplatform_sdk.files.baseline import read_baseline
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.services import comparisons
from evals.executions.cli.executions import ID_START, find_execution
from evals.models import Execution

ACTIVE = "active"


def baseline_file(text: str) -> Side | None:
    """None if the text names an execution, and not a file."""
    if text == ACTIVE:
        return None
    # Unlike `Path.exists`, this is false for an empty text and for one that is too long.
    if os.path.exists(text):  # noqa: PTH110
        return read_baseline(Path(text))
    if not ID_START.fullmatch(text.strip().lower().replace("-", "")):
        raise Invalid(f"The baseline {text!r} is not a file, an execution's id or `{ACTIVE}`.")
    return None


def stored_baseline(actor: User, text: str, candidate: Execution) -> Execution:
    if text == ACTIVE:
        return comparisons.active_baseline(actor=actor, candidate=candidate)
    return find_execution(actor, text)


def checked_baseline(actor: User, text: str, file: Side | None, candidate: Execution) -> Side:
    """The candidate need not have run yet: its cases are enough to tell a useless baseline."""
    side = file or comparisons.read_side(
        actor=actor, execution=stored_baseline(actor, text, candidate)
    )
    comparisons.require_usable(actor=actor, baseline=side, candidate=candidate)
    return side

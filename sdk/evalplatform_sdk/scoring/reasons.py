"""Why a result is what it is, in one text."""

from collections.abc import Iterable, Sequence

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.warnings import result_warnings


def result_reason(error: Json | None, functions: Sequence[Json], warnings: Iterable[str]) -> str:
    """The error, else its warnings and what the functions that failed, or else all, said."""
    if error:
        return str(error["message"])
    short = [entry for entry in functions if not entry.get("passed")]
    reasons = dict.fromkeys(entry.get("reason", "") for entry in short or functions)
    return " ".join([*result_warnings(warnings), *reasons]).strip()

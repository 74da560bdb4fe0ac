"""Runs an agent on a case, scores it and sums up many, with no server and no Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalplatform_sdk.client.api import Client
    from evalplatform_sdk.evaluation.api import (
        NotRecorded,
        check,
        check_async,
        evaluate,
        evaluate_async,
    )
    from evalplatform_sdk.evaluation.check_result import CheckResult
    from evalplatform_sdk.evaluation.report import Report
    from evalplatform_sdk.lib.errors import DomainError
    from evalplatform_sdk.scoring.plain import scorer
    from evalplatform_sdk.scoring.protocol import Score

__all__ = [
    "CheckResult",
    "Client",
    "DomainError",
    "NotRecorded",
    "Report",
    "Score",
    "check",
    "check_async",
    "evaluate",
    "evaluate_async",
    "scorer",
]

# Each name is imported on first use, so that importing the package costs nothing.
_MODULES = {
    "CheckResult": "evaluation.check_result",
    "Client": "client.api",
    "DomainError": "lib.errors",
    "NotRecorded": "evaluation.api",
    "Report": "evaluation.report",
    "check": "evaluation.api",
    "check_async": "evaluation.api",
    "evaluate": "evaluation.api",
    "evaluate_async": "evaluation.api",
    "Score": "scoring.protocol",
    "scorer": "scoring.plain",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from evalplatform_sdk.lib.garbage import fewer_collections

    with fewer_collections():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

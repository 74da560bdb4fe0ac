"""Runs an agent on a case, scores it and sums up many, with no server and no Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalplatform_sdk.scoring.plain import scorer
    from evalplatform_sdk.scoring.protocol import Score

__all__ = ["Score", "scorer"]

# Each name is imported on first use, so that importing the package costs nothing.
_MODULES = {"Score": "scoring.protocol", "scorer": "scoring.plain"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

"""Keeps released import paths working after their modules moved to the SDK."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

# A package's entry holds for all that is in it.
MOVED = {
    "agents.runtime": "evalplatform_sdk.runtime",
    "evals.files": "evalplatform_sdk.files",
    "evals.scoring": "evalplatform_sdk.scoring",
    "evals.stats": "evalplatform_sdk.stats",
    "evalplatform.lib.credentials": "evalplatform_sdk.lib.credentials",
    "evalplatform.lib.errors": "evalplatform_sdk.lib.errors",
    "evalplatform.lib.limits": "evalplatform_sdk.lib.limits",
    "evalplatform.lib.network": "evalplatform_sdk.lib.network",
    "evalplatform.lib.outbound": "evalplatform_sdk.lib.outbound",
    "evalplatform.lib.scrub": "evalplatform_sdk.lib.scrub",
    "evalplatform.lib.storable": "evalplatform_sdk.lib.storable",
    "evalplatform.lib.values": "evalplatform_sdk.lib.values",
}


class AliasFinder(MetaPathFinder, Loader):
    """Gives the very same module under its old name, so that `isinstance` holds across the two."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        for old, new in MOVED.items():
            if f"{name}.".startswith(f"{old}.") and find_spec(moved := name.replace(old, new, 1)):
                return ModuleSpec(name, self, loader_state=moved)
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


sys.meta_path.insert(0, AliasFinder())

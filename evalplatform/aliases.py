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
    # Renamed since. `from evals.stats import parting` asks for these under the SDK's name.
    "evalplatform_sdk.files.doubts": "evalplatform_sdk.files.warnings",
    "evalplatform_sdk.files.foreign": "evalplatform_sdk.files.importers",
    "evalplatform_sdk.files.suite_doubts": "evalplatform_sdk.files.suite_warnings",
    "evalplatform_sdk.runtime.limits.gate": "evalplatform_sdk.runtime.limits.concurrency",
    "evalplatform_sdk.runtime.limits.pace": "evalplatform_sdk.runtime.limits.rate",
    "evalplatform_sdk.scoring.lineup": "evalplatform_sdk.scoring.function_set",
    "evalplatform_sdk.scoring.wording": "evalplatform_sdk.lib.text",
    "evalplatform_sdk.stats.parting": "evalplatform_sdk.stats.transcript_diff",
}
# What was renamed along with its module.
RENAMED = {
    "evalplatform_sdk.files.doubts": {
        "doubts": "find_warnings",
        "doubts_about_rows": "row_warnings",
    },
    "evalplatform_sdk.files.suite_doubts": {"doubts": "find_warnings"},
    "evalplatform_sdk.runtime.limits.gate": {"Gate": "ConcurrencyLimiter"},
    "evalplatform_sdk.runtime.limits.pace": {"Pace": "RateLimiter"},
    "evalplatform_sdk.scoring.lineup": {"Lineup": "FunctionSet"},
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
        moved = sys.modules[module.__name__] = import_module(module.__spec__.loader_state)
        for old, new in RENAMED.get(module.__name__, {}).items():
            setattr(moved, old, getattr(moved, new))


sys.meta_path.insert(0, AliasFinder())

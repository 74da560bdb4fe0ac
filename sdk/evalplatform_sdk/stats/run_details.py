"""What `run --json` and `show` say beyond an execution's counts."""

from collections.abc import Iterable
from math import ceil
from statistics import fmean

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.pairing import Result


def run_details(results: Iterable[Result]) -> Json:
    """A case whose repeats both failed and errored is in both lists."""
    keys: dict[str, dict[str, None]] = {"fail": {}, "error": {}}
    durations = []
    for result in results:
        if result.outcome in keys:
            keys[result.outcome][result.key] = None
        # An error's time says nothing of the agent's speed: a refused connection takes none.
        if result.outcome in ("pass", "fail") and result.duration_ms is not None:
            durations.append(result.duration_ms)
    return {
        "latency_ms": _latency(sorted(durations)) if durations else None,
        "failed_cases": list(keys["fail"]),
        "errored_cases": list(keys["error"]),
    }


def _latency(durations: list[float]) -> dict[str, float]:
    """Percentiles are by nearest rank, so each is a time that some run took."""
    ranks = {"p50": 50, "p95": 95, "max": 100}
    taken = {name: durations[ceil(len(durations) * p / 100) - 1] for name, p in ranks.items()}
    return {name: round(ms, 1) for name, ms in ({"mean": fmean(durations)} | taken).items()}

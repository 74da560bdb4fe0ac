"""Reads an execution, a check and their cases through the REST API."""

from collections.abc import Iterator

from evalplatform_sdk.client.server import Server, ServerAway
from evalplatform_sdk.lib.errors import NotFound, Refused
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.pairing import Result
from evals.executions.services.results import FAILURES_FIRST
from evals.models import Execution


def find_check(server: Server, record_id: str) -> Json | None:
    try:
        return dict(server.get(f"check/{record_id}"))
    except ServerAway:
        raise
    except Refused:  # It may be an execution's id, which gets the same refusal if it is not.
        return None


def read_execution(server: Server, record_id: str) -> Json:
    """A check's id stands for its candidate's first runs."""
    check = find_check(server, record_id)
    return dict(server.get(f"execution/{check['candidate_id'] if check else record_id}"))


def read_results(server: Server, execution: Json) -> Iterator[Result]:
    path = f"execution/{execution['id']}"
    if execution["status"] == Execution.Status.COMPLETED:  # Then one request gives them all.
        for each in server.get(f"{path}/outcomes")["results"]:
            yield Result(each["key"], "", each["outcome"], duration_ms=each["duration_ms"])
    else:
        for each in server.each(f"{path}/result"):
            outcome, duration_ms = each["outcome"] or "", each.get("duration_ms")
            yield Result(each["case"], "", outcome, duration_ms=duration_ms)


def case_results(server: Server, execution: Json, key: str) -> list[Json]:
    """One for each repeat, failures first. `result/{id}` adds the transcript and the scores."""
    found = server.each(f"execution/{execution['id']}/result", case=key)
    # The API takes an empty filter for none.
    results = [result for result in found if result["case"] == key] if key.strip() else []
    if not results:
        raise NotFound(f"Execution {execution['id']} has no case {key!r}.")
    return sorted(results, key=lambda result: FAILURES_FIRST.index(result["outcome"] or ""))

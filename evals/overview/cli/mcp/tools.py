"""The tools. Their docstrings and fields' descriptions are what the assistant reads.

Each goes through the REST API, and so has the token's rights and no more.
"""

import json
import time
from dataclasses import dataclass
from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import Field

from evalplatform.lib import dispatch
from evalplatform_sdk.client.server import Server
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Message, Run
from evalplatform_sdk.stats.check_report import CheckReport, describe_sides
from evalplatform_sdk.stats.run_details import run_details
from evals.executions.cli.api import record_id
from evals.executions.cli.reading import case_results, read_execution, read_results
from evals.overview.cli.listing import LISTINGS, pick
from evals.overview.cli.mcp.replies import PAGE
from evals.overview.cli.mcp.suite_checks import SuiteChecks

POLL_SECONDS = 0.3
REVISIONS_LISTED = 3
# Many clients give a call up after a minute.
WAIT_SECONDS = 30

Wait = Annotated[float, Field(ge=0, le=50, description="How long to wait for the decision.")]
Consent = Annotated[
    bool, Field(description="Really call tools that have side effects. Ask the user first.")
]
RecordId = Annotated[str, Field(description="An execution's id, or a check's for its first runs.")]
Offset = Annotated[int, Field(ge=0, description="The last reply's `next_offset`.")]


@dataclass(frozen=True)
class Tools:
    api: Server
    suite_checks: SuiteChecks
    # The user's word. The assistant's own `allow_side_effects` is not.
    may_allow_side_effects: bool = False

    def list_records(
        self,
        kind: Literal["agents", "sets", "eval-runs", "executions"],
        search: Annotated[str | None, Field(description="Part of a name.")] = None,
        cursor: Annotated[UUID | None, Field(description="The last `next_cursor`.")] = None,
    ) -> Json:
        """List records with their ids, newest first, 20 at a time.

        An agent has revisions, of which the active one is released. A set holds test cases. An
        eval run joins an agent, a set and the scoring. An execution is one launch of an eval run.
        """
        listing = LISTINGS[kind]
        page = self.api.get(listing.route, q=search, cursor=cursor, limit=PAGE)
        records = [listing.brief(each) | _links(kind, each) for each in page["results"]]
        return {"records": records, "next_cursor": page["pagination"]["next_cursor"]}

    def check_suite(
        self,
        path: Annotated[str, Field(description="A suite file on this machine.")],
        baseline: Annotated[
            str, Field(description="A baseline file, an execution's id, or the `active` revision.")
        ] = "active",
        label: Annotated[
            str | None, Field(description="Names this version of the agent, such as a git commit.")
        ] = None,
        allow_side_effects: Consent = False,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Json:
        """Decide whether the agent in a suite file breaks anything that worked in the baseline.

        Use it after editing the agent's code or its suite. It stores the suite, runs every case,
        and runs doubtful ones again, which costs model calls. It answers as get_check does.
        """
        self._require_consent(allow_side_effects)
        check_id = self.suite_checks.start(path, baseline, label, allow_side_effects)
        return self.get_check(UUID(check_id), wait_seconds)

    def check_revision(
        self,
        eval_run_id: UUID,
        revision_id: Annotated[UUID, Field(description="list_records gives it with its agent.")],
        allow_side_effects: Consent = False,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Json:
        """Decide whether a stored revision breaks anything that works on the active one.

        It runs the eval run's cases, and doubtful ones again, which costs model calls. It does not
        release the revision. It answers as get_check does.
        """
        self._require_consent(allow_side_effects)
        body = {"revision_id": str(revision_id), "allow_side_effects": allow_side_effects}
        once = {"Idempotency-Key": uuid4().hex}
        started = self.api.post(f"eval-run/{eval_run_id}/check", body, headers=once)
        reply = self.get_check(UUID(started["id"]), wait_seconds)
        return reply | {"warnings": started["warnings"] + reply["warnings"]}

    def get_check(
        self, check_id: UUID, wait_seconds: Wait = WAIT_SECONDS, offset: Offset = 0
    ) -> Json:
        """Read a check's decision, with its broken and unsettled cases, 20 at a time.

        `decision` is `ship`, `hold` or `undecided`, and only `ship` is a pass. While `status` is
        `running` there is none yet: call this again. get_case gives a case's transcript.
        """
        check = self._wait_for(str(check_id), wait_seconds)
        report = CheckReport.model_validate(self.api.get(f"check/{check_id}/report"))
        broken, unsettled = report.in_state("broken"), report.in_state("unsettled")
        cases = [
            {"case": case.key, "state": case.state}
            | dict(zip(("baseline", "candidate"), describe_sides(case), strict=True))
            | report.case(case.key).model_dump(include={"input", "reason"})
            for case in broken + unsettled
        ]
        process = self.suite_checks.by_id.get(check["id"])
        reply = pick(check, "id", "status", "decision", "summary", "runs", "candidate_id") | {
            "broken_count": len(broken),
            "unsettled_count": len(unsettled),
            **_page("cases", cases, offset),
            **pick(check, "flaky", "added", "edited", "removed"),
            "failing_before_too": report.failing_before,
            "agent_changes": [dict(change) for change in report.changes],
            "warnings": (process.warnings() if process else []) + report.warnings,
        }
        if check["status"] in ("paused", "stopped"):
            reply["next"] = f"The user can go on with it: {self._resume_command(check['id'])}"
        return reply

    def get_execution(self, execution_id: RecordId, offset: Offset = 0) -> Json:
        """Read an execution's verdict and latency, and its failed and errored cases, 20 at a time.

        An error, such as a timeout, says nothing about the answer. A `partial` execution ran only
        some of the cases.
        """
        execution = read_execution(self.api, record_id(self.api, execution_id))
        details = run_details(read_results(self.api, execution))
        cases = [{"case": key, "outcome": "fail"} for key in details["failed_cases"]]
        cases += [{"case": key, "outcome": "error"} for key in details["errored_cases"]]
        return {
            **pick(execution, "id", "name", "status", "message", "verdict", "reason", "partial"),
            **pick(execution, "total_count", "pass_count", "fail_count", "error_count"),
            **pick(execution, "warnings", "cost", "eval_run_id", "eval_set_id", "revision_id"),
            "by_client": execution["by_client"],
            "latency_ms": details["latency_ms"],
            **_page("cases", cases, offset),
        }

    def get_case(
        self,
        execution_id: RecordId,
        case: Annotated[str, Field(description="As get_check or get_execution names it.")],
        repeat: Annotated[
            int | None, Field(ge=0, description="Which run, from 0. By default, one that failed.")
        ] = None,
        offset: Offset = 0,
    ) -> Json:
        """Read one run of a case: what was expected, each score's reason, and the transcript.

        Messages come 20 at a time, with the agent's tool calls and their results.
        """
        execution = read_execution(self.api, record_id(self.api, execution_id))
        results = case_results(self.api, execution, case)
        chosen = next((each for each in results if repeat in (None, each["repeat"])), None)
        if chosen is None:
            raise Invalid(f"This case has the repeats 0 to {len(results) - 1}.")
        result = self.api.get(f"result/{chosen['id']}")
        run = Run.model_validate(result["run"] or {"messages": []})
        results.sort(key=lambda each: each["repeat"])
        return {
            **pick(result, "case", "repeat", "outcome", "reason", "input", "expected", "output"),
            "outcome_by_repeat": [each["outcome"] for each in results],
            "scores": [
                {name: each.get(name) for name in ("key", "score", "passed", "reason", "error")}
                for each in result["functions"]
            ],
            "retrieved": run.context,
            **_page("messages", [_message(message) for message in run.messages], offset),
        }

    def add_case(
        self,
        set_id: UUID,
        case: Annotated[
            str, Field(min_length=1, description="A new id for it, such as `refund-too-late`.")
        ],
        input: Annotated[str, Field(min_length=1, description="What the user says.")],
        expected: Annotated[str | None, Field(description="The right answer.")] = None,
        tags: list[str] | None = None,
    ) -> Json:
        """Add a test case to a stored set. It never changes a case that is there.

        check_suite runs only its file's cases: to add a case to a suite, edit that file instead.
        """
        body = {"key": case, "input": input, "expected": expected, "tags": tags or []}
        added = self.api.post("case", body | {"eval_set_id": str(set_id)})
        eval_runs = self.api.each("eval-run", eval_set_id=set_id)
        warnings = [
            f"The eval run {each['name']!r} has its own list of cases, and will not run this one."
            for each in eval_runs
            if each["case_ids"] is not None
        ]
        return {"id": added["id"], "case": added["key"], "warnings": warnings}

    def _require_consent(self, allow_side_effects: bool) -> None:
        if allow_side_effects and not self.may_allow_side_effects:
            raise Refused(
                "Only the user can allow side effects, by starting this server as "
                "`evalplatform mcp --allow-side-effects`. Nothing was run."
            )

    def _wait_for(self, check_id: str, seconds: float) -> Json:
        deadline, process = time.monotonic() + seconds, self.suite_checks.by_id.get(check_id)
        while True:
            crashed = process and process.has_ended and not self.api.url
            check: Json = self.api.get(f"check/{check_id}")
            if check["status"] != "running":
                return check
            if process and crashed:
                raise Refused(
                    f"The process that ran the check has ended. It printed: {process.last_words()} "
                    f"The user can go on with it: {self._resume_command(check_id)}"
                )
            if time.monotonic() >= deadline or dispatch.stopping.wait(POLL_SECONDS):
                return check

    def _resume_command(self, check_id: str) -> str:
        return f"evalplatform resume {check_id}{self.api.url and f' --server {self.api.url}'}"


def _links(kind: str, record: Json) -> Json:
    """The ids that check_revision takes."""
    if kind == "agents":
        newest = record["revisions"][:REVISIONS_LISTED]
        return {"newest_revisions": [pick(each, "id", "number", "label") for each in newest]}
    return pick(record, "agent_id")


def _page(name: str, items: list[Json], offset: int) -> Json:
    end = offset + PAGE
    return {name: items[offset:end], "next_offset": end if end < len(items) else None}


def _message(message: Message) -> Json:
    shown = message.model_dump(
        include={"role", "content", "name", "is_error"}, exclude_defaults=True
    )
    calls = [
        {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
        for call in message.tool_calls
    ]
    return shown | ({"tool_calls": calls} if calls else {})

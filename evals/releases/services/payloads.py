"""What a notification says. Its JSON form is a webhook's body, and so is public."""

import re
import unicodedata
from datetime import UTC, datetime

from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.timesince import timesince

from evalplatform_sdk.files.keys import is_assigned
from evalplatform_sdk.lib.text import count
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.causes.grouping import Cause
from evalplatform_sdk.stats.report import Comparison
from evalplatform_sdk.stats.wording import percent
from evals.models import Alert, Channel, Check, Event, Execution, Notice, Schedule
from evals.production.services.monitors.releases import LiveComparison

TEST_EVENT = "channel.test"
MAX_LINE = 600
MAX_INPUT = 120
NAMED_CASES = 5
COMPARISON_KEYS = {
    *("verdict", "paired", "fixed", "regressed", "errored", "errors_could_hide_regression"),
    *("baseline_rate", "candidate_rate", "difference", "difference_interval", "p_value"),
}
ENDINGS = {
    "passed": "passed",
    "failed": "failed",
    "inconclusive": "has no clear verdict",
}
RECOVERIES = {
    "drop": "The pass rate has recovered",
    "release": "The release no longer does worse",
    "silence": "Traffic is back",
    "scoring": "Scoring works again",
}
# Chat and mail programs make links and mentions of plain text too, so these are broken up.
DEFUSED = [
    (re.compile(r"(?<=[^\s.])[.。．｡](?=[^\W\d])"), "[.]"),  # noqa: RUF001
    # A dot before a digit is left for decimals, unless it is in an address.
    (re.compile(r"(?<=\d)\.(?=\d+\.\d)"), "[.]"),
    (re.compile(r":(?=//)"), "[:]"),
    (re.compile(r"@"), "[at]"),
    (re.compile(r"\]\("), "] ("),
]


def inert(text: str) -> str:
    """One short line that mentions no one and links nowhere."""
    line = " ".join(text[: 2 * MAX_LINE].split())
    line = "".join(c for c in line if not unicodedata.category(c).startswith("C"))
    for pattern, harmless in DEFUSED:
        line = pattern.sub(harmless, line)
    return Truncator(line).chars(MAX_LINE)


def ended(event: str, notice: Notice, execution: Execution, comparison: Comparison | None) -> Json:
    ending = {"failed": "could not go on", "cancelled": "was cancelled"}.get(execution.status)
    ending = ending or ENDINGS.get(execution.verdict, "finished")
    lines = [_counts(execution), notice.message or execution.summary.get("reason", "")]
    lines += execution.warnings.values()
    path, facts = execution.get_absolute_url(), _facts(execution) | {"comparison": None}
    if comparison:
        lines += [comparison.summary, _broken_cases(comparison)]
        lines += [warning.message for warning in comparison.warnings]
        baseline = comparison.baseline.execution
        figures = comparison.model_dump(mode="json", include=COMPARISON_KEYS)
        facts["comparison"] = figures | {"baseline_id": baseline}
        if comparison.verdict == "worse":
            ending = "got worse"
            path = reverse("compare", query={"baseline": baseline, "candidate": execution.pk})
    return _payload(event, notice.created_at, f"{_name(execution)} {ending}", lines, path, facts)


def decided(event: str, notice: Notice, check: Check, broken: list[str] | None) -> Json:
    """`broken` are the first broken cases' inputs, or None for one who may not see every case."""
    execution, path, lines = check.candidate, check.candidate.get_absolute_url(), []
    figures: Json = {"id": str(check.pk), "decision": check.decision}
    if broken is not None:
        path = check.get_absolute_url()
        lines = [check.summary, *(f"Broken: {Truncator(text).chars(MAX_INPUT)}" for text in broken)]
        figures |= {name: len(check.report[name]) for name in ("broken", "unsettled")}
    title = (
        f"{check.decision.title()}: {execution.revision} of {execution.agent}, on {execution.name}"
    )
    lines += [_counts(execution), *execution.warnings.values()]
    facts = _facts(execution) | {"comparison": None, "check": figures}
    return _payload(event, notice.created_at, title, lines, path, facts)


def spent_budget(notice: Notice, execution: Execution) -> Json:
    title, path = f"{_name(execution)} paused at a budget", execution.get_absolute_url()
    lines = [notice.message, _counts(execution)]
    return _payload(Event.BUDGET_SPENT, notice.created_at, title, lines, path, _facts(execution))


def broken_schedule(notice: Notice, schedule: Schedule) -> Json:
    ending = "has stopped" if schedule.state == Schedule.State.STOPPED else "could not launch"
    facts = {
        "project_id": str(schedule.project_id),
        "schedule": {"id": str(schedule.pk), "state": schedule.state},
    }
    title, path = f"The schedule of {schedule} {ending}", schedule.get_absolute_url()
    return _payload(Event.SCHEDULE_BROKEN, notice.created_at, title, [notice.message], path, facts)


def dropped(notice: Notice, alert: Alert, causes: list[Cause], live: LiveComparison | None) -> Json:
    lines = [alert.summary]
    if not alert.release:
        lines += [
            f"It began around {alert.began_at:%Y-%m-%d %H:%M} UTC.",
            live.summary if live else "",
        ]
    lines += [
        f"{'New cause' if c.new else 'Cause'} of {count(c.count, 'failure')}: {c.title}"
        for c in causes
    ]
    payload = _of_alert(notice, alert, str(alert), lines)
    data = payload["data"]
    data["causes"] = [{"title": inert(c.title), "count": c.count, "new": c.new} for c in causes]
    data["roll_back_url"] = None
    if live and live.is_lower:
        # The address is our own, and so is the one line that may link.
        data["roll_back_url"] = url = settings.BASE_URL + live.release.get_absolute_url()
        data["text"] += f"\nRoll back to revision {live.last_number}: {url}"
    return payload


def interrupted(notice: Notice, alert: Alert) -> Json:
    return _of_alert(notice, alert, str(alert), [alert.summary, notice.message])


def recovered(notice: Notice, alert: Alert) -> Json:
    lasted = timesince(alert.began_at, alert.ended_at)
    lines = [f"It lasted {lasted}. The alert said: {alert.summary}"]
    return _of_alert(notice, alert, RECOVERIES[alert.kind], lines)


def trial(channel: Channel) -> Json:
    lines = [f"The channel {channel} works, in the project {channel.project}."]
    path, facts = channel.get_absolute_url(), {"project_id": str(channel.project_id)}
    return _payload(TEST_EVENT, timezone.now(), "A test from evalplatform", lines, path, facts)


def _payload(
    event: str, at: datetime, title: str, lines: list[str], path: str, facts: Json
) -> Json:
    words = {"title": inert(title), "text": "\n".join(inert(line) for line in lines if line)}
    return {
        "type": str(event),
        "timestamp": at.astimezone(UTC).isoformat(),
        "data": words | {"url": settings.BASE_URL + path} | facts,
    }


def _of_alert(notice: Notice, alert: Alert, headline: str, lines: list[str]) -> Json:
    monitor = alert.monitor
    counts = ("passes", "count", "reference_passes", "reference_count")
    facts = {
        "project_id": str(monitor.project_id),
        "agent_id": str(monitor.agent_id),
        "monitor_id": str(monitor.pk),
        "alert": {"id": str(alert.pk), "kind": alert.kind, "began_at": alert.began_at.isoformat()}
        | {name: getattr(alert, name) for name in counts},
    }
    title, path = f"{headline}: {monitor}, on {monitor.agent}", monitor.get_absolute_url()
    return _payload(notice.event, notice.created_at, title, lines, path, facts)


def _name(execution: Execution) -> str:
    by_client = " (run by a client)" if execution.by_client else ""
    return f"{execution.name}: {execution.revision} of {execution.agent}{by_client}"


def _counts(execution: Execution) -> str:
    return (
        f"Pass rate {percent(execution.pass_rate)}: {execution.pass_count:,} passed, "
        f"{execution.fail_count:,} failed, {execution.error_count:,} with an error."
    )


def _broken_cases(comparison: Comparison) -> str:
    broken = comparison.cases.regressed
    keys = [case.key for case in broken if not is_assigned(case.key)][:NAMED_CASES]
    more = f" and {len(broken) - len(keys):,} more" if len(broken) > len(keys) else ""
    return f"Broke: {', '.join(keys)}{more}." if keys else ""


def _facts(execution: Execution) -> Json:
    figures = execution.figures()
    return {
        "project_id": str(execution.project_id),
        "agent_id": str(execution.agent_id),
        "revision_id": str(execution.revision_id),
        "eval_run_id": execution.eval_run_id and str(execution.eval_run_id),
        "execution": figures | {key: inert(figures[key]) for key in ("name", "message")},
    }

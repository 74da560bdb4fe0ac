"""What one eval run says about one revision. It is the same for everyone, whatever they may see."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Self
from uuid import UUID

from django.db.models import QuerySet

from agents.models import Revision
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.text import count
from evalplatform_sdk.lib.values import Json, Value
from evalplatform_sdk.runtime.side_effects import same_address
from evalplatform_sdk.scoring.aggregate import decide
from evalplatform_sdk.stats.comparison import compare_results
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, Verdict
from evalplatform_sdk.stats.report import Comparison
from evals.cases.services.required import changes_since, present_cases
from evals.models import EvalRun, Execution, Release
from evals.releases.services.answers import Pool, PoolReader, as_results
from evals.releases.services.decisions import acceptances, rule_on_checks


class Evidence(Value):
    # Null, like all the figures, for someone who may not see the eval run.
    eval_run_id: UUID | None = None
    eval_run_name: str = ""
    # Why the rule is not met, as a sentence. Empty if it is.
    obstacle: str = ""
    # The revisions that the eval run has yet to run on, or to score again.
    missing_revision_ids: list[UUID] = []
    # The latest full execution. The figures pool the answers of `execution_count` executions.
    execution_id: UUID | None = None
    execution_count: int = 1
    # A client ran the revision, and uploaded the results.
    by_client: bool = False
    verdict: str | None = None
    pass_count: int = 0
    fail_count: int = 0
    error_count: int = 0
    baseline_id: UUID | None = None
    comparison_verdict: Verdict | None = None
    comparison_summary: str = ""
    # What its checks say together, where the rule asks for `ship`, and the check that decides it.
    decision: str = ""
    check_id: UUID | None = None
    # Who changed the eval run or its cases while the rule required it, and how, as sentences.
    changes: list[str] = []

    @property
    def fault(self) -> str:
        """The obstacle, for a place that has already named the eval run."""
        return self.obstacle.removeprefix(f"{self.eval_run_name}: ")

    def hidden(self) -> Self:
        obstacle = "It does not yet meet a required eval run that you may not see."
        changes = ["A required eval run that you may not see was changed."] if self.changes else []
        return type(self)(obstacle=self.obstacle and obstacle, changes=changes)


class Assessor:
    """Weighs a revision's answers to one eval run, beside the active revision's."""

    def __init__(
        self,
        eval_run: EvalRun,
        revision: Revision,
        active: Revision | None,
        *,
        require_no_worse: bool = False,
        require_ship: bool = False,
        margin: float = DEFAULT_MARGIN,
    ) -> None:
        self.eval_run, self.revision, self.active = eval_run, revision, active
        self.require_no_worse, self.margin = require_no_worse, margin
        self.require_ship = require_ship
        cases = present_cases(eval_run)

        def read(each: Revision, *, is_baseline: bool) -> Pool:
            reader = PoolReader(eval_run, cases, is_baseline=is_baseline, until=self._until(each))
            return reader.read(each)

        self.candidate = read(revision, is_baseline=False)
        self.baseline = read(active, is_baseline=True) if active else Pool(cases)
        # What is missing, which weighing finds.
        self.to_run: list[Revision] = []
        self.to_rescore: list[Execution] = []
        self.to_check = False
        # Its own answers fell short, and not for want of runs or by errors.
        self.failed = False
        self.evidence = self._weigh()

    def copies(self) -> QuerySet[Revision]:
        """The others with this spec and label that have run, unless a later one was released."""
        own, active = self.revision, self.active
        ran = self.eval_run.executions.values("revision")
        alike = own.agent.revisions.filter(pk__in=ran, digest=own.digest, max_turns=own.max_turns)
        if active and active.digest == own.digest:
            alike = alike.filter(number__gt=active.number)
        return alike.exclude(pk=own.pk).order_by("number")

    def hold_for(self, copy: Revision) -> None:
        """A copy's passes never count, since other code may have given them."""
        obstacle = (
            f"{self.eval_run}: It has the same spec and label as revision {copy.number}, which "
            "fell short. If the code behind it has changed, add a revision with another label."
        )
        self.to_run, self.to_rescore, self.to_check = [], [], False
        changed = {"obstacle": obstacle, "missing_revision_ids": [], "decision": ""}
        self.evidence = self.evidence.model_copy(update=changed)

    def _weigh(self) -> Evidence:
        found: Json = {}
        faults = list(self._lacking(self.revision, self.candidate))
        if self.candidate.latest and not self.candidate.to_rescore:
            found, failures = self._judge()
            faults = failures + faults
            self.failed = found["verdict"] == "failed" or bool(
                failures and not found["error_count"]
            )
            if failures and found["error_count"] and not self._until(self.revision):
                self.to_run.append(self.revision)
        if self.active and self.require_no_worse and not self._has_baseline:
            faults += self._lacking(self.active, self.baseline)
        if self.active and self.require_ship:
            decided, lacks = self._decide(self.active)
            found |= decided
            self.failed |= decided.get("decision") == "hold"
            faults = list(dict.fromkeys(lacks + faults))
        missing = [each.pk for each in self.to_run] + [each.revision_id for each in self.to_rescore]
        return Evidence(
            eval_run_id=self.eval_run.pk,
            eval_run_name=str(self.eval_run),
            obstacle=f"{self.eval_run}: {' '.join(faults)}" if faults else "",
            missing_revision_ids=list(dict.fromkeys(missing)),
            changes=self._changes()
            + (acceptances(self.eval_run, self.revision) if self.require_ship else []),
            **found,
        )

    def _decide(self, active: Revision) -> tuple[Json, list[str]]:
        if self._until(active) and 2 * len(self.baseline.answers) < len(self.baseline.cases):
            # No check could make this baseline, since the old code is gone.
            return {}, list(self._lacking(active, self.baseline))
        ruling = rule_on_checks(self.eval_run, self.revision, active, self.candidate, self.baseline)
        if ruling.needs_check and not self._until(self.revision):
            # The check makes the runs that either revision lacks.
            self.to_check, self.to_run = True, [self.revision]
        elif ruling.fault:
            self.to_run = []
        found = {"decision": ruling.decision, "check_id": ruling.check and ruling.check.pk}
        return found, [ruling.fault] if ruling.fault else []

    def _judge(self) -> tuple[Json, list[str]]:
        pool = self.candidate
        rows = pool.rows(min)
        verdict, _, reason = decide(rows, self.eval_run.options)
        outcomes = Counter[str](row.outcome for row in rows)
        found: Json = {
            "execution_id": pool.latest and pool.latest.pk,
            "execution_count": pool.execution_count,
            "by_client": self.revision.spec.is_uploaded,
            "verdict": verdict,
            **{f"{outcome}_count": outcomes[outcome] for outcome in ("pass", "fail", "error")},
        }
        failures = [] if verdict == "passed" else [f"It did not pass. {reason}"]
        if self._has_baseline:
            compared, fault = self._compare(failed=bool(failures))
            found |= compared
            failures += [fault] if fault and self.require_no_worse else []
        return found, failures

    @property
    def _has_baseline(self) -> bool:
        scored = (row.score is not None for row in self.baseline.rows(max))
        return self.baseline.latest is not None and any(scored)

    def _compare(self, *, failed: bool) -> tuple[Json, str]:
        assert self.active
        assert self.baseline.latest
        try:
            comparison = self._compare_with(self.baseline.with_lapses())
        except Refused as error:
            return {}, str(error)
        found: Json = {
            "baseline_id": self.baseline.latest.pk,
            "comparison_verdict": comparison.verdict,
            "comparison_summary": comparison.summary,
        }
        if comparison.verdict in ("better", "no_worse"):
            if not self._lapses_could_hide_a_drop():
                return found, ""
            fault = (
                f"It is no worse than revision {self.active.number} only if all of that one's "
                f"failures count. {self.baseline.describe_lapses()}"
            )
            found |= {"comparison_verdict": "inconclusive", "comparison_summary": fault}
            return found, fault
        if comparison.errors_could_hide_regression and self.require_no_worse:
            errored = any(row.score is None for row in self.baseline.rows(max))
            self.to_run += [self.active] if errored and not self._until(self.active) else []
        # A wider margin would help none of these.
        if failed or comparison.verdict == "worse" or comparison.errors_could_hide_regression:
            return found, comparison.summary
        return found, (
            f"{comparison.summary} That does not rule out a drop of {self.margin:g} points: "
            "add cases, or widen the margin."
        )

    def _compare_with(self, baseline: Pool) -> Comparison:
        assert self.active
        return compare_results(
            as_results(baseline.rows(max)),
            as_results(self.candidate.rows(min)),
            margin=self.margin,
            baseline_name=f"revision {self.active.number}",
            candidate_name=f"revision {self.revision.number}",
        )

    def _lapses_could_hide_a_drop(self) -> bool:
        """Never grounds for `worse`, since a flaky case can lapse by chance."""
        if not self.baseline.lapsed:
            return False
        return self._compare_with(self.baseline).verdict not in ("better", "no_worse")

    def _lacking(self, revision: Revision, pool: Pool) -> Iterator[str]:
        """Notes what the revision must run, and says why."""
        is_active = revision != self.revision
        which = f"{'the active revision,' if is_active else 'revision'} {revision.number}"
        executions = self.eval_run.executions.filter(revision=revision)
        # Scoring all of the active revision's history again would be dear, and add little.
        stale = [e for e in pool.to_rescore if not e.partial][-1:] if is_active else pool.to_rescore
        must_run = not pool.ran_in_full or (not stale and (is_active or not pool.latest))
        self.to_rescore += stale
        self.to_run += [revision] if must_run and not self._until(revision) else []
        if executions.unfinished().exists():
            yield f"Its execution on {which}{',' * is_active} has not finished."
        elif must_run and self._until(revision):
            yield (
                f"It had not run in full on {which}{',' * is_active} when newer code took the same "
                "address or command, so running it now would compare the new code with itself. "
                "Run it while the old code answers, and then add a revision for the new code."
            )
        elif must_run and pool.latest:
            yield f"It ended only in errors on {which}. Run it again."
        elif must_run and executions.full_runs().exists():
            yield f"Its cases or scoring changed since it ran on {which}. Run it again."
        elif must_run:
            yield f"It has not run in full on {which}."
        elif stale:
            yield (
                f"Its cases or scoring changed since it ran on {which}. "
                f"Re-score the answers of {count(len(stale), 'execution')}."
            )

    def _until(self, revision: Revision) -> datetime | None:
        """When the other revision took this one's address or command, if it did."""
        other = self.active if revision == self.revision else self.revision
        if other and other.number > revision.number and same_address(revision.spec, other.spec):
            return other.created_at
        return None

    def _changes(self) -> list[str]:
        """Since the last release, or since the revision was made if that is longer ago."""
        # A rollback shows no changes, so it must not hide them from the next release.
        releases = Release.objects.filter(agent=self.revision.agent_id, undoes=None)
        releases = releases.order_by("created_at")
        released = releases.values_list("created_at", flat=True).last() or self.eval_run.created_at
        return [
            f"On {event.created_at:%Y-%m-%d}, {event.created_by} {event.detail['change']}."
            for event in changes_since(self.eval_run, min(released, self.revision.created_at))
        ]


def gather(eval_run: EvalRun, revision: Revision, active: Revision | None) -> Evidence:
    """With no rule to meet."""
    return Assessor(eval_run, revision, active).evidence

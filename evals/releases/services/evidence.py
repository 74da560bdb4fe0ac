"""What one eval run says about one revision. It is the same for everyone, whatever they may see."""

from typing import Self
from uuid import UUID

from agents.models import Revision
from agents.services.language_models import choose_judge
from evalplatform.lib.batches import batches
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.paired import DEFAULT_MARGIN, Verdict
from evals.comparisons.services.comparisons import compare_full_runs
from evals.executions.services.launch import own_case_ids
from evals.models import EvalRun, Execution, TestCase

# How far back to look past executions that were scored in other ways, as experiments are.
LOOK_BACK = 20


class Evidence(Value):
    # Null, like all the figures, for someone who may not see the eval run.
    eval_run_id: UUID | None = None
    eval_run_name: str = ""
    # Why the rule is not met, as a sentence. Empty if it is.
    obstacle: str = ""
    # The revisions that the eval run has yet to run on.
    missing_revision_ids: list[UUID] = []
    execution_id: UUID | None = None
    verdict: str | None = None
    pass_count: int = 0
    fail_count: int = 0
    error_count: int = 0
    baseline_id: UUID | None = None
    comparison_verdict: Verdict | None = None
    comparison_summary: str = ""

    @property
    def fault(self) -> str:
        """The obstacle, for a place that has already named the eval run."""
        return self.obstacle.removeprefix(f"{self.eval_run_name}: ")

    def hidden(self) -> Self:
        obstacle = "It does not yet meet a required eval run that you may not see."
        return type(self)(obstacle=self.obstacle and obstacle)


def gather(
    eval_run: EvalRun,
    revision: Revision,
    active: Revision | None,
    *,
    require_no_worse: bool = False,
    margin: float = DEFAULT_MARGIN,
) -> Evidence:
    cases = _present_cases(eval_run)
    candidate = _standing(eval_run, revision, cases)
    baseline = _standing(eval_run, active, cases) if active else None
    wanted = [(revision, candidate), *([(active, baseline)] if require_no_worse else [])]
    missing = [each for each, execution in wanted if each and not execution]
    found: dict[str, object] = {"missing_revision_ids": [each.pk for each in missing]}
    faults = [_why_missing(eval_run, each, each == active) for each in missing]
    if candidate:
        figures = ("verdict", "pass_count", "fail_count", "error_count")
        found |= {"execution_id": candidate.pk} | {key: getattr(candidate, key) for key in figures}
        if candidate.verdict != Execution.Verdict.PASSED:
            faults.insert(0, f"It did not pass. {candidate.summary.get('reason', '')}")
    if candidate and baseline:
        compared, fault = _compare(baseline, candidate, margin)
        found |= compared
        faults += [fault] if fault and require_no_worse else []
    obstacle = f"{eval_run}: {' '.join(faults)}" if faults else ""
    named = {"eval_run_id": eval_run.pk, "eval_run_name": str(eval_run), "obstacle": obstacle}
    return Evidence.model_validate(found | named)


def _compare(
    baseline: Execution, candidate: Execution, margin: float
) -> tuple[dict[str, object], str]:
    try:
        comparison = compare_full_runs(baseline, candidate, margin)
    except Refused as error:
        return {}, str(error)
    found: dict[str, object] = {
        "baseline_id": baseline.pk,
        "comparison_verdict": comparison.verdict,
        "comparison_summary": comparison.summary,
    }
    if comparison.verdict in ("better", "no_worse"):
        return found, ""
    # A wider margin would help none of these.
    failed = candidate.verdict != Execution.Verdict.PASSED
    if failed or comparison.verdict == "worse" or comparison.errors_could_hide_regression:
        return found, comparison.summary
    advice = f"That does not rule out a drop of {margin:g} points: add cases, or widen the margin."
    return found, f"{comparison.summary} {advice}"


def _standing(eval_run: EvalRun, revision: Revision, cases: set[object]) -> Execution | None:
    """The latest whole execution of the eval run as it is now. An earlier, luckier one is not."""
    executions = eval_run.executions.filter(revision=revision).full_runs().order_by("-created_at")
    for execution in executions[:LOOK_BACK]:
        if _scored_as_now(execution, eval_run) and _cases_run(execution) == cases:
            return execution
    return None


def _scored_as_now(execution: Execution, eval_run: EvalRun) -> bool:
    then = execution.plan
    now = then.model_copy(update={"options": eval_run.options})
    judge = choose_judge(eval_run.project, eval_run.judge)
    return (
        then.scoring_digests == now.scoring_digests
        and then.options.pass_threshold == now.options.pass_threshold
        and then.options.repeats == now.options.repeats
        and (execution.judge_id is None or judge is None or judge.pk == execution.judge_id)
    )


def _present_cases(eval_run: EvalRun) -> set[object]:
    alive = TestCase.objects.filter(project=eval_run.project_id).alive()
    rows = TestCase.objects.values_list("pk", "current__fingerprint", "current__content__must_pass")
    return {
        (pk, fingerprint, bool(must_pass))
        for ids in batches(own_case_ids(eval_run, alive))
        for pk, fingerprint, must_pass in rows.filter(pk__in=ids)
    }


def _cases_run(execution: Execution) -> set[object]:
    rows = execution.results.filter(repeat=0)
    return set(rows.values_list("case", "version__fingerprint", "must_pass"))


def _why_missing(eval_run: EvalRun, revision: Revision, is_active: bool) -> str:
    which = (
        f"the active revision, {revision.number}" if is_active else f"revision {revision.number}"
    )
    executions = eval_run.executions.filter(revision=revision, partial=False)
    if executions.unfinished().exists():
        return f"Its execution on {which}{',' * is_active} has not finished."
    if executions.full_runs().exists():
        return f"Its cases or scoring changed since it ran on {which}. Run it again."
    return f"It has not run in full on {which}."

"""Tries another judge or prompt on the results that people reviewed, and then adopts it."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import normalize_newlines

from agents.models import LanguageModel
from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_editable, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform_sdk.lib.errors import Conflict, Invalid, Refused
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.cases import FunctionSpec
from evalplatform_sdk.scoring.checks import check_cases
from evalplatform_sdk.scoring.judging.swap import (
    judge_key,
    judge_prompts,
    position_of,
    with_prompt,
)
from evalplatform_sdk.stats.agreement import Agreement
from evalplatform_sdk.stats.judge_reports import AgreementFigures, Contest, TrialReport
from evalplatform_sdk.stats.paired import SIGNIFICANCE, mcnemar
from evals.eval_runs.services import update_eval_run
from evals.models import EvalRun, Execution, JobResult, JudgeTrial, Review, TrialResult
from evals.reviews.services.judge_tasks import start
from evals.reviews.services.queue import SCORED

# Whether the current judge, the one on trial and the person passed a result.
Verdicts = tuple[bool, bool, bool]


def try_judge(
    *,
    actor: User,
    execution: Execution,
    judge: LanguageModel | None = None,
    prompt: str = "",
    function: str = "",
    local: bool = False,
) -> JudgeTrial:
    """No agent is called, and the execution stays as it is. `function` names the prompt's owner."""
    require_editable(actor, execution)
    prompt = normalize_newlines(prompt).strip()
    if not (judge or prompt):
        raise Invalid("Give another judge, another prompt, or both.", field="judge")
    options = execution.plan.options
    function = judge_key(options, function) if prompt else ""
    if prompt == judge_prompts(options).get(function, "").strip():
        function = prompt = ""
    reviews = Review.objects.of_latest_try().filter(result__execution=execution, verdict__in=SCORED)
    reviewed = JobResult.objects.of(execution, actor).filter(
        pk__in=reviews.values("result"), outcome__in=SCORED
    )
    results = list(reviewed.select_related("case", "version").defer("functions").in_order())
    if not results:
        raise Conflict("No result has a pass or fail review to try a judge on. Review a sample.")
    cases = {r.case_id: r.version.value.model_copy(update={"key": r.case.key}) for r in results}
    needs = check_cases(with_prompt(options, function, prompt), cases.values())
    if needs.user_code:
        raise Refused("A trial runs every function again, and cannot run a scorer in your code.")
    if not needs.judge:
        raise Refused("No function of this execution asks a judge.")
    return start(
        JudgeTrial,
        actor=actor,
        execution=execution,
        judge=judge,
        local=local,
        terms={"execution": execution, "function": function, "prompt": prompt},
        items=[{"result_id": result.pk} for result in results],
    )


def trial_report(*, actor: User, trial: JudgeTrial) -> TrialReport:
    """Of what has been judged so far, against the reviews as they now stand."""
    require_visible(actor, trial)
    sampled: list[Verdicts] = []
    every: list[Verdicts] = []
    items: QuerySet[Any] = trial.items.filter(outcome__in=SCORED).with_reviews()
    for current, tried, drawn, verdict in items.values_list(
        "result__outcome", "outcome", "sampled_verdict", "verdict"
    ):
        if verdict in SCORED:
            every.append((current == "pass", tried == "pass", verdict == "pass"))
            if drawn:
                sampled.append(every[-1])
    errors = trial.items.filter(outcome="error").count()
    return TrialReport(sample=_contest(sampled), all_reviewed=_contest(every), errors=errors)


def trial_results(*, actor: User, trial: JudgeTrial) -> QuerySet[TrialResult]:
    items = TrialResult.objects.visible_to(actor).filter(task=trial).with_reviews()
    return items.select_related("result__case", "result__version").order_by("position")


@transaction.atomic
def adopt(*, actor: User, trial: JudgeTrial) -> EvalRun:
    """Give the eval run the trial's judge and prompt, for its later executions."""
    require_editable(actor, trial)
    eval_run = trial.execution.eval_run
    if eval_run is None:
        raise Refused("This execution has no eval run to change. Re-score it with the new judge.")
    if trial.status != JudgeTrial.Status.COMPLETED:
        raise Conflict("The trial has not completed.")
    changes: Json = {"judge": trial.judge}
    if trial.prompt:
        changes["functions"] = _functions_with_prompt(eval_run, trial)
    update_eval_run(actor=actor, eval_run=eval_run, **changes)
    trial.adopted_at = timezone.now()
    trial.save(update_fields=["adopted_at", "updated_at"])
    audit(actor, trial.project_id, "judge.adopted", eval_run, trial=str(trial.pk))
    return eval_run


def _functions_with_prompt(eval_run: EvalRun, trial: JudgeTrial) -> list[Json]:
    if trial.function not in judge_prompts(eval_run.options):
        raise Conflict(f"The eval run no longer has the judge function {trial.function!r}.")
    # From the stored entries, so that the keys which a client added to them are kept.
    functions = list(eval_run.functions)
    position = position_of(eval_run.options, trial.function)
    entry = functions[position]
    spec = FunctionSpec.from_client(entry)
    kept = entry if isinstance(entry, dict) else spec.dump()
    functions[position] = kept | {"config": spec.config | {"prompt": trial.prompt}}
    return functions


def _contest(rows: Sequence[Verdicts]) -> Contest:
    fixed = sum(current != tried == person for current, tried, person in rows)
    regressed = sum(tried != current == person for current, tried, person in rows)
    p_value = mcnemar(regressed, fixed)
    return Contest(
        current=AgreementFigures.of(Agreement.of((c, person) for c, _, person in rows)),
        trial=AgreementFigures.of(Agreement.of((t, person) for _, t, person in rows)),
        fixed=fixed,
        regressed=regressed,
        p_value=p_value,
        closer="neither"
        if p_value >= SIGNIFICANCE
        else "trial"
        if fixed > regressed
        else "current",
    )

"""Creates an execution: checks all that can be checked unpaid, and writes its waiting results."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Max, QuerySet
from django.utils import timezone

from agents.models import LanguageModel, Revision
from agents.services.language_models import adopt_first_judge, choose_judge
from evalplatform.accounts.models import RoleName, User
from evalplatform.accounts.services.access import require_evals, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.batches import batches
from evalplatform.lib.bulk import insert_rows
from evalplatform_sdk.lib.errors import Invalid, NotEvaluable, Refused
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.packed import pack
from evalplatform_sdk.runtime.probes import check_probeable
from evalplatform_sdk.runtime.replay import check_replayable
from evalplatform_sdk.runtime.specs import Endpoint
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.checks import check_cases
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.scorer import function_count
from evalplatform_sdk.scoring.user_functions import ONLY_LOCAL
from evals.cases.services.function_secrets import seal_options
from evals.executions.services.budgets import require_prices
from evals.models import Execution, JobResult, TestCase
from evals.plan import Answers, Plan

NO_JUDGE = "A function needs a judge. Name one, or give the project a default judge."
NO_USER_MODEL = "A case has a simulated user. Name a `user_model` or a judge to play it."
ONLY_ITS_CLIENT = (
    "Only a client can run this revision. Call `evaluate` or `check` where its code is, "
    "with EVALPLATFORM_URL set."
)


class SelectedCase(NamedTuple):
    """One version of a case, chosen for an execution."""

    case_id: UUID
    version_id: UUID
    key: str
    content: dict[str, Any]
    restricted: bool


@dataclass
class LaunchParams:
    """What to launch. `fields` go onto the execution as they are."""

    revision: Revision
    options: RunOptions
    cases: Iterable[SelectedCase]
    judge: LanguageModel | None = None
    # Plays the simulated users. By default the judge does.
    user_model: LanguageModel | None = None
    # The execution that this one repeats or re-scores, whose user model it keeps.
    follows: Execution | None = None
    # With no other judge in the project, the agent's own model may stand in.
    may_judge_itself: bool = False
    answers: Answers = "agent"
    # For saved answers: transcripts' ids, by case id and repeat.
    saved: Mapping[tuple[UUID, int], UUID | None] = field(default_factory=dict)
    # Launched from the command line, which has the user's environment and runs the cases itself.
    local: bool = False
    # A client has run and scored the cases, and will send the results.
    uploaded: bool = False
    # People have scored its cases already, so it needs no function.
    scored: bool = False
    # Where a `command` agent starts.
    directory: str = ""
    fields: dict[str, Any] = field(default_factory=dict)


def select_cases(cases: QuerySet[TestCase]) -> Iterator[SelectedCase]:
    rows = cases.values_list(
        "pk", "current", "key", "current__content", "source_agent", "source_eval_run_id"
    )
    # Read to the end first: a refusal midway would leave the cursor open past its rollback.
    for pk, version_id, key, content, agent_id, eval_run_id in pack(rows.iterator()):
        yield SelectedCase(pk, version_id, key, content, bool(agent_id or eval_run_id))


def select_cases_by_id(cases: QuerySet[TestCase], ids: Iterable[UUID]) -> Iterator[SelectedCase]:
    """Those of the cases that have these ids, in the ids' order."""
    for batch in batches(ids):
        found = {
            selected.case_id: selected for selected in select_cases(cases.filter(pk__in=batch))
        }
        yield from (found[pk] for pk in batch if pk in found)


class CaseScan:
    """Reads a launch's cases once, keeping only what their results need."""

    def __init__(
        self, options: RunOptions, cases: Iterable[SelectedCase], *, scored: bool = False
    ) -> None:
        self.rows: list[dict[str, Any]] = []
        self.has_reference = self.has_restricted = self.has_functions = self.has_probes = False
        read = self._read(options, cases)
        if scored:
            deque(read, maxlen=0)
        self.needs = check_cases(options, read)
        if not self.rows:
            raise Refused("There is no case to run. Add cases to the set first.")

    def _read(self, options: RunOptions, cases: Iterable[SelectedCase]) -> Iterator[Case]:
        for selected in cases:
            case = Case.model_validate(selected.content | {"key": selected.key})
            self.has_reference |= case.reference is not None
            self.has_probes |= case.probe is not None
            self.has_functions |= bool(case.functions)
            self.has_restricted |= selected.restricted
            self.rows.append(
                {
                    "case_id": selected.case_id,
                    "version_id": selected.version_id,
                    "must_pass": case.must_pass,
                    "function_count": function_count(options, case),
                }
            )
            if len(self.rows) * options.repeats > LIMITS.max_results_per_execution:
                raise Invalid(
                    f"An execution has at most {LIMITS.max_results_per_execution:,} results "
                    f"({variable('max_results_per_execution')}). Use fewer cases or repeats.",
                    field="repeats",
                )
            yield case


class Planned(NamedTuple):
    plan: Plan
    judge: LanguageModel | None
    user_model: LanguageModel | None
    scan: CaseScan


def make_plan(actor: User, params: LaunchParams) -> Planned:
    """The plan, its models and its cases, or the reason why it could not run."""
    revision, project = params.revision, params.revision.project
    require_evals(actor, project, RoleName.EDITOR)
    require_visible(actor, revision)
    scan = CaseScan(params.options, params.cases, scored=params.scored)
    # Only a client knows whether its own scorers asked the judge.
    judged = scan.needs.judge or (params.uploaded and params.judge)
    judge = _judge(actor, params, NO_JUDGE) if judged else None
    scan.needs.check_judge(judge.endpoint if judge else None)
    user_model, user_endpoint = _user_model(actor, params, scan)
    plan = Plan(
        options=params.options,
        agent=revision.runnable_spec(),
        judge=judge.endpoint if judge else None,
        user_model=user_endpoint,
        answers=params.answers,
        directory=params.directory if params.local else "",
        has_case_functions=scan.has_functions,
        has_probes=scan.has_probes,
        has_user_code=scan.needs.user_code,
    )
    if params.uploaded:
        return Planned(plan, judge, user_model, scan)
    if plan.calls_agent and plan.agent.is_uploaded:
        raise NotEvaluable(ONLY_ITS_CLIENT)
    if plan.has_user_code and not params.local:
        raise NotEvaluable(f"{ONLY_LOCAL}. For a server, make it a plugin or a webhook.")
    if plan.needs_environment and not params.local:
        raise NotEvaluable(
            "This needs its caller's environment, for a program or a model's api_key_env. "
            "Run it with `evalplatform run`, or store the model's key in the project."
        )
    if params.answers == "agent":
        _require_answerable(revision, plan, scan)
    if scan.needs.cost and (model := plan.agent_model) and not model.prices:
        raise Refused(f"The function max_cost needs prices, and the model {model.name!r} has none.")
    require_prices(plan, plan.options.max_cost or project.monthly_max_cost)
    return Planned(plan, judge, user_model, scan)


def _user_model(
    actor: User, params: LaunchParams, scan: CaseScan
) -> tuple[LanguageModel | None, Endpoint | None]:
    if params.follows:
        return params.follows.user_model, params.follows.plan.user_model
    if not scan.needs.user_model or params.answers != "agent" or params.revision.spec.is_recorded:
        return None, None
    model = params.user_model
    if model and not model.deleted_at:
        require_visible(actor, model, params.revision.project)
    else:
        model = _judge(actor, params, NO_USER_MODEL)
    return model, model.endpoint


def _judge(actor: User, params: LaunchParams, refusal: str) -> LanguageModel:
    project = params.revision.project
    if judge := choose_judge(project, params.judge):
        if judge == params.judge:
            require_visible(actor, judge, project)
        return judge
    if params.may_judge_itself and params.revision.llm_model:
        return params.revision.llm_model
    raise Refused(refusal)


def _require_answerable(revision: Revision, plan: Plan, scan: CaseScan) -> None:
    if scan.has_probes:
        check_probeable(plan.agent)
    if plan.agent.is_recorded:
        recorded = revision.answers.aggregate(last=Max("repeat", default=-1))["last"] + 1
        if not recorded:
            raise NotEvaluable("This revision only stands for recorded runs. It cannot be run.")
        if plan.options.repeats > recorded:
            raise NotEvaluable(
                f"This revision's answers were recorded, {recorded} for each case, "
                f"so it cannot give {plan.options.repeats} repeats."
            )
    elif scan.has_reference:
        check_replayable(plan.agent, plan.options.tool_mode)


def create_execution(actor: User, params: LaunchParams) -> Execution:
    """Call it in a transaction. Nothing runs until the execution is started."""
    revision = params.revision
    require_evals(actor, revision.project, RoleName.EDITOR)
    params.options = options = seal_options(revision.project, params.options)
    plan, judge, user_model, scan = make_plan(actor, params)
    if judge and judge == params.judge:
        adopt_first_judge(actor=actor, model=judge)
    if params.uploaded:
        params.fields |= {"status": Execution.Status.RUNNING, "started_at": timezone.now()}
    execution = Execution.objects.create(
        project=revision.project,
        created_by=actor,
        agent=revision.agent,
        revision=revision,
        judge=judge,
        user_model=user_model,
        frozen_plan=plan.model_dump(mode="json"),
        needs_environment=plan.needs_environment or params.uploaded,
        has_restricted_cases=scan.has_restricted,
        total_count=len(scan.rows) * options.repeats,
        max_cost=options.max_cost,
        max_tokens=options.max_tokens,
        queued_at=timezone.now(),
        **params.fields,
    )
    results = (
        {
            **row,
            "position": index * options.repeats + repeat,
            "repeat": repeat,
            "transcript_id": params.saved.get((row["case_id"], repeat)),
        }
        for index, row in enumerate(scan.rows)
        for repeat in range(options.repeats)
    )
    for batch in batches(results):
        insert_rows(JobResult, batch, execution_id=execution.pk)
    audit(actor, execution.project_id, "execution.launched", execution, revision=revision.number)
    return execution

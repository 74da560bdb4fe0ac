"""What a launch would do, before anything is paid: its calls, its likely cost, its effects."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from agents.models import LanguageModel, Revision, Transcript
from evalplatform.accounts.models import User
from evalplatform_sdk.lib.text import one_line
from evalplatform_sdk.runtime.side_effects import unsafe_tools
from evalplatform_sdk.runtime.specs import Endpoint, Tool
from evalplatform_sdk.runtime.task import Task
from evalplatform_sdk.runtime.turns import plan_turns
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.function_set import FunctionSet
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.references import case_from
from evals.engine.budgets import monthly_budget_status
from evals.executions.services.consent import NAMED_LENGTH
from evals.executions.services.create import LaunchParams, SelectedCase, make_plan
from evals.executions.services.launch import params_for, take_set, with_replay_functions
from evals.models import EvalRun, EvalSet, Execution
from evals.plan import Plan

# Used only until an execution has measured the real cost.
CHARACTERS_A_TOKEN = 4
REPLY_TOKENS = 300
JUDGE_PROMPT_TOKENS = 300
USER_PROMPT_TOKENS = 200
USER_REPLY_TOKENS = 50


@dataclass
class Forecast:
    """Counts cover every repeat. A turn takes one more model call for each round of tools."""

    plan: Plan
    judge_id: UUID | None = None
    cases: int = 0
    turns: int = 0
    judge_calls: int = 0
    # To the user model. This and `turns` take every conversation to its `max_turns`.
    user_calls: int = 0
    webhook_calls: int = 0
    # Whether some case has no recording to answer its tool calls.
    has_live_case: bool = False
    # None is unknown: a model has no prices.
    cost: float | None = None
    # The execution that the cost is scaled from. Without one it is a guess from the texts' lengths.
    measured_in: Execution | None = None
    partial: bool = False
    # Why it would pause at once, if the project's month is spent.
    budget_spent: str = ""
    # The starts of the inputs of the cases that have no recording.
    unrecorded: list[str] = field(default_factory=list)

    @property
    def results(self) -> int:
        return self.cases * self.plan.options.repeats

    @property
    def live_tools(self) -> list[Tool]:
        """The tools that may really be called, those with effects first."""
        if not self.turns:
            return []
        addressed = (tool for tool in self.plan.agent.all_tools if tool.is_live)
        called = (tool for tool in addressed if self.has_live_case or tool.read_only)
        return sorted(called, key=lambda tool: tool.read_only)

    @property
    def tools_beyond_recording(self) -> list[str]:
        """Those with effects that the cases without a recording would call, unasked."""
        if self.plan.options.tool_mode == "live":
            return []
        return unsafe_tools(self.plan.agent, live=bool(self.unrecorded))

    @property
    def unpriced(self) -> list[str]:
        return sorted({each.name for each in self.plan.endpoints if each.prices is None})


def forecast_launch(*, actor: User, eval_run: EvalRun, revision: Revision | None) -> Forecast:
    """Raises whatever the launch itself would."""
    found = forecast_params(actor, lambda: params_for(actor, eval_run, revision))
    earlier = Execution.objects.visible_to(actor).full_runs().filter(eval_run=eval_run)
    last = earlier.filter(kind=Execution.Kind.RUN, cost__gt=0).order_by("created_at").last()
    if last and found.cost is not None and _priced(last.plan) == _priced(found.plan):
        scored = last.pass_count + last.fail_count
        if scored and last.cost:
            return replace(found, cost=last.cost / scored * found.results, measured_in=last)
    return found


def _priced(plan: Plan) -> object:
    return [(each.name, each.prices) for each in plan.endpoints], plan.scoring_digests["functions"]


def forecast_replay(
    *,
    actor: User,
    revision: Revision,
    options: RunOptions,
    judge: LanguageModel | None = None,
    transcripts: Sequence[Transcript] = (),
    eval_set: EvalSet | None = None,
) -> Forecast:
    """For `launch.replay`. It writes no case."""

    def make_params() -> LaunchParams:
        params = LaunchParams(
            revision=revision, options=with_replay_functions(options), cases=(), judge=judge
        )
        if eval_set:
            take_set(actor, params, eval_set)
        else:
            params.cases = (
                SelectedCase(each.pk, each.pk, str(each), case_from(each).dump(), restricted=True)
                for each in transcripts
            )
        return params

    return forecast_params(actor, make_params)


def forecast_params(actor: User, make_params: Callable[[], LaunchParams]) -> Forecast:
    """Made twice, since the cases can be read only once and may not fit in memory."""
    plan, judge, *_ = make_plan(actor, make_params())
    params = make_params()
    found = _count(plan, (Case.model_validate(selected.content) for selected in params.cases))
    found.judge_id = judge.pk if judge else None
    found.partial = params.fields.get("partial", False)
    found.budget_spent = monthly_budget_status(params.revision.project).spent
    return found


def _count(plan: Plan, cases: Iterable[Case]) -> Forecast:
    found, function_set, repeats = Forecast(plan), FunctionSet(plan.options), plan.options.repeats
    preamble = len(plan.agent.model_dump_json(include={"instruction", "tools", "mcp_servers"}))
    agent_tokens = judge_tokens = user_tokens = 0.0
    for case in cases:
        entries = function_set.of(case)
        task = Task(case.messages, case.reference)
        turns = len(plan_turns(task)) * repeats if plan.calls_agent else 0
        judgements = sum(entry.function.llm for entry in entries) * repeats
        said = sum(len(message.content) for message in case.messages)
        talk = 0
        if case.user and plan.user_model:
            written = turns // repeats if any(m.role == "user" for m in case.messages) else 0
            played = max(0, case.user.max_turns - written)
            turns = (written + played) * repeats
            found.user_calls += played * repeats
            # Each call is sent the conversation so far: on average, half of it.
            talk = played * (USER_REPLY_TOKENS + REPLY_TOKENS)
            brief = (said + len(case.user.goal) + len(case.user.persona)) / CHARACTERS_A_TOKEN
            user_tokens += played * repeats * (USER_PROMPT_TOKENS + brief + talk / 2)
        found.cases += 1
        found.turns += turns
        found.judge_calls += judgements
        found.webhook_calls += sum(entry.id == "webhook" for entry in entries) * repeats
        found.has_live_case |= case.may_have_effects or plan.options.tool_mode == "live"
        if case.may_have_effects:
            asked = " ".join(each.content for each in case.messages if each.role == "user")
            found.unrecorded.append(one_line(asked or case.input_text, NAMED_LENGTH))
        agent_tokens += turns * ((preamble + said) / CHARACTERS_A_TOKEN + talk / 2)
        judge_tokens += judgements * (
            said / CHARACTERS_A_TOKEN + talk + JUDGE_PROMPT_TOKENS + REPLY_TOKENS
        )
    if not found.unpriced:
        found.cost = _cost(plan.agent_model, agent_tokens, found.turns)
        found.cost += _cost(plan.judge, judge_tokens, found.judge_calls)
        found.cost += _cost(plan.user_model, user_tokens, found.user_calls, USER_REPLY_TOKENS)
    return found


def _cost(
    model: Endpoint | None, input_tokens: float, calls: int, reply: int = REPLY_TOKENS
) -> float:
    if model is None or model.prices is None:
        return 0
    return (input_tokens * model.prices.input + calls * reply * model.prices.output) / 1e6

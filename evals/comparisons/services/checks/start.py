"""Starts a check, or says what starting one would do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import Max

from agents.models import Revision
from evalplatform.accounts.models import Project, User
from evalplatform.accounts.services.access import require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.runtime.side_effects import may_have_own_effects, unsafe_tools
from evalplatform_sdk.stats.check_steps import require_known_cases, to_tallies
from evalplatform_sdk.stats.decision import BASELINE_RUNS, MOST_RUNS, first_runs
from evalplatform_sdk.stats.sides import Side
from evals.comparisons.services.checks.baselines import (
    can_run,
    default_revision,
    read_baseline,
    usable_executions,
)
from evals.comparisons.services.checks.control import record_acceptance
from evals.comparisons.services.consent import tools_at_risk
from evals.comparisons.services.early_stop import allow_early_stop
from evals.executions.services.consent import ConsentNeeded
from evals.executions.services.create import LaunchParams
from evals.executions.services.forecast import Forecast, forecast_launch
from evals.executions.services.launch import own_case_ids, params_for
from evals.executions.services.start import start
from evals.models import Check, EvalRun, Execution, TestCase
from evals.suites.services.apply import apply_suite, with_mcp_tools

ACCEPTED_AT_START = "Accepted when the check was started."
OWN_TOOLS = (
    "Each case is run several times, which repeats any side effects of the agent's own tools. "
    "If they have none, mark the agent `sandboxed: true`."
)
HIDDEN_CASES = (
    "Some cases were not run, since whoever started the check may not see them. "
    "Ask someone who sees them all to check."
)


@dataclass(frozen=True)
class CheckForecast:
    # The candidate's first runs.
    first: Forecast
    # About the most that one suspect is run.
    most_runs: int
    baseline_revision: Revision | None
    # The runs that a case has on the baseline already, up to BASELINE_RUNS.
    baseline_runs: int
    # Whether the check would make the missing ones itself.
    completes_baseline: bool
    # Tools with side effects that it would really call. With any, it needs `allow_side_effects`.
    unsafe_tools: list[str]
    # The agent runs its own tools. A case in which it reports a call is rerun only if allowed.
    own_tools: bool

    @property
    def missing_runs(self) -> int:
        """Of each case, on the baseline."""
        return BASELINE_RUNS - self.baseline_runs

    @property
    def missing_cost(self) -> float | None:
        return self._cost_of(self.missing_runs * self.first.cases)

    @property
    def suspect_cost(self) -> float | None:
        return self._cost_of(self.most_runs)

    def _cost_of(self, runs: int) -> float | None:
        return self.first.cost and self.first.cost / self.first.results * runs


def start_check(
    *,
    actor: User,
    eval_run: EvalRun,
    revision: Revision | None,
    baseline: Execution | Side | None = None,
    accept: Collection[str] = (),
    allow_side_effects: bool = False,
    stop_early: bool = False,
    directory: str | None = None,
    idempotency_key: str = "",
    warn: Callable[[str], None] = lambda warning: None,
) -> Check:
    """Without a revision or a baseline, the active revision stands in.

    Only the command line gives a `directory`, and it then calls `run_to_end`.
    """
    request = _Request(actor, baseline, accept, allow_side_effects, stop_early, warn)
    return request.start(
        eval_run.project,
        lambda: _placed(params_for(actor, eval_run, revision), directory),
        idempotency_key,
        lambda: [str(eval_run.pk), revision and str(revision.pk)],
    )


def check_suite(
    *,
    actor: User,
    project: Project,
    suite: Suite,
    baseline: Execution | Side | None = None,
    accept: Collection[str] = (),
    allow_side_effects: bool = False,
    stop_early: bool = False,
    directory: str | None = None,
    idempotency_key: str = "",
    warn: Callable[[str], None] = lambda warning: None,
) -> Check:
    """Upsert a suite as `run_suite` does, and check its revision. All or nothing."""
    request = _Request(actor, baseline, accept, allow_side_effects, stop_early, warn)
    listed = with_mcp_tools(actor, project, suite, directory)
    return request.start(
        project,
        lambda: apply_suite(actor, project, listed, directory, warn),
        idempotency_key,
        suite.dump,
    )


def record_baseline(
    *,
    actor: User,
    project: Project,
    source: EvalRun | Suite,
    allow_side_effects: bool = False,
    directory: str | None = None,
    idempotency_key: str = "",
    warn: Callable[[str], None] = lambda warning: None,
) -> Execution:
    """Run a suite's agent, or an eval run's active revision, as often as a baseline needs."""
    ready = (
        with_mcp_tools(actor, project, source, directory) if isinstance(source, Suite) else source
    )

    def make_params() -> LaunchParams:
        if isinstance(ready, Suite):
            params = apply_suite(actor, project, ready, directory, warn)
        else:
            params = _placed(params_for(actor, ready), directory)
        return _repeated(params, max(BASELINE_RUNS, params.options.repeats))

    def request() -> object:
        return ["record", source.dump() if isinstance(source, Suite) else str(source.pk)]

    consent = None if allow_side_effects else partial(_guard_side_effects, warn=warn)
    return start(actor, project, make_params, key=idempotency_key, request=request, check=consent)


def create_check(
    actor: User, candidate: Execution, baseline: Execution | Side | None, accept: Collection[str]
) -> Check:
    """For first runs that were frozen elsewhere. Call it in their transaction."""
    _Request(actor, baseline, accept, False, False, lambda warning: None).create(candidate)
    return Check.objects.get(candidate=candidate)


def forecast_check(
    *, actor: User, eval_run: EvalRun, revision: Revision, baseline: Execution | None = None
) -> CheckForecast:
    """Without a baseline, against the active revision. Raises whatever a launch would."""
    launch = forecast_launch(actor=actor, eval_run=eval_run, revision=revision)
    options = _first_runs(params_for(actor, eval_run, revision)).options
    scale = options.repeats / launch.plan.options.repeats
    first = replace(
        launch,
        plan=launch.plan.model_copy(update={"options": options}),
        turns=round(launch.turns * scale),
        judge_calls=round(launch.judge_calls * scale),
        user_calls=round(launch.user_calls * scale),
        webhook_calls=round(launch.webhook_calls * scale),
        cost=launch.cost and launch.cost * scale,
    )
    if baseline:
        require_visible(actor, baseline, eval_run.project)
        usable = [baseline]
    else:
        usable = usable_executions(eval_run, first.plan, first.judge_id, revision)
    before = baseline.revision if baseline else default_revision(eval_run, revision)
    runs = min(BASELINE_RUNS, sum(each.plan.options.repeats for each in usable))
    runnable = can_run(before, revision, local=False)
    agents = [revision.spec, before.spec] if before and runnable else [revision.spec]
    tools = {name for agent in agents for name in unsafe_tools(agent, live=first.has_live_case)}
    return CheckForecast(
        first=first,
        most_runs=MOST_RUNS,
        baseline_revision=before,
        baseline_runs=runs,
        completes_baseline=runnable and runs < BASELINE_RUNS,
        unsafe_tools=sorted(tools),
        own_tools=any(map(may_have_own_effects, agents)),
    )


@dataclass(frozen=True)
class _Request:
    actor: User
    baseline: Execution | Side | None
    accept: Collection[str]
    allow_side_effects: bool
    stop_early: bool
    warn: Callable[[str], None]

    def start(
        self,
        project: Project,
        make_params: Callable[[], LaunchParams],
        key: str,
        subject: Callable[[], object],
    ) -> Check:
        def request() -> object:
            named = self.baseline
            baseline = to_tallies(named.results) if isinstance(named, Side) else named and named.pk
            options = [sorted(self.accept), self.allow_side_effects, self.stop_early]
            return ["check", subject(), str(baseline), options]

        candidate = start(
            self.actor,
            project,
            lambda: _first_runs(make_params()),
            key=key,
            request=request,
            check=self.create,
        )
        return Check.objects.get(candidate=candidate)

    def create(self, candidate: Execution) -> None:
        if not self.allow_side_effects:
            _guard_side_effects(candidate, self.warn)
        baseline = read_baseline(self.actor, self.baseline, candidate)
        assert candidate.eval_run_id
        check = Check.objects.create(
            project_id=candidate.project_id,
            created_by=self.actor,
            owner=self.actor,
            eval_run_id=candidate.eval_run_id,
            revision=candidate.revision,
            candidate=candidate,
            baseline=baseline.execution,
            baseline_revision=baseline.revision,
            baseline_tallies=to_tallies(baseline.results, baseline.lapsed),
            obstacles=[*baseline.obstacles, *[HIDDEN_CASES] * candidate.partial],
            allow_side_effects=self.allow_side_effects,
            stop_early=self.stop_early,
        )
        # On the execution, with which it is undone if the queue is down.
        allowed = {"allow_side_effects": self.allow_side_effects}
        audit(self.actor, check.project_id, "check.started", candidate, **allowed)
        keys = set(candidate.results.values_list("case__key", flat=True)) if self.accept else ()
        require_known_cases(self.accept, keys)
        for key in dict.fromkeys(self.accept):
            record_acceptance(self.actor, check, key, ACCEPTED_AT_START)
        if self.stop_early:
            guarded = [each for each in baseline.with_lapses() if each.key not in self.accept]
            allow_early_stop(candidate, guarded, margin=None)


def _placed(params: LaunchParams, directory: str | None) -> LaunchParams:
    return replace(params, local=directory is not None, directory=directory or "")


def _first_runs(params: LaunchParams) -> LaunchParams:
    eval_run = params.fields["eval_run"]
    cases = own_case_ids(eval_run, TestCase.objects.filter(project=eval_run.project_id).alive())
    return _repeated(params, first_runs(len(cases)))


def _repeated(params: LaunchParams, repeats: int) -> LaunchParams:
    if params.revision.spec.is_recorded:  # It has the answers that it has.
        repeats = params.revision.answers.aggregate(last=Max("repeat", default=0))["last"] + 1
    return replace(params, options=params.options.model_copy(update={"repeats": repeats}))


def _guard_side_effects(execution: Execution, warn: Callable[[str], None]) -> None:
    if tools := tools_at_risk(execution.plan.agent, execution):
        raise ConsentNeeded(tools)
    if may_have_own_effects(execution.plan.agent):
        warn(OWN_TOOLS)

"""Upserts a suite by its names, and launches it."""

from collections.abc import Callable, Collection
from functools import partial

from agents.models import Agent, Revision
from agents.services.agents import create_agent
from agents.services.language_models import resolve_model
from agents.services.mcp_servers import list_servers
from agents.services.revisions import MODEL_KEYS, Draft, add_revision
from evalplatform.accounts.models import Project, RightsMode, RoleName, User
from evalplatform.accounts.services.access import require_evals
from evalplatform.accounts.services.sharing import share
from evalplatform_sdk.files.subsets import choose_cases
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.runtime.specs import Endpoint
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.user_functions import ONLY_LOCAL, user_name
from evals.cases.services.batches import save_cases
from evals.cases.services.sets import create_set, ensure_set, restrict_set
from evals.eval_runs.services import create_eval_run, update_eval_run
from evals.executions.services.create import LaunchParams
from evals.executions.services.launch import params_for
from evals.executions.services.start import start
from evals.models import EvalRun, EvalSet, Execution
from evals.suites.services.overwrites import Edits, record_applied


def run_suite(
    *,
    actor: User,
    project: Project,
    suite: Suite,
    only: Collection[str] = (),
    idempotency_key: str = "",
    directory: str | None = None,
    check: Callable[[Execution], None] | None = None,
    warn: Callable[[str], None] = lambda warning: None,
) -> Execution:
    """All or nothing. Only the local command line gives a `directory`, and drains it itself.

    The whole suite is stored even if `only` names the cases to run.
    `warn` is told of people's changes that the suite overwrites.
    """
    require_evals(actor, project, RoleName.EDITOR)
    listed = with_mcp_tools(actor, project, suite, directory)
    make_params = partial(apply_suite, actor, project, listed, directory, warn, only)
    return start(actor, project, make_params, key=idempotency_key, request=suite.dump, check=check)


def with_mcp_tools(actor: User, project: Project, suite: Suite, directory: str | None) -> Suite:
    """Ask its MCP servers for their tools. Call it before `apply_suite`'s transaction."""
    if not (spec := suite.agent).tool_servers:
        return suite
    require_evals(actor, project, RoleName.EDITOR)
    servers = list_servers(
        actor=actor,
        project=project,
        agent=Agent.objects.named(actor, project, suite.agent_name),
        servers=spec.tool_servers,
        directory=directory,
    )
    return suite.model_copy(update={"agent": spec.model_copy(update={"mcp_servers": servers})})


def apply_suite(
    actor: User,
    project: Project,
    suite: Suite,
    directory: str | None,
    warn: Callable[[str], None],
    only: Collection[str] = (),
) -> LaunchParams:
    """Store the suite, and say what to launch. Call it in the transaction that launches."""
    require_evals(actor, project, RoleName.EDITOR)
    local = directory is not None
    if not local:
        refuse_environment(suite)
    # Held until the plan is frozen, so that two branches' suites cannot mix their cases.
    project.lock()
    revision = upsert_agent(actor, project, suite, local=local)
    stored = EvalRun.objects.named(actor, project, suite.name)
    eval_set = _set_for(actor, project, suite, stored)
    edits = Edits(stored, eval_set)
    eval_run = _upsert_eval_run(actor, suite, revision.agent, eval_set, stored)
    if suite.rights_mode == "private" and not eval_set.shared:
        restrict_set(eval_set, eval_run)
    record_applied(actor, eval_run)
    # An upload has a warning of its own for the cases that it leaves out.
    left_out = (
        [] if suite.agent.is_uploaded else edits.left_out(actor, (c.key for c in suite.cases))
    )
    for warning in (*edits.overwritten(eval_run), *left_out):
        warn(warning)
    wanted = None
    if only:
        ids = dict(eval_set.cases.alive().values_list("key", "pk"))
        wanted = [str(ids[key]) for key in choose_cases(suite.cases, only, ())]
    params = params_for(actor, eval_run, revision, wanted)
    params.local, params.directory, params.may_judge_itself = local, directory or "", False
    return params


def refuse_environment(suite: Suite) -> None:
    """A server runs no one's program or scorer, and reads no key from its own environment."""
    if suite.agent.runs_program:
        what = "an MCP server's program" if suite.agent.endpoint else "command agents"
        raise Refused(
            f"A server does not run {what}. Run this suite without --server. To keep its results "
            "there, set EVALPLATFORM_URL and give the suite's path to the SDK's `check`."
        )
    specs = [*suite.functions, *(spec for case in suite.cases for spec in case.functions)]
    if any(user_name(spec.id) for spec in specs):
        raise Refused(f"{ONLY_LOCAL}. Run this suite without --server.")
    models = [
        suite.judge,
        suite.user_model,
        *(getattr(suite.agent, key, None) for key in MODEL_KEYS),
    ]
    for model in models:
        if isinstance(model, Endpoint) and model.api_key_env:
            raise Refused(
                "A server does not read api_key_env. Store the key with the project's model, "
                f"and give its name alone: `model: {model.name}`."
            )


def _set_for(actor: User, project: Project, suite: Suite, stored: EvalRun | None) -> EvalSet:
    """An eval run that was set up in the console keeps its set, whatever that is called."""
    own = stored and EvalSet.objects.editable_by(actor).filter(pk=stored.eval_set_id).first()
    if suite.rights_mode != "private":
        return own or ensure_set(actor=actor, project=project, name=suite.name)
    # Private cases must not land in a set that others use, nor hide that set from them.
    if stored and own and (own.shared or _is_only_for(own, stored)):
        return own
    return create_set(actor=actor, project=project, name=suite.name)


def _is_only_for(eval_set: EvalSet, eval_run: EvalRun) -> bool:
    if eval_set.source_eval_run_id:
        return eval_set.source_eval_run_id == eval_run.pk
    others = eval_set.eval_runs.exclude(pk=eval_run.pk)
    return eval_set.created_by_id == eval_run.created_by_id and not others.exists()


def upsert_agent(
    actor: User, project: Project, suite: Suite, *, local: bool, variant: str = ""
) -> Revision:
    agent = Agent.objects.named(actor, project, suite.agent_name) or create_agent(
        actor=actor,
        project=project,
        name=suite.agent_name,
        rights_mode=suite.rights_mode or RightsMode.PUBLIC,
    )
    active = agent.active_revision
    in_use = (active.llm_model_id, active.fallback_llm_model_id) if active else (None, None)
    described = (getattr(suite.agent, key, None) for key in MODEL_KEYS)
    model, fallback = (
        resolve_model(actor=actor, project=project, named=named, in_use=pk) if named else None
        for named, pk in zip(described, in_use, strict=True)
    )
    draft = Draft(
        spec=suite.agent.model_dump(mode="json", exclude=set(MODEL_KEYS)),
        llm_model=model,
        fallback_llm_model=fallback,
        label=suite.label,
        description=variant,
        answers=suite.answers,
    )
    return add_revision(
        actor=actor, agent=agent, draft=draft, reuse=True, local=local, quiet=bool(variant)
    )


def _upsert_eval_run(
    actor: User, suite: Suite, agent: Agent, eval_set: EvalSet, eval_run: EvalRun | None
) -> EvalRun:
    project = agent.project
    saved = save_cases(actor=actor, eval_set=eval_set, cases=suite.cases)
    # Cases that people added to the set, or that left the file, stay in it but do not run.
    whole = list(eval_set.cases.alive().in_order().values_list("pk", flat=True)) == saved.ids
    fields = {name: getattr(suite, name) for name in RunOptions.model_fields} | {
        "agent": agent,
        "eval_set": eval_set,
        "case_ids": None if whole else saved.ids,
        "functions": [spec.dump() for spec in suite.functions],
    }
    for role in ("judge", "user_model"):
        named, in_use = getattr(suite, role), getattr(eval_run, f"{role}_id", None)
        fields[role] = named and resolve_model(
            actor=actor, project=project, named=named, in_use=in_use
        )
    if eval_run is None:
        mode = suite.rights_mode or RightsMode.PUBLIC
        return create_eval_run(
            actor=actor, project=project, name=suite.name, rights_mode=mode, **fields
        )
    if suite.rights_mode not in (None, eval_run.rights_mode):
        share(actor=actor, record=eval_run, rights_mode=suite.rights_mode)
    return update_eval_run(actor=actor, eval_run=eval_run, **fields)

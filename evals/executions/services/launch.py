"""Launches executions: of an eval run, or directly on transcripts."""

from collections.abc import Iterable, Sequence
from functools import partial
from uuid import UUID

from agents.models import Agent, LanguageModel, Revision, Transcript
from agents.services.revisions import Draft, add_revision
from evalplatform.accounts.models import RoleName, User
from evalplatform.accounts.services.access import require_editable, require_evals, require_visible
from evalplatform.lib.batches import batches
from evalplatform_sdk.lib.errors import Invalid, NotEvaluable, NotFound, Refused
from evalplatform_sdk.scoring.cases import FunctionSpec
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.references import ad_hoc_cases
from evals.executions.services.consent import require_recordings
from evals.executions.services.create import (
    LaunchParams,
    SelectedCase,
    select_cases,
    select_cases_by_id,
)
from evals.executions.services.start import start
from evals.models import EvalRun, EvalSet, Execution, TestCase
from evals.models.cases import TestCaseQuerySet

REPLAY_FUNCTIONS = [FunctionSpec(id="reference_judge")]


def launch(
    *,
    actor: User,
    eval_run: EvalRun,
    revision: Revision | None = None,
    case_ids: Iterable[UUID | str] | None = None,
    idempotency_key: str = "",
) -> Execution:
    """Run it on a revision, by default the active one. `case_ids` narrows its own cases."""
    wanted = None if case_ids is None else sorted({str(pk).lower() for pk in case_ids})
    return start(
        actor,
        eval_run.project,
        lambda: params_for(actor, eval_run, revision, wanted),
        key=idempotency_key,
        request=lambda: [str(eval_run.pk), revision and str(revision.pk), wanted],
    )


def params_for(
    actor: User,
    eval_run: EvalRun,
    revision: Revision | None = None,
    wanted: Iterable[str] | None = None,
) -> LaunchParams:
    """What launching this eval run would freeze. `make_plan` checks it unlaunched."""
    require_evals(actor, eval_run.project)
    require_editable(actor, eval_run)
    agent = Agent.objects.filter(pk=eval_run.agent_id).visible_to(actor).first()
    if agent is None:
        raise NotFound("This eval run's agent was deleted, or you may not see it.")
    revision = revision or agent.active_revision
    if revision is None:
        raise NotEvaluable("The agent has no revision to run. Add one.")
    if revision.agent_id != agent.pk:
        raise NotFound("The agent has no such revision.")

    cases, is_partial = _choose_cases(actor, eval_run, wanted)
    return LaunchParams(
        revision=revision,
        options=eval_run.options,
        cases=cases,
        judge=eval_run.judge,
        user_model=eval_run.user_model,
        may_judge_itself=True,
        fields={
            "name": str(eval_run),
            "eval_run": eval_run,
            "eval_set_id": eval_run.eval_set_id,
            "partial": is_partial,
        },
    )


def _choose_cases(
    actor: User, eval_run: EvalRun, wanted: Iterable[str] | None
) -> tuple[Iterable[SelectedCase], bool]:
    """The cases to run, and whether they are only some of the eval run's."""
    alive = TestCase.objects.filter(project=eval_run.project_id).alive()
    if eval_run.case_ids is None and wanted is None:  # A whole set needs no list of ids.
        in_set = alive.filter(eval_set=eval_run.eval_set_id)
        seen = in_set.visible_to(actor)
        return select_cases(seen.in_order()), seen.count() < in_set.count()
    own = own_case_ids(eval_run, alive)
    visible = set(own_case_ids(eval_run, alive.visible_to(actor)))
    narrowed = None if wanted is None else set(wanted)
    ids = [pk for pk in own if pk in visible and (narrowed is None or str(pk) in narrowed)]
    return select_cases_by_id(TestCase.objects.all(), ids), len(ids) < len(own)


def own_case_ids(eval_run: EvalRun, cases: TestCaseQuerySet) -> list[UUID]:
    if eval_run.case_ids is None:
        in_set = cases.filter(eval_set=eval_run.eval_set_id)
        return list(in_set.in_order().values_list("pk", flat=True))
    listed = [UUID(pk) for pk in eval_run.case_ids]
    found = {
        pk
        for batch in batches(listed)
        for pk in cases.filter(pk__in=batch).values_list("pk", flat=True)
    }
    return [pk for pk in listed if pk in found]


def replay(
    *,
    actor: User,
    revision: Revision,
    transcripts: Sequence[Transcript] | None = None,
    eval_set: EvalSet | None = None,
    judge: LanguageModel | None = None,
    options: RunOptions | None = None,
    allow_side_effects: bool = False,
    idempotency_key: str = "",
    asked: object = None,
) -> Execution:
    """Replay transcripts, or a set that was made of some, on a candidate revision.

    `asked` is the request as JSON, where the records that it picks can change before a retry.
    """
    if (transcripts is None) == (eval_set is None):
        raise Invalid("Give either transcripts or a set to replay.")
    project = revision.project
    require_evals(actor, project, RoleName.EDITOR)
    chosen = with_replay_functions(options or RunOptions())

    def make_params() -> LaunchParams:
        fields = {"name": f"Replay on {revision.agent}"[:255], "kind": Execution.Kind.REPLAY}
        params = LaunchParams(
            revision=revision, options=chosen, cases=(), judge=judge, fields=fields
        )
        if eval_set:
            take_set(actor, params, eval_set)
        else:
            _take_transcripts(actor, params, transcripts or ())
        return params

    def request() -> object:
        records = [revision, eval_set, judge, *(transcripts or ())]
        return asked or [chosen.dump(), [record and str(record.pk) for record in records]]

    check = require_recordings if eval_set and not allow_side_effects else None
    return start(actor, project, make_params, key=idempotency_key, request=request, check=check)


def with_replay_functions(options: RunOptions) -> RunOptions:
    return options.model_copy(update={"functions": options.functions or REPLAY_FUNCTIONS})


def score_transcripts(
    *,
    actor: User,
    transcripts: Sequence[Transcript],
    options: RunOptions,
    judge: LanguageModel | None = None,
    idempotency_key: str = "",
    asked: object = None,
) -> Execution:
    """Score one agent's transcripts as they are. No agent is called. `asked` is as in `replay`."""
    if len({transcript.agent_id for transcript in transcripts}) != 1:
        raise Refused("Choose transcripts of one agent.")
    agent = transcripts[0].agent
    require_evals(actor, agent.project, RoleName.EDITOR)

    def request() -> object:
        records = [judge, *transcripts]
        return asked or [options.dump(), [record and str(record.pk) for record in records]]

    make_params = partial(params_to_score, actor, transcripts, options, judge)
    return start(actor, agent.project, make_params, key=idempotency_key, request=request)


def params_to_score(
    actor: User, transcripts: Sequence[Transcript], options: RunOptions, judge: LanguageModel | None
) -> LaunchParams:
    agent = transcripts[0].agent
    params = LaunchParams(
        revision=_revision_behind(actor, agent, transcripts),
        options=options.model_copy(update={"repeats": 1}),
        cases=(),
        judge=judge,
        answers="reference",
        fields={"name": f"Transcripts of {agent}"[:255], "kind": Execution.Kind.SCORE},
    )
    _take_transcripts(actor, params, transcripts)
    return params


def _revision_behind(actor: User, agent: Agent, transcripts: Sequence[Transcript]) -> Revision:
    """The one revision that made the transcripts, or one that stands for recordings."""
    if len({each.revision_id for each in transcripts}) == 1 and transcripts[0].revision:
        return transcripts[0].revision
    draft = Draft(spec={"kind": "recorded"}, label="as recorded")
    return add_revision(actor=actor, agent=agent, draft=draft, reuse=True)


def _take_transcripts(actor: User, params: LaunchParams, transcripts: Sequence[Transcript]) -> None:
    ids = ad_hoc_cases(actor, params.revision.project, transcripts)
    params.cases = select_cases_by_id(TestCase.objects.all(), ids)
    params.fields["reference_ids"] = [str(transcript.pk) for transcript in transcripts]


def take_set(actor: User, params: LaunchParams, eval_set: EvalSet) -> None:
    require_visible(actor, eval_set, params.revision.project)
    cases = TestCase.objects.visible_to(actor).filter(eval_set=eval_set).in_order()
    sources = list(cases.values_list("source_transcript_id", flat=True))
    params.cases = select_cases(cases)
    params.fields |= {
        "eval_set": eval_set,
        "reference_ids": [str(pk) for pk in sources if pk],
        "partial": len(sources) < eval_set.cases.alive().count(),
    }

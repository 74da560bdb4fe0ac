"""Opens an upload: stores a client's suite, and the executions that wait for its results."""

from collections.abc import Callable
from dataclasses import replace

from agents.models import LanguageModel
from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import find, require_evals
from evalplatform.lib.transactions import rolled_back
from evalplatform_sdk.files.upload import Manifest, SentBaseline, UploadedCheck, UploadedSuite
from evalplatform_sdk.lib.errors import Conflict, Forbidden, Invalid, Refused
from evalplatform_sdk.lib.text import count
from evalplatform_sdk.runtime.specs import Endpoint
from evalplatform_sdk.stats.check_steps import Batch
from evalplatform_sdk.stats.decision import first_runs
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side
from evals.cases.services.required import present_cases
from evals.comparisons.services.checks.baselines import read_baseline
from evals.comparisons.services.checks.reruns import launch_rerun
from evals.comparisons.services.checks.start import create_check
from evals.executions.services.create import LaunchParams, create_execution
from evals.executions.services.start import start
from evals.models import CheckRerun, EvalRun, Execution
from evals.suites.services.apply import apply_suite

NO_BASELINE = (
    "The active revision has no runs of these cases, scored this way, to serve as a baseline. "
    "Upload some from its code, with `check(..., record=FILE)` or `evaluate(..., repeats=5)`."
)


def open_upload(
    *,
    actor: User,
    project: Project,
    manifest: Manifest,
    warn: Callable[[str], None] = lambda warning: None,
) -> Execution:
    """The execution or, of a check, its first runs. All or nothing, and once for each id."""
    require_evals(actor, project, RoleName.EDITOR)

    def make_params() -> LaunchParams:
        project.lock()
        stored = EvalRun.objects.named(actor, project, manifest.suite.name)
        before = present_cases(stored) if stored else {}
        params = _params(actor, project, manifest.suite, manifest.repeats, warn)
        if stored:
            stored.refresh_from_db()
            if left_out := before.keys() - present_cases(stored).keys():
                _guard_left_out(stored, len(left_out), warn)
        return params

    def add_check(candidate: Execution) -> None:
        if manifest.check:
            _add_check(actor, candidate, manifest.check)

    return start(
        actor,
        project,
        make_params,
        key=f"upload:{manifest.id}",
        request=manifest.dump,
        check=add_check,
    )


def baseline_for(
    *, actor: User, project: Project, suite: UploadedSuite, named: Execution | None
) -> Side:
    """What a check of this suite would be decided against. Nothing is stored."""
    with rolled_back():
        candidate = create_execution(actor, _params(actor, project, suite, 1, lambda warning: None))
        baseline = read_baseline(actor, named, candidate)
        own = dict(candidate.results.values_list("case__key", "version__fingerprint"))
        revision = baseline.revision
    if not baseline.results:
        raise Refused(NO_BASELINE)
    # Storing a webhook's key changes its case's fingerprint, so the client could not match it.
    results = [
        each._replace(fingerprint="") if own.get(each.key) == each.fingerprint else each
        for each in baseline.results
    ]
    origin = Origin(
        execution=baseline.execution and str(baseline.execution.pk),
        revision=revision and revision.number,
        partial=bool(baseline.obstacles),
    )
    return Side(origin, results, lapsed=baseline.lapsed)


def _params(
    actor: User, project: Project, suite: UploadedSuite, repeats: int, warn: Callable[[str], None]
) -> LaunchParams:
    used = {"judge": suite.judge, "user_model": suite.user_model}
    models = {role: model and _stored(actor, project, model) for role, model in used.items()}
    # As for the command line, which may name the user's own scorers. Nothing runs here.
    params = apply_suite(actor, project, suite.model_copy(update=models), "", warn)
    options = params.options.model_copy(update={"repeats": repeats})
    return replace(params, options=options, local=False, uploaded=True)


def _guard_left_out(eval_run: EvalRun, number: int, warn: Callable[[str], None]) -> None:
    """A trial on a few cases uploads by itself, and leaving a broken case out would lift a hold."""
    lacks = f"This run leaves out {count(number, 'case')} of the eval run {eval_run.name!r}"
    if EvalRun.objects.required().contains(eval_run):
        raise Conflict(
            f"{lacks}, which a promotion rule requires. Run every case, or give a trial another "
            "name. To retire a case, delete it from the set first."
        )
    warn(
        f"{lacks}, which now has only this run's cases. The set keeps the others, and a run of "
        "them all brings them back. Give a trial another name."
    )


def _stored(actor: User, project: Project, used: Endpoint) -> Endpoint | str:
    """A stored model of that name stands for it, since a client may reach it by another address."""
    if LanguageModel.objects.visible_to(actor).filter(project=project, name=used.name).exists():
        return used.name
    if not actor.project_roles.has(RoleName.ADMIN, project.pk):
        raise Forbidden(f"The project has no model named {used.name!r}. Ask an admin to add it.")
    return Endpoint(base_url=used.base_url, name=used.name, api=used.api, prices=used.prices)


def _add_check(actor: User, candidate: Execution, sent: UploadedCheck) -> None:
    keys = set(candidate.results.values_list("case__key", flat=True))
    if candidate.plan.options.repeats < (fewest := first_runs(len(keys))):
        raise Invalid(f"A check runs each of these cases {fewest} times.", field="repeats")
    baseline: Execution | Side | None = None
    if isinstance(sent.baseline, SentBaseline):
        baseline = sent.baseline.side()
    elif sent.baseline != "active":
        stored = Execution.objects.visible_to(actor).filter(project=candidate.project_id)
        baseline = find(stored, sent.baseline)
    check = create_check(actor, candidate, baseline, sent.accept)
    check.errors_retried = True  # That was for its client to do.
    check.save()
    for rerun in sent.reruns:
        if unknown := set(rerun.cases) - keys:
            raise Invalid(f"There is no case {min(unknown)!r} to rerun.", field="check.reruns")
        batch = Batch(rerun.cases, rerun.repeats)
        launch_rerun(check, CheckRerun.Purpose.SUSPECTS, check.revision, batch, uploaded=True)

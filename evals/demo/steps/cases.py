"""The written cases, and the eval run that checks them."""

from importlib.resources import files

from django.db import transaction

from evalplatform_sdk.files.reader import read_cases
from evals.cases.services.batches import save_cases
from evals.cases.services.sets import create_set
from evals.demo.scripted.server import JUDGE
from evals.demo.stage import Stage
from evals.eval_runs.services import create_eval_run
from evals.models import EvalSet

FILE = "cases.yaml"
RUBRIC = "Does the answer give the customer every expected fact, in the language that they used?"


@transaction.atomic
def add(stage: Stage) -> None:
    if stage.has(EvalSet):
        return
    eval_set = create_set(
        actor=stage.owner,
        project=stage.project,
        name="Support questions",
        description="Made-up questions about orders, refunds and the shop's policies.",
    )
    found = read_cases(files("evals.demo").joinpath(FILE).read_bytes(), FILE)
    save_cases(actor=stage.owner, eval_set=eval_set, cases=found.cases)
    create_eval_run(
        actor=stage.owner,
        project=stage.project,
        agent=stage.agent,
        eval_set=eval_set,
        name="Release check",
        rights_mode="public",
        judge=stage.model(JUDGE),
        functions=[
            {"id": "tool_calls", "required": True},
            {"id": "llm_as_judge", "required": True, "config": {"prompt": RUBRIC}},
        ],
        pass_threshold=80,
        repeats=3,
        concurrency=64,
    )

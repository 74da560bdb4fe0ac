from evals.comparisons.services.checks import start_check
from evals.executions.services.reruns import run_again
from tests.access.rows.core_api import SUITE
from tests.access.table import EDITORS, MEMBERS, READERS, WRITERS, P, Row
from tests.support import jobs


def build(world):
    keys = [world.case.key]
    world.check = start_check(
        actor=world.owner,
        eval_run=world.eval_run,
        revision=world.revision,
        baseline=world.execution,
        accept=keys,
        allow_side_effects=True,
    )
    jobs.run_all()
    world.check.refresh_from_db()
    rerun = run_again(actor=world.owner, execution=world.execution, keys=keys, repeats=1)
    jobs.run_all()
    world.check.reruns.create(number=99, purpose="suspects", execution=rerun)


CHECK = P + "/check/{check}"
ALLOWED = {"allow_side_effects": True}

ROWS = [
    Row("POST", P + "/eval-run/{eval_run}/check", WRITERS, body=ALLOWED),
    Row("POST", f"{P}/check", EDITORS, body={"suite": SUITE}),
    Row("POST", f"{P}/check/record", EDITORS, body={"suite": SUITE}),
    Row("GET", f"{P}/check", MEMBERS),
    Row("GET", CHECK, READERS),
    Row("GET", f"{CHECK}/report", READERS),
    Row("POST", f"{CHECK}/accept", WRITERS, body={"case": "{case_key}", "reason": "Intended."}),
    # It has completed, so even those who may are told that it is too late.
    Row("POST", f"{CHECK}/cancel", WRITERS, status=409),
    Row("POST", f"{CHECK}/resume", WRITERS, status=409),
]

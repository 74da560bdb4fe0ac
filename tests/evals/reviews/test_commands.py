import json

import pytest
from click.testing import CliRunner

from evalplatform.accounts.services.projects import ensure_owner
from evals.engine.task_store import TaskStore
from evals.models import EvalRun, Review, TestCase
from evals.reviews.cli.judges import adopt_judge, audit, pairwise, try_judge
from evals.reviews.cli.review import review
from tests.support.reviewing import between, keyword_judge, rows_of, run_recorded, write_recorded
from tests.support.scripted import HANG, error_reply
from tests.support.services import wait_until


@pytest.fixture
def run(transactional_db, tmp_path, judge):
    return lambda *answers: run_recorded(
        *ensure_owner(), tmp_path, rows_of(answers), judge.base_url
    )


def say(command, *arguments, keys=None, code=0):
    done = CliRunner().invoke(command, list(map(str, arguments)), keys, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.stdout


def test_a_judge_is_audited_and_replaced_from_the_terminal(run, tmp_path):
    execution = run("vague \x1b[2J", "vague", "vague")
    assert "review sample" in say(audit, execution.pk)
    assert "Added 3 results" in say(review, "sample", execution.pk)
    assert "3 for anyone" in say(review, "list")

    session = say(review, "start", keys="2\nEvasive.\nj\n2\n\n")
    assert "\x1b" not in session
    assert "machine's verdict" not in session
    found = json.loads(say(audit, execution.pk, "--json"))
    assert (found["false_passes"], found["waiting"]) == (2, 1)

    prompt = tmp_path / "prompt.txt"
    prompt.write_bytes("Be strict.\r\nVery.\r\n".encode("utf-16"))
    trial = json.loads(say(try_judge, execution.pk, "--prompt-file", prompt, "--json"))
    assert (trial["status"], trial["sample"]["fixed"]) == ("completed", 2)
    say(adopt_judge, trial["id"])
    assert EvalRun.objects.get().functions[0]["config"] == {"prompt": "Be strict.\nVery."}


def test_a_correction_is_applied_from_the_terminal(run):
    result = run("vague").results.get()
    say(review, "add", result.pk, "--verdict", "fail", "--apply", "replace", code=2)
    assert not Review.objects.exists()
    say(review, "add", result.pk, "--verdict", "fail", "--correction", "No.", "--apply", "replace")
    assert TestCase.objects.get().value.expected == "No."


def test_pairwise_exits_with_3_until_the_judge_works(run, judge):
    sides = run("a").pk, run("longer").pk
    judge.handler = error_reply(401, "Incorrect API key")
    assert "Incorrect API key" in say(pairwise, *sides, code=3)
    judge.handler = keyword_judge
    assert "won 1, lost 0 and tied 0" in say(pairwise, *sides)


@pytest.mark.parametrize("kind", ["embedded", pytest.param("team", marks=pytest.mark.team)])
def test_a_server_finishes_a_judgement_whose_process_was_killed(request, kind, judge):
    installation = request.getfixturevalue(kind)
    installation.env["EVALPLATFORM_LEASE_SECONDS"] = "3"
    sides = [
        installation.json(
            "run", write_recorded(installation.folder, rows_of([answer] * 40), judge.base_url)
        )["id"]
        for answer in ("a", "longer")
    ]
    state = "SELECT status, done_count FROM evals_pairwisejudgement"
    early = tuple(f"Question {n}?" for n in range(20))
    judge.handler = lambda sent: (
        keyword_judge(sent) if between("input", sent.prompt) in early else HANG
    )
    judge.requests = []
    doomed = installation.start("pairwise", *sides)
    wait_until(lambda: len(judge.requests) == 2 * 20 + TaskStore.concurrency)
    wait_until(lambda: installation.query(state) == [("running", 20)])
    doomed.kill()
    doomed.wait()

    judge.handler, judge.requests = keyword_judge, []
    installation.worker() if kind == "team" else installation.serve()
    wait_until(lambda: installation.query(state) == [("completed", 40)])
    assert len(judge.requests) == 2 * 20

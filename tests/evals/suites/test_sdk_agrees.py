"""The same suite and the same answers give the same results in the SDK and on the server."""

import json
import random
from collections import Counter
from contextlib import contextmanager

import pytest

from evalplatform_sdk import check, evaluate
from evalplatform_sdk.files.baseline import read_baseline
from evalplatform_sdk.files.suite_file import load_suite
from evals.comparisons.services.checks import check_suite
from evals.executions.services.result_records import result_records
from evals.suites.services.apply import run_suite
from tests.support.checking import ended
from tests.support.running import drained
from tests.support.scripted import ScriptedServer, chat_reply, error_reply

pytestmark = pytest.mark.django_db(transaction=True)

FUNCTIONS = ["exact_match", "contains", "token_f1", "numeric_match"]
ANSWERS = ["It is 9", "it is 9.", "Surely It is 9 today", "9", "No idea", None]
STORED_ONLY = ("result", "execution", "duration_ms")


def random_suite(rng, url, folder):
    cases = [
        {
            "id": f"c{number}",
            "input": f"q{number}",
            "expected": "It is 9",
            "must_pass": rng.random() < 0.1,
            "functions": rng.sample(FUNCTIONS, rng.choice([0, 0, 1])),
        }
        for number in range(rng.randint(2, 6))
    ]
    rules = {
        "scoring_method": rng.choice(["AVERAGE", "MEDIAN", "SUM"]),
        "pass_threshold": rng.choice([10, 50, 80]),
        "case_threshold": rng.choice([30, 100]),
        "require_all": rng.random() < 0.5,
    }
    suite = {
        "name": f"Suite {rng.random()}",
        "agent": {"name": "agent", "model": {"base_url": url, "name": "scripted"}},
        "cases": cases,
        "functions": rng.sample(FUNCTIONS, rng.randint(1, 3)),
        "repeats": rng.randint(1, 3),
        # One at a time, so that each side gets a case's answers in the same order.
        "concurrency": 1,
        **{key: value for key, value in rules.items() if rng.random() < 0.4},
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return folder / "suite.yaml"


@contextmanager
def answering(server, seed, reliable):
    """A question's nth answer depends on the seed alone. `reliable` is the share of such cases."""
    asked = Counter()

    def reply(request):
        asked[request.prompt] += 1
        case = random.Random(f"{seed} {request.prompt}")
        possible = ANSWERS[:1] if case.random() < reliable else case.sample(ANSWERS, 2)
        answer = random.Random(f"{seed} {request.prompt} {asked[request.prompt]}").choice(possible)
        return error_reply(400) if answer is None else chat_reply(answer)

    server.handler = reply
    yield asked


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


def test_an_evaluation_gives_the_servers_results_and_figures(admin, project, server, tmp_path):
    verdicts = set()
    for seed in range(14):
        path = random_suite(random.Random(seed), server.base_url, tmp_path)
        with answering(server, seed, 0.3):
            report = evaluate(path)
        with answering(server, seed, 0.3):
            execution = drained(run_suite(actor=admin, project=project, suite=load_suite(path)))

        stored = result_records(execution, execution.results.all(), instruction=True)
        for ours, theirs in zip(report.results, stored, strict=True):
            assert ours | dict.fromkeys(STORED_ONLY) == theirs | dict.fromkeys(STORED_ONLY), seed
        figures = execution.summary | execution.figures()
        assert report.figures() == {key: figures[key] for key in report.figures()}, seed
        verdicts.add(report.verdict)
    assert verdicts == {"passed", "failed", "inconclusive"}


def test_a_check_makes_the_servers_runs_and_decision(admin, project, server, tmp_path):
    decisions, baseline = set(), tmp_path / "baseline.jsonl"
    for seed in range(8):
        path = random_suite(random.Random(seed), server.base_url, tmp_path)
        with answering(server, seed, 1):
            check(path, record=baseline)
        with answering(server, seed, 0.7) as ours:
            result = check(path, baseline=baseline)
        with answering(server, seed, 0.7) as theirs:
            suite, side = load_suite(path), read_baseline(baseline)
            stored = ended(check_suite(actor=admin, project=project, suite=suite, baseline=side))

        figures = stored.figures()
        assert result.figures() == {key: figures[key] for key in result.figures()}, seed
        assert ours == theirs, seed
        decisions.add(result.decision)
    assert {"ship", "hold"} <= decisions

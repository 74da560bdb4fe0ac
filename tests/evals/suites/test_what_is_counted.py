"""What happens in an agent's run reaches the counts beside the verdict."""

import json

import pytest

from evalplatform_sdk.files.suite_file import load_suite
from evalplatform_sdk.lib.limits import LIMITS
from evals.models import Execution
from evals.suites.services.apply import run_suite
from evals.suites.services.exports import export_eval_run
from tests.support import jobs
from tests.support.api import Api
from tests.support.scripted import ScriptedServer, chat_reply, echo

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def run(admin, project, tmp_path):
    def run(handler, *inputs, prices=None, **agent):
        with ScriptedServer(handler) as server:
            model = {"base_url": server.base_url, "name": "small", "prices": prices}
            suite = {
                "name": "Norway",
                "agent": {"name": "guide", "model": model, **agent},
                "cases": [{"input": text, "expected": "Oslo"} for text in inputs],
                "functions": ["contains"],
            }
            (path := tmp_path / "suite.yaml").write_text(json.dumps(suite))
            execution = run_suite(actor=admin, project=project, suite=load_suite(path))
            jobs.run_all()
        return Execution.objects.get(pk=execution.pk)

    return run


def test_a_cut_off_answer_is_scored_and_counted(run):
    cut = chat_reply("Oslo is the", finish_reason="length")
    execution = run(cut, "Capital?", params={"max_tokens": 3})
    assert execution.verdict == "passed"
    assert execution.warnings["cut_off"].startswith("1 result had an answer that was cut off")


def test_a_placeholder_in_the_instruction_is_counted(run):
    execution = run(echo, "Oslo", instruction="Speak {metadata.language}.")
    assert list(execution.warnings) == ["placeholder"]


def test_an_oversized_transcript_is_one_error_and_harms_no_other_case(run, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_transcript_bytes", 1000)
    execution = run(echo, "Oslo", "Oslo " * 300, "Bergen")
    assert (execution.pass_count, execution.fail_count, execution.error_count) == (1, 1, 1)
    assert execution.verdict == "inconclusive"


def test_a_suites_price_for_cache_writes_is_charged_shown_and_exported(
    run, admin, project, tmp_path
):
    reply, prices = chat_reply("Oslo").body, {"input": 1, "output": 1, "cache_write": 3}
    reply["usage"] = {"prompt_tokens": 1000, "prompt_tokens_details": {"cache_write_tokens": 1000}}
    execution = run(reply, "Capital?", prices=prices)
    assert execution.results.get().transcript.cost == pytest.approx(0.003)

    export_eval_run(actor=admin, eval_run=execution.eval_run).save(tmp_path / "again.yaml")
    assert load_suite(tmp_path / "again.yaml").agent.model.prices.cache_write == 3

    api = Api(admin, project)
    (model,) = api.list("language-model")
    assert model["prices"]["cache_write"] == 3
    changed = api.post(f"language-model/{model['id']}", {"prices": prices | {"cache_write": 4}})
    assert changed["prices"]["cache_write"] == 4

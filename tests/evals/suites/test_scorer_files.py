import pytest

from evalplatform_sdk.files.suite_file import load_suite
from evalplatform_sdk.lib.errors import Invalid
from evals.engine.enqueue import try_enqueue
from evals.models import EvalRun, Execution
from evals.suites.services.apply import run_suite
from tests.support.api import Api
from tests.support.factories import AgentFactory, EvalRunFactory, TestCaseFactory, finished, written
from tests.support.graphql import RUN_EVAL, Graphql
from tests.support.running import drained

ONLY_LOCAL = "runs only from the command line or the SDK"
SCORERS = """
print("Loading")

def brief(output, words=2):
    print("Scoring")
    return {"words": len(output.split()) <= words, "said": bool(output)}

def same(output: str, expected: str):
    return output == expected
"""
SUITE = """\
name: Shouts
agent: {name: echo, model: {base_url: "%s", name: echo}}
cases:
  - {id: short, input: Hi, expected: Hi, functions: ["scorers.py:same"]}
  - {id: long, input: Hi to you all}
functions:
  - scorers.py:brief
"""


@pytest.fixture
def suite(tmp_path, model_server):
    (tmp_path / "scorers.py").write_text(SCORERS)
    (tmp_path / "suite.yaml").write_text(SUITE % model_server.url)
    return tmp_path / "suite.yaml"


def test_a_suites_scorers_run_and_an_edited_one_scores_differently(embedded, suite):
    first = embedded.json("run", suite, check=0)
    rates = {each["key"]: each["pass_rate"] for each in first["functions"]}
    assert rates == {"brief.words": 0.5, "brief.said": 1, "same": 1}

    suite.with_name("scorers.py").write_text(SCORERS.replace("words=2", "words=9"))
    done = embedded.run("run", suite, "--baseline", first["id"])
    assert "scored by different functions" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("py:brief", "py:breif", "line 7: .*scorers.py has no function `breif`"),
        ("- scorers.py", "- checks.py", "line 7: .*checks.py cannot be read"),
        ("- scorers.py:brief", '- {id: "scorers.py:brief", config: {wrds: 1}}', "mean 'words'"),
    ],
)
def test_a_wrong_scorer_is_refused_with_its_line(suite, old, new, message):
    suite.write_text(suite.read_text().replace(old, new))
    with pytest.raises(Invalid, match=message):
        load_suite(suite)


def test_a_worker_leaves_alone_an_execution_that_has_scorers(suite, admin, project):
    execution = run_suite(
        actor=admin, project=project, suite=load_suite(suite), directory=str(suite.parent)
    )
    try_enqueue(execution.pk)
    drained(execution)
    assert not execution.results.exclude(outcome="").exists()
    assert execution.needs_environment


@pytest.mark.parametrize("owner", ["eval run", "case"])
def test_a_server_refuses_every_way_to_run_a_file(owner, tmp_path, editor, project):
    (tmp_path / "scorers.py").write_text(f"open({str(tmp_path / 'loaded')!r}, 'w')\n{SCORERS}")
    named = [f"{tmp_path}/scorers.py:brief"]
    api, agent = Api(editor, project), AgentFactory(project=project, created_by=editor)
    eval_run = EvalRunFactory(agent=agent)
    case = TestCaseFactory(eval_set=eval_run.eval_set, case=written("Hi"))
    earlier = finished(["pass"], eval_run)
    own = {"functions": named} if owner == "case" else {}
    if own:
        api.post(f"case/{case.pk}", own, expect=200)
    else:
        api.post(f"eval-run/{eval_run.pk}", {"functions": named}, expect=200)
    sent = {
        "name": "Sent",
        "agent_name": "sent",
        "agent": {"kind": "http", "url": "http://127.0.0.1:9/"},
        "functions": ["contains"] if own else named,
        "cases": [written("Hi").dump() | own],
    }

    for path, body in [
        (f"eval-run/{eval_run.pk}/launch", {}),
        (f"eval-run/{eval_run.pk}/check", {"revision_id": str(agent.active_revision.pk)}),
        (f"execution/{earlier.pk}/rescore", {}),
        ("schedule", {"eval_run_id": str(eval_run.pk), "cron": "@daily"}),
        ("suite/run", sent),
    ]:
        response = api.send("POST", path, body)
        assert ONLY_LOCAL in response.text, path
    assert ONLY_LOCAL in Graphql.of(editor, project).refusal(RUN_EVAL, id=str(eval_run.pk))[1]
    assert (Execution.objects.count(), EvalRun.objects.count()) == (1, 1)
    assert not (tmp_path / "loaded").exists()


def test_the_console_shows_an_eval_run_that_has_scorers(suite, admin, project, client):
    execution = run_suite(
        actor=admin, project=project, suite=load_suite(suite), directory=str(suite.parent)
    )
    client.force_login(admin)
    assert client.get(execution.get_absolute_url()).status_code == 200
    assert "scorers.py:brief" in client.get(execution.eval_run.get_absolute_url()).text

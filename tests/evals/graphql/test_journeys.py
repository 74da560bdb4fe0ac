"""Whole journeys against a real server, in processes of its own."""

import re

import pytest
import requests
from django.utils.html import strip_tags

from tests.evals.cases.search.stand_in import embeddings
from tests.support.graphql import Graphql
from tests.support.scripted import HANG, ScriptedServer, echo
from tests.support.services import wait_until

pytestmark = pytest.mark.team

# Each case is a list of scores. Its three functions each give one of them.
CASES = {"10 20 90": "", "0 30 30": "", "100 100 40": ""}
SCORES = {
    "MEDIAN": ([20, 30, 100], 30, "failed"),
    "SUM": ([120, 60, 240], 420, "passed"),
    "AVERAGE": ([40, 20, 80], 140 / 3, "failed"),
}


def model_and_functions(request):
    if request.path.startswith("/score/"):
        return {"score": int(request.json["output"].split()[int(request.path[-1])])}
    if request.path == "/v1/embeddings":
        return embeddings(request)
    return HANG if request.prompt == "hang" else echo(request)


def ended(gql, run_id):
    def execution():
        fields = "executions { status verdict score }"
        (latest,) = gql.get("eval_run", run_id, fields)["executions"]
        return latest["status"] == "completed" and latest

    return wait_until(execution, 120)


def test_a_client_runs_evals_on_a_real_worker_and_every_interface_agrees(team):
    with ScriptedServer(model_and_functions) as server:
        cases = [{"input": text, "expected": "a"} for text in "aab"]
        printed = team.json("run", team.write_suite(server.base_url, cases, repeats=2))
        link = team.run("user", "add", "operator", "--role", "admin", check=0).stdout
        token = team.run("token", "operator", check=0).stdout.strip()
        url = team.serve().url
        team.worker()
        gql = Graphql(token, url)
        rest = requests.Session()
        rest.headers.update(gql.headers)
        ((org, project),) = team.query("SELECT organization_id, id FROM accounts_project")
        api = f"{url}/api/v1/org/{org}/project/{project}"
        endpoint = {"base_url": server.base_url, "name": "mini", "api_key": "sk-embed"}
        assert rest.post(f"{api}/embedding-model", json=endpoint).ok

        check_same_figures(printed, gql, rest.get(f"{api}/execution/{printed['id']}").json())
        check_console(printed, url, re.search(r"/sign-in/\S+", link)[0])
        (agent,) = gql.list("agent")
        for method in SCORES:
            check_scoring(gql, agent["id"], server, method)
        check_timeout(gql, agent["id"])
        wait_until(lambda: all(c["t"] for c in gql.list("test_case", "t: embeddings_updated_at")))


def check_same_figures(printed, gql, over_rest):
    for key in ("latency_ms", "failed_cases", "errored_cases"):  # The command line's own.
        del printed[key]
    (run,) = gql.list("eval_run", f"executions {{ {' '.join(printed)} }}")
    assert run["executions"] == [printed]
    assert printed.pop("flaky_cases") == []
    assert {key: over_rest[key] for key in printed} == printed
    assert (printed["pass_count"], printed["fail_count"]) == (4, 2)
    assert gql.groups("job_result", "result") == [("100", 4), ("0", 2)]


def check_console(printed, url, sign_in):
    browser = requests.Session()
    browser.get(url + sign_in)
    page = " ".join(strip_tags(browser.get(f"{url}/executions/{printed['id']}").text).split())
    assert "4 of 6 passed" in page
    assert printed["reason"] in page
    assert f"score{printed['score']:.1f}" in page


def check_scoring(gql, agent_id, server, method):
    config = {"url": f"{server.url}/score/0", "method": method}
    overriding = ({"id": "webhook", "config": {"url": f"{server.url}/score/{n}"}} for n in (1, 2))
    functions = ["webhook", *overriding]
    values = {"scoring_method": method, "config": config, "eval_functions": functions}
    run = gql.add_eval_run(agent_id, CASES, **values)["id"]

    jobs = gql.run(run)["jobs"]

    by_case, score, verdict = SCORES[method]
    assert ended(gql, run) == {
        "status": "completed",
        "verdict": verdict,
        "score": pytest.approx(score),
    }
    results = {result["job_id"]: result["result"] for result in gql.results(run, "job_id result")}
    assert results == dict(zip(jobs, by_case, strict=True))
    configured = [r for r in server.requests if r.json.get("config", {}).get("method") == method]
    assert sorted(request.path[-1] for request in configured) == list("000111222")


def check_timeout(gql, agent_id):
    run = gql.add_eval_run(agent_id, {"hang": "hang", "fine": "fine"}, timeout_in_seconds=3)["id"]
    hung, fine = gql.run(run)["jobs"]
    ended(gql, run)
    assert gql.get("job_result", fine, "state result") == {"state": "completed", "result": 100}
    stopped = gql.get("job_result", hung, "state result error")
    assert (stopped["state"], stopped["result"]) == ("failed", None)
    assert "within 3 s" in stopped["error"]["message"]

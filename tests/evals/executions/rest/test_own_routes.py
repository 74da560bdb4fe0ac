import pytest

from evals.models import Execution
from tests.support import jobs
from tests.support.api import Api, faulty_places
from tests.support.factories import EvalRunFactory, TranscriptFactory, finished

threaded = pytest.mark.django_db(transaction=True)

CASES = [
    {"key": "echoed", "input": "{x} 007", "expected": "{x} 007"},
    {"key": "other", "input": [{"role": "user", "content": "Paris, France"}], "expected": "Paris"},
]


@pytest.fixture
def eval_run(agent):
    return f"eval-run/{EvalRunFactory(agent=agent, cases=2).pk}"


@threaded
def test_an_eval_is_written_launched_read_and_scored_again(api, agent, server):
    set_id = api.post("set", {"name": "Basics"}, expect=201)["id"]
    assert api.post(f"set/{set_id}/cases", {"cases": CASES})["added"] == 2
    configuration = {"agent_id": str(agent.pk), "eval_set_id": set_id, "functions": ["exact_match"]}
    eval_run = api.post("eval-run", configuration | {"pass_threshold": 80}, expect=201)

    path = "execution/" + api.post(f"eval-run/{eval_run['id']}/launch", expect=201)["id"]
    jobs.run_all()

    execution = api.get(path)
    assert (execution["verdict"], execution["score"]) == ("failed", 50)
    assert execution.items() >= Execution.objects.get().figures().items()
    assert [result["case"] for result in api.list(f"{path}/result")] == ["echoed", "other"]
    (failed,) = api.list(f"{path}/result", outcome="fail", q="france")
    assert (failed["expected"], failed["output"]) == ("Paris", "Paris, France")
    assert api.get(f"result/{failed['id']}")["functions"][0]["score"] == 0

    again = api.post(f"{path}/rescore", {"functions": ["contains"]}, expect=201)
    jobs.run_all()

    assert again["options"]["pass_threshold"] == 80
    assert [each["id"] for each in api.list("execution", verdict="passed")] == [again["id"]]
    assert len(server.requests) == 2
    assert api.get("budget")["tokens"] == execution["tokens"] == 30


def test_a_launch_with_a_used_key_returns_the_first_execution(api, eval_run):
    def launch(key, body=None, expect=201):
        return api.post(f"{eval_run}/launch", body, expect, headers={"Idempotency-Key": key})

    first = launch("a")

    assert launch("a")["id"] == first["id"] != launch("b")["id"]
    some = {"case_ids": [api.list("case")[0]["id"]]}
    launch("a", some, expect=409)
    assert launch("c", some)["partial"]
    assert faulty_places(launch("x" * 256, expect=422)) == ["header.Idempotency-Key"]
    assert len(jobs.pending) == 3


def test_an_execution_is_paused_capped_resumed_cancelled_and_deleted(api, eval_run):
    path = f"execution/{api.post(f'{eval_run}/launch')['id']}"

    api.delete(path, expect=409)
    assert api.post(f"{path}/pause")["status"] == "paused"
    api.post(f"{path}/budget", {"max_tokens": 1000})
    assert api.post(f"{path}/budget", {})["max_tokens"] == 1000
    assert api.post(f"{path}/resume")["status"] in Execution.RUNNABLE
    assert api.post(f"{path}/cancel")["cancelled_count"] == 2
    api.delete(path)
    api.get(path, expect=404)


def test_an_update_keeps_what_it_omits_and_null_clears(api, eval_run, judge):
    api.post(eval_run, {"judge_id": str(judge.pk), "case_threshold": 70, "repeats": 3})

    changed = api.post(eval_run, {"judge_id": None, "case_threshold": None, "unknown": 1})

    assert (changed["judge_id"], changed["case_threshold"], changed["repeats"]) == (None, None, 3)
    assert changed["functions"] == ["exact_match"]
    assert "exact_match" in str(api.post(eval_run, {"functions": ["exact_mach"]}, expect=422))


def test_editing_a_case_makes_a_version_and_a_stale_edit_is_refused(api):
    api.post("case", CASES[1], expect=201)  # Its version must not be listed under the other case.
    path = f"case/{api.post('case', CASES[0], expect=201)['id']}"
    set_id = api.post("set", {"name": "Basics"})["id"]

    edited = api.post(path, {"expected": None, "based_on": 1, "eval_set_id": set_id})

    assert (edited["version"], edited["input"], edited["expected"]) == (2, "{x} 007", None)
    api.post(path, {"tags": ["late"], "based_on": 1}, expect=409)
    assert [v["content"]["expected"] for v in api.list(f"{path}/version")] == [None, "{x} 007"]
    assert api.get(f"set/{set_id}")["case_count"] == 1
    api.delete(path)
    assert api.list("case", eval_set_id=set_id) == []


def test_one_bad_case_is_named_and_none_is_saved(api):
    path = f"set/{api.post('set', {'name': 'Basics'})['id']}"

    refused = api.post(f"{path}/cases", {"cases": [*CASES, {"input": " "}]}, expect=422)

    assert faulty_places(refused) == ["body.cases.2.input"]
    assert api.get(path)["case_count"] == 0


def test_a_set_counts_only_the_cases_that_its_reader_may_see(api, agent, project, viewer):
    agent.run_visibility = "owner_only"
    agent.save()
    path = f"set/{api.post('set', {'name': 'Real ones'})['id']}"
    api.post(f"{path}/transcripts", {"transcript_ids": [str(TranscriptFactory(agent=agent).pk)]})
    other = Api(viewer, project)

    assert (api.get(path)["case_count"], other.get(path)["case_count"]) == (1, 0)
    api.post(f"{path}/share")
    assert other.get(path)["case_count"] == 1


@threaded
def test_transcripts_are_scored_without_calling_their_agent(api, agent, server):
    ids = [str(TranscriptFactory(agent=agent).pk)]
    function = {"id": "contains", "config": {"value": "Hello"}}

    started = api.post("transcript/score", {"transcript_ids": ids, "functions": [function]})
    jobs.run_all()

    assert (api.get(f"execution/{started['id']}")["verdict"], server.requests) == ("passed", [])


@threaded
def test_a_models_key_is_used_and_never_shown(admin, project, server):
    api = Api(admin, project)
    fields = {"name": "small", "base_url": server.base_url, "api_key": "sk-first", "rpm": 600}
    path = f"language-model/{api.post('language-model', fields, expect=201)['id']}"

    changed = api.post(path, {"api_key": "sk-second", "prices": {"input": 1, "output": 2}})

    assert (changed["rpm"], changed["prices"]["output"]) == (600, 2)
    assert "sk-" not in str([changed, api.get("model"), api.list("language-model")])
    assert "ready" in api.post(f"{path}/try")["reply"]
    assert server.requests[0].headers["Authorization"] == "Bearer sk-second"
    assert api.post(f"{path}/make-default-judge")["is_default_judge"]
    assert api.post("budget", {"max_tokens": 5000})["max_tokens"] == 5000


@threaded
def test_a_model_outside_the_allowed_networks_is_never_called(admin, project, server, settings):
    settings.OUTBOUND_ALLOW = ""
    api = Api(admin, project)
    model = api.post("language-model", {"name": "inside", "base_url": server.base_url})

    refused = api.post(f"language-model/{model['id']}/try", expect=400)

    assert "EVALPLATFORM_OUTBOUND_ALLOW" in refused["detail"]
    assert server.requests == []


def test_without_the_entitlement_eval_routes_are_403_and_agents_still_work(api, agent, project):
    execution = finished(agent=agent)
    project.organization.evals_enabled = False
    project.organization.save()
    under_agent = [f"task-agent/{agent.pk}/eval/{name}" for name in ("run", "set")]

    for path in (*under_agent, "set", "case", "eval-run", f"execution/{execution.pk}", "budget"):
        assert "switched off" in api.get(path, expect=403)["message"]
    api.post(under_agent[0], {}, expect=403)
    api.get(f"task-agent/{agent.pk}/run")

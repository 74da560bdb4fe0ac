import threading

import pytest
import requests

from tests.support.checking import Desk
from tests.support.faults import LEASE
from tests.support.scripted import HANG, ScriptedServer
from tests.support.services import wait_until

pytestmark = pytest.mark.team


def test_a_check_outlives_a_worker_killed_during_its_reruns_and_launches_no_round_twice(team):
    desk, rerunning, killed = Desk(), threading.Event(), threading.Event()

    def hang_in_the_first_rerun(request):
        if desk.runs_of("new") == 18 and not killed.is_set():
            rerunning.set()
            return HANG
        return desk(request)

    team.run("user", "add", "admin", "--role", "admin", check=0)
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {team.run('token', 'admin').stdout.strip()}"
    api, worker = f"{team.serve(**LEASE).url}/api/v1", team.worker(**LEASE)
    client = session.get(f"{api}/whoami").json()["client"]
    project = f"{api}/org/{client['org_id']}/project/{client['project_id']}"

    with ScriptedServer(hang_in_the_first_rerun) as model:
        agent = {"kind": "chat", "model": {"base_url": model.base_url, "name": "desk"}}
        cases = [
            {"key": text, "messages": [{"role": "user", "content": text}], "expected": text}
            for text in "abcdef"
        ]
        suite = {"name": "Desk", "agent_name": "desk", "cases": cases}
        suite["functions"] = [{"id": "exact_match"}]

        def send(path, instruction):
            body = {"suite": suite | {"agent": agent | {"instruction": instruction}}}
            return session.post(f"{project}/{path}", json=body).json()["id"]

        send("check/record", "old")
        wait_until(lambda: team.query("SELECT 1 FROM evals_execution WHERE pass_count = 30"), 120)
        desk.wrong = {("new", "b")}
        check = f"{project}/check/{send('check', 'new')}"
        assert rerunning.wait(120)
        worker.kill()
        worker.wait()
        killed.set()
        team.worker(**LEASE)
        wait_until(lambda: session.get(check).json()["decision"], 120)

    found = session.get(check).json()
    assert (found["decision"], found["broken"]) == ("hold", ["b"])
    # Every run that was launched is one that the decision needed.
    assert desk.asked["new", "b"] == found["cases"][0]["runs"] == found["runs"] - 15
    assert desk.asked["old", "b"] == 5 + 3

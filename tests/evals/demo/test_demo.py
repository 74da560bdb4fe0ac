import json
import socket
from collections import Counter
from urllib.parse import urlsplit
from uuid import UUID

import pytest
import requests

from evalplatform.accounts.services.projects import create_project
from evalplatform.accounts.services.sign_in_links import create_link
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.scoring.judging.replies import Question, read_ruling
from evals.demo import fill_demo
from evals.demo.scripted import judge
from evals.demo.scripted.assistant import Assistant
from evals.demo.scripted.shop import ORDERS
from evals.demo.steps.agent import REVISIONS
from tests.sdk.runtime.support import conversation
from tests.support.services import wait_until

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
EVAL_RUN = """
    SELECT p.organization_id, p.id, r.id
    FROM evals_evalrun r JOIN accounts_project p ON p.id = r.project_id
    ORDER BY r.created_at LIMIT 1
"""
FAILED_IN_EVALS = (
    "SELECT content FROM agents_transcript WHERE status = 'failed' AND trigger = 'eval'"
)
UNFINISHED = "SELECT id FROM evals_execution WHERE finished_at IS NULL"
RESULTS = """
    SELECT c.key, r.outcome FROM evals_jobresult r
    JOIN evals_testcase c ON c.id = r.case_id
    JOIN evals_execution e ON e.id = r.execution_id
    JOIN agents_revision v ON v.id = e.revision_id
    WHERE e.kind = 'run' AND v.label = '{}'
"""


def row_counts(installation):
    ours = [name for (name,) in installation.query(TABLES) if name.startswith(("agents", "evals"))]
    return {name: installation.query(f"SELECT count(*) FROM {name}") for name in ours}


def passes(installation, label):
    rows = installation.query(RESULTS.format(label))
    return Counter(key for key, outcome in rows if outcome == "pass")


def launch_again(installation, server):
    token = installation.run("token", "owner", "--project", "Demo", check=0).stdout.strip()
    [ids] = installation.query(EVAL_RUN)
    path = "/api/v1/org/{}/project/{}/eval-run/{}/launch".format(*map(UUID, ids))
    headers = {"Authorization": f"Bearer {token}"}
    requests.post(server.url + path, json={}, headers=headers, timeout=60).raise_for_status()
    wait_until(lambda: not installation.query(UNFINISHED), 120)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stop(server):
    server.terminate()
    server.wait()


def test_the_demo_shows_a_hidden_regression_and_works_again_after_a_restart(embedded):
    server = embedded.serve("--demo")
    printed = " ".join(server.log.read_text().split())
    assert "scripted" in printed
    assert "✓ Passed revision 3" in printed
    assert "✗ Failed revision 4" in printed
    assert "left out" not in printed
    assert "?project=" in server.link

    active, candidate = passes(embedded, "hand-over"), passes(embedded, "friendlier")
    assert candidate.total() > active.total()
    assert {key.partition("-")[0] for key in active - candidate} == {"late"}
    assert set(active.values()) == {2, 3}
    failures = embedded.query(FAILED_IN_EVALS)
    assert [json.loads(run)["failure"]["kind"] for (run,) in failures] == ["diverged"]

    winners = embedded.query("SELECT DISTINCT outcome FROM evals_judgedpair")
    assert set(winners) == {("baseline",), ("candidate",), ("tie",)}
    assert embedded.query("SELECT status, done_count FROM evals_judgetrial") == [("completed", 50)]
    traces = str(embedded.query("SELECT content FROM agents_transcript WHERE trigger = 'trace'"))
    assert "[card]" in traces
    assert "4111" not in traces

    wait_until(lambda: not embedded.query("SELECT id FROM evals_delivery WHERE due_at NOT NULL"))
    before = row_counts(embedded)
    stop(server)
    [(model_url,)] = embedded.query("SELECT DISTINCT base_url FROM agents_languagemodel")
    server = embedded.serve("--demo")
    assert row_counts(embedded) == before

    stop(server)
    with socket.create_server(("127.0.0.1", urlsplit(model_url).port)):
        server = embedded.serve("--demo")
    assert "another program is using" in server.log.read_text()
    wait_until(lambda: is_listening(urlsplit(model_url).port))
    launch_again(embedded, server)
    assert passes(embedded, "hand-over") == active + active


def test_a_sign_in_link_can_open_another_project_than_the_first(client, admin, project):
    demo = create_project(actor=admin, organization=project.organization, name="Demo")
    client.get(f"{create_link(admin)}?project={demo.pk}")
    assert client.get("/settings/members").wsgi_request.project == demo


def test_the_demo_names_the_setting_that_keeps_it_from_its_models(admin, settings):
    settings.OUTBOUND_ALLOW = ""
    with pytest.raises(Refused, match="EVALPLATFORM_OUTBOUND_ALLOW"):
        fill_demo(admin)


def test_dropping_the_candidates_last_line_mends_its_refunds():
    lines = "\n".join(line for _, line in REVISIONS.values()).splitlines()
    late = conversation(
        ("user", "Refund order 1008."), ("look_up_order", {}, json.dumps(ORDERS["1008"]))
    )
    broken, mended = (
        Assistant().reply([*conversation(("system", " ".join(kept))), *late])
        for kept in (lines, lines[:-1])
    )
    assert broken.tool_calls[0].name == "refund_order"
    assert "cannot refund" in mended.content


@pytest.mark.parametrize(
    ("question", "answer", "value"),
    [
        (Question("score"), "It arrives on Thursday.", 100),
        (Question("score"), "It arrives on Monday.", 50),
        (Question("verdict", ("pass", "fail")), "It arrives on Thursday.", "pass"),
        (Question("verdict", ("pass", "fail")), "It arrives on Monday.", "fail"),
    ],
)
def test_the_scripted_judge_answers_each_kind_of_question(question, answer, value):
    prompt = (
        "<expected_output>\nArrives Thursday.\n</expected_output>\n"
        f"<actual_output>\n{answer}\n</actual_output>\n{question.instruction}"
    )
    assert read_ruling(judge.rule(prompt), question, "").value == value

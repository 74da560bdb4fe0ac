"""`evalplatform mcp`, driven by the official client."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from evalplatform_sdk.client.server import Server
from evals.cases.services.sets import create_set
from evals.models import Check
from evals.overview.cli.mcp.replies import MAX_CHARACTERS, bounded
from evals.overview.cli.mcp.server import build_server
from evals.overview.cli.mcp.suite_checks import SuiteChecks
from evals.overview.cli.mcp.tools import Tools
from tests.support.api import token_for
from tests.support.checking import Desk, chat_revisions
from tests.support.factories import EvalRunFactory
from tests.support.installation import COMMAND
from tests.support.scripted import ScriptedServer


@pytest.fixture
def model():
    with ScriptedServer(Desk()) as server:
        yield server


class Assistant:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        reply = await self.client.call_tool(tool, arguments)
        assert not reply.is_error, reply.content
        return json.loads(reply.content[0].text)

    async def refusal(self, tool, **arguments):
        reply = await self.client.call_tool(tool, arguments)
        assert reply.is_error
        return reply.content[0].text

    async def decision(self, check):
        while check["status"] == "running":
            check = await self.call("get_check", check_id=check["id"])
        return check


async def test_the_official_client_drives_a_check_from_start_to_end(embedded, model):
    def suite(instruction):
        agent = {"name": "desk", "instruction": instruction}
        agent["model"] = {"base_url": model.base_url, "name": "echo"}
        return embedded.write_suite("", 6, agent=agent).name

    embedded.run("check", suite("old"), "--record", "baseline.jsonl", check=0)
    model.handler.wrong.add(("new", "case 1"))
    command = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=embedded.env, cwd=embedded.folder
    )
    stray = []

    async def on_message(message):
        stray.append(message)

    async with Client(command, message_handler=on_message) as client:
        assistant = Assistant(client)
        started = await assistant.call(
            "check_suite", path=suite("new"), baseline="baseline.jsonl", wait_seconds=0
        )
        check = await assistant.decision(started)
        assert check["decision"] == "hold"
        assert [(each["case"], each["state"]) for each in check["cases"]] == [("1", "broken")]

        case = await assistant.call("get_case", execution_id=check["id"], case="1")
        assert (case["outcome"], case["expected"]) == ("fail", "case 1")
        assert case["messages"][-1] == {"role": "assistant", "content": "No."}
        execution = await assistant.call("get_execution", execution_id=check["candidate_id"])
        assert execution["cases"] == [{"case": "1", "outcome": "fail"}]

        model.handler.wrong.clear()
        [eval_run] = (await assistant.call("list_records", kind="eval-runs"))["records"]
        [agent] = (await assistant.call("list_records", kind="agents", search="des"))["records"]
        ids = {"eval_run_id": eval_run["id"], "revision_id": agent["newest_revisions"][0]["id"]}
        fixed = await assistant.decision(await assistant.call("check_revision", **ids))
        assert fixed["decision"] == "ship"

        new = {"set_id": eval_run["eval_set_id"], "case": "007", "input": "[1]", "expected": "null"}
        assert (await assistant.call("add_case", **new))["case"] == "007"
        assert "007" in await assistant.refusal("add_case", **new)
        assert "--record=x" in await assistant.refusal("check_suite", path="--record=x")

    # The client reports any line on stdout that is not the protocol's.
    assert stray == []
    assert embedded.json("show", check["id"][:8], check=0)["broken"] == ["1"]
    exported = json.loads(embedded.run("export", "Echo", "--format", "jsonl").stdout.split("\n")[6])
    assert (exported["input"], exported["expected"]) == ("[1]", "null")


async def test_a_check_runs_a_command_agents_code_as_it_is_now(embedded):
    (code := embedded.folder / "app.py").write_text("def answer(text): return text")
    run = [sys.executable, "-m", "evalplatform_sdk", "app:answer"]
    agent = {"name": "app", "kind": "command", "run": run}
    suite = embedded.write_suite("", 3, agent=agent, concurrency=1).name
    embedded.run("check", suite, "--record", "baseline.jsonl", check=0)
    code.write_text("def answer(text): print('Thinking.'); return text.replace('1', '7')")
    command = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=embedded.env, cwd=embedded.folder
    )

    async with Client(command) as client:
        assistant = Assistant(client)
        started = await assistant.call("check_suite", path=suite, baseline="baseline.jsonl")
        check = await assistant.decision(started)

    assert (check["decision"], [each["case"] for each in check["cases"]]) == ("hold", ["1"])


@pytest.fixture
def connect(live_server):
    def connect(user, **options):
        server = Server(live_server.url, token_for(user))
        client = Client(build_server(Tools(server, SuiteChecks(server.url), **options)))

        @asynccontextmanager
        async def session():
            async with client:
                yield Assistant(client)

        return session()

    return connect


@pytest.fixture
def refunding(admin, project, model):
    """The ids for a check of an agent that has a tool with side effects."""
    tools = [{"name": "refund", "url": f"{model.url}/refund"}]
    eval_run, revision = chat_revisions(admin, project, model, spec={"tools": tools})
    return {"eval_run_id": str(eval_run.pk), "revision_id": str(revision.pk), "wait_seconds": 0}


def test_an_assistant_has_its_tokens_rights_and_no_more(
    connect, project, viewer, editor, refunding
):
    private = EvalRunFactory(project=project, created_by=editor, rights_mode="private")

    async def use(session):
        async with session as assistant:
            [seen] = (await assistant.call("list_records", kind="eval-runs"))["records"]
            assert seen["id"] == refunding["eval_run_id"] != str(private.pk)
            assert "editor" in await assistant.refusal("check_revision", **refunding)
            new = {"set_id": seen["eval_set_id"], "case": "new", "input": "Hi"}
            assert "editor" in await assistant.refusal("add_case", **new)

    asyncio.run(use(connect(viewer)))
    assert not Check.objects.exists()


@pytest.mark.parametrize(
    ("user_allows", "assistant_asks", "refusal"),
    [(False, True, "Only the user can"), (True, False, "side effects: refund"), (True, True, "")],
)
def test_side_effects_need_the_users_word_and_the_assistants_request(
    connect, admin, refunding, user_allows, assistant_asks, refusal
):
    async def use(session):
        async with session as assistant:
            arguments = refunding | {"allow_side_effects": assistant_asks}
            return await assistant.client.call_tool("check_revision", arguments)

    reply = asyncio.run(use(connect(admin, may_allow_side_effects=user_allows)))

    assert refusal in reply.content[0].text
    assert reply.is_error == bool(refusal) != Check.objects.exists()


def test_lists_come_in_pages_and_a_case_that_will_not_run_is_warned_of(connect, admin, project):
    eval_run = EvalRunFactory(project=project, created_by=admin, cases=1)
    eval_run.case_ids = [str(eval_run.eval_set.cases.get().pk)]
    eval_run.save()
    for number in range(20):
        create_set(actor=admin, project=project, name=f"Set {number}")

    async def use(session):
        async with session as assistant:
            first = await assistant.call("list_records", kind="sets")
            last = await assistant.call("list_records", kind="sets", cursor=first["next_cursor"])
            [oldest] = last["records"]
            assert (len(first["records"]), last["next_cursor"]) == (20, None)
            return await assistant.call("add_case", set_id=oldest["id"], case="new", input="Hi")

    [warning] = asyncio.run(use(connect(admin)))["warnings"]
    assert "will not run this one" in warning


@settings(max_examples=15)
@given(st.integers(1, 9000), st.integers(1, 150), st.sampled_from('a"\x01é'))
def test_any_reply_is_made_to_fit_and_says_where_it_was_cut(length, items, letter):
    text = letter * length
    reply = {"decision": "hold", "messages": [{"tool_calls": [{"arguments": text}] * items}] * 20}

    cut = bounded(reply)

    written = json.dumps(cut, ensure_ascii=False, indent=2)
    assert len(written) <= MAX_CHARACTERS
    assert cut["decision"] == "hold"
    assert cut == reply or "left out]" in written

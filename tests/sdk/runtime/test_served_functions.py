import asyncio
import os
import sys

import pytest

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.runtime.kinds.function import AgentFunction
from evalplatform_sdk.runtime.specs import CommandAgent
from tests.sdk.runtime.support import AWKWARD_TEXT, asking, new_runtime
from tests.support.installation import plain_environment

REQUEST = {"input": "Hi", "case": "a", "repeat": 2, "metadata": {"tags": []}}
AGENT = """
import asyncio, os, sqlite3, subprocess, sys

WRONG = '{"output": "wrong"}'
print(WRONG)
database = sqlite3.connect(":memory:")
loops = set()

def noisy(question):
    print(WRONG, end="")
    os.write(1, WRONG.encode() + b"\\n")
    subprocess.run(["echo", WRONG])
    if question == "Crash":
        raise KeyError("no such order")
    return database.execute("SELECT ?", [question + sys.stdin.read()]).fetchone()[0]

async def counts_loops(question):
    loops.add(asyncio.get_running_loop())
    return str(len(loops))
"""


@pytest.fixture
async def runtime(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/agent.py").write_text(AGENT)
    async with new_runtime(environ=plain_environment(), cwd=tmp_path) as opened:
        yield opened


def served(target):
    return CommandAgent(run=[sys.executable, "-m", "evalplatform_sdk", target])


async def test_what_a_served_function_prints_or_reads_is_not_the_protocol(runtime):
    run = await runtime.run(served("app.agent:noisy"), asking("First", AWKWARD_TEXT), timeout=60)
    assert [m.content for m in run.messages if m.generated] == ["First", AWKWARD_TEXT]
    assert not run.extra_reply

    failure = (await runtime.run(served("app.agent:noisy"), asking("Crash"), timeout=60)).failure
    assert "KeyError: 'no such order'" in failure.message
    assert f'{os.sep}agent.py", line 14, in noisy' in failure.message


async def test_an_async_function_keeps_its_loop_and_each_reply_names_its_session(runtime):
    process = await asyncio.create_subprocess_exec(
        *served("app/agent.py:counts_loops").run,
        cwd=runtime.directory,
        env=plain_environment(),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    lines = [b'{"input": "", "session_id": "a"}', b"Hi", b'{"input": "", "session_id": "b"}']
    first, refusal, last = (await process.communicate(b"\n".join(lines)))[0].splitlines()
    assert first == b'{"output": "1", "session_id": "a"}'
    assert b"one line of JSON" in refusal
    assert last == b'{"output": "1", "session_id": "b"}'


async def test_a_function_that_is_not_there_is_named(runtime):
    run = await runtime.run(served("app.agent:answer"), asking(), timeout=60)
    assert "has no attribute 'answer'" in run.failure.message


@pytest.mark.parametrize(
    ("function", "output"),
    [
        (lambda question: question, "Hi"),
        (lambda question, repeat, tone="calm": f"{question} {repeat} {tone}", "Hi 2 calm"),
        (lambda *, input, case: input + case, "Hia"),
        (lambda question, **rest: rest["case"], "a"),
        (lambda question: asyncio.sleep(0, {"output": question}), "Hi"),
        (lambda metadata: metadata["tags"].append("x") or "", ""),
    ],
)
async def test_a_function_gets_the_text_and_what_it_names(function, output):
    assert await AgentFunction(function).reply(REQUEST) == {"output": output}
    assert REQUEST["metadata"] == {"tags": []}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda text: None, "returned None"),
        (lambda text: {"answer": text}, "Return text, or a dict"),
        (lambda text: {"output": object()}, "cannot be written as JSON"),
        (lambda text: sys.exit(0), "SystemExit"),
        (lambda text: next(iter([])), "StopIteration"),
    ],
)
async def test_anything_but_an_answer_is_an_error(function, message):
    assert message in (await AgentFunction(function).reply(REQUEST))["error"]


@pytest.mark.parametrize("function", [lambda: "", lambda text, customer: "", "answer"])
def test_a_function_that_no_request_could_call_is_refused(function):
    with pytest.raises(Invalid, match="The agent"):
        AgentFunction(function)

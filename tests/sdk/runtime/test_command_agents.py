import asyncio
import os
import shutil
import sys

import pytest

from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.runtime.kinds import processes
from evalplatform_sdk.runtime.specs import CommandAgent
from tests.sdk.runtime.support import AWKWARD_TEXT, KEY, asking, new_runtime, tool_results

LOOP = """
import json, os, sys, time
def say(**reply): print(json.dumps(reply))
for line in sys.stdin:
    request = json.loads(line)
    {}
"""


def program(statement, **fields):
    return CommandAgent(run=[sys.executable, "-S", "-c", LOOP.format(statement)], **fields)


async def test_a_program_answers_in_json_lines_and_may_print_other_things(runtime):
    agent = program(
        "print('Thinking'); print('{\"level\": 1}'); print('x' * 99999, file=sys.stderr); "
        "say(output=request['input'], context=['A'], cost=0.5, usage={'input_tokens': 3}, "
        "tool_calls=[{'name': 'search', 'arguments': {'q': 1}, 'result': 'found'}])"
    )
    run = await runtime.run(agent, asking(AWKWARD_TEXT), timeout=30)
    assert (run.output, run.context, run.cost) == (AWKWARD_TEXT, ["A"], 0.5)
    assert (run.tool_calls[0].name, tool_results(run)) == ("search", ["found"])


async def test_a_whole_conversation_in_the_reply_adds_only_its_new_part(runtime):
    agent = program("say(messages=[*request['messages'], {'role': 'ai', 'content': 'Hi'}])")
    run = await runtime.run(agent, asking("a", "b"), timeout=30)
    assert [message.content for message in run.messages] == ["a", "Hi", "b", "Hi"]


async def test_processes_are_reused_and_end_with_the_runtime():
    agent = program("time.sleep(0.05); say(output=os.getpid())")
    async with new_runtime(environ={}) as runtime:
        runs = await asyncio.gather(*(runtime.run(agent, asking(), timeout=30) for _ in range(2)))
        later = await runtime.run(agent, asking(), timeout=30)
    ids = {run.output for run in runs}
    assert len(ids) == 2
    assert later.output in ids
    for process_id in ids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(process_id), 0)


async def test_a_program_that_answers_once_and_leaves_is_started_for_each_turn(runtime):
    run = await runtime.run(program("say(output='Hi'); break"), asking("a", "b", "c"), timeout=30)
    assert (run.failure, len(run.messages)) == (None, 6)


async def test_a_crash_shows_its_traceback_without_keys(runtime):
    agent = program("raise ValueError(os.environ['MODEL_KEY'])")
    failure = (await runtime.run(agent, asking(), timeout=30)).failure
    assert "ended with code 1" in failure.message
    assert failure.message.endswith("ValueError: [hidden]")
    assert not failure.repeatable


async def test_a_reported_error_is_shown_without_keys(runtime):
    agent = program("say(error='Refused ' + os.environ['MODEL_KEY'])")
    failure = (await runtime.run(agent, asking(), timeout=30)).failure
    assert "Refused [hidden]" in failure.message
    assert KEY not in failure.message


async def test_a_late_answer_is_never_taken_for_the_next_case(runtime):
    agent = program("time.sleep(float(request['input'])); say(output=request['input'])")
    late = await runtime.run(agent, asking("0.6"), timeout=0.3)
    following = await runtime.run(agent, asking("0"), timeout=30)
    assert (late.failure.kind, following.output) == ("timeout", "0")


async def answers(runtime, agent):
    """What three cases in a row get from one pool of processes."""
    runs = [await runtime.run(agent, asking(question), timeout=30) for question in "abc"]
    return [run.failure.message if run.failure else run.output for run in runs]


@pytest.mark.parametrize(
    "record",
    [
        {"level": "warn", "error": "cache miss"},
        {"levelname": "INFO", "output": "from a tool"},
        {"level": "info", "output": "from a tool"},
        {"level": 30, "messages": []},
    ],
)
async def test_a_log_record_is_no_reply(runtime, record):
    agent = program(f"say(**{record}); time.sleep(0.02); say(output=request['input'])")
    assert await answers(runtime, agent) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "own",
    [{"level": "beginner", "session_id": "mine"}, {"level": "info"}, {"level": 30, "msg": "Done"}],
)
@pytest.mark.parametrize("then", ["pass", "break"])
async def test_a_reply_may_hold_keys_of_its_own(runtime, monkeypatch, own, then):
    monkeypatch.setattr(processes, "LOG_RECORD_SECONDS", 0.1)
    agent = program(f"say(output=request['input'], **{own}); {then}")
    assert await answers(runtime, agent) == ["a", "b", "c"]


async def test_thinking_in_a_programs_output_is_kept_apart(runtime):
    agent = program("say(output='<think>Is it Oslo? No.</think> Bergen.')")
    run = await runtime.run(agent, asking(), timeout=30)
    assert (run.output, run.messages[-1].thinking) == ("Bergen.", "Is it Oslo? No.")


async def test_a_program_that_reported_an_error_serves_no_other_case(runtime):
    agent = program(
        "request['input'] == 'a' and say(event='cache', error='miss'); "
        "time.sleep(0.02); say(output=request['input'])"
    )
    first = await runtime.run(agent, asking("a"), timeout=30)
    assert (first.failure.message, first.failure.repeatable) == (
        "The agent reported an error: miss",
        False,
    )
    assert (await runtime.run(agent, asking("b"), timeout=30)).output == "b"


@pytest.mark.parametrize("pause", [0, 0.1])
async def test_a_second_reply_never_reaches_the_next_case(runtime, caplog, pause):
    agent = program(f"say(output=request['input']); time.sleep({pause}); say(output='Again')")
    assert await answers(runtime, agent) == ["a", "b", "c"]
    assert "a second reply" in caplog.text


async def test_a_late_reply_of_an_event_loop_never_reaches_the_next_case(runtime, monkeypatch):
    monkeypatch.setattr(processes, "QUIET_SECONDS", 1)
    script = """if True:
        import asyncio, json, sys
        def say(output): print(json.dumps({"output": output}))
        async def main():
            loop, lines = asyncio.get_running_loop(), asyncio.StreamReader()
            await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
            async for line in lines:
                loop.call_later(0.1, say, json.loads(line)["input"])
                loop.call_later(0.15, say, "Again")
        asyncio.run(main())
    """
    agent = CommandAgent(run=[sys.executable, "-S", "-c", script])
    runs = [await runtime.run(agent, asking(question), timeout=30) for question in "ab"]
    assert [(run.output, run.extra_reply) for run in runs] == [("a", True), ("b", True)]


async def test_code_after_a_programs_loop_still_runs(tmp_path):
    agent = program("say(output=request['input'])\nopen('done', 'w')")
    async with new_runtime(environ={}, cwd=tmp_path) as runtime:
        assert await answers(runtime, agent) == ["a", "b", "c"]
    assert (tmp_path / "done").exists()


@pytest.mark.skipif(not shutil.which("node"), reason="Needs Node.js.")
async def test_an_event_loop_gets_whole_lines_and_its_late_replies_are_told_by_session(runtime):
    script = """
        let last;
        process.stdin.on("data", (chunk) => {
            const {input, session_id} = JSON.parse(chunk);
            if (last) console.log(last);
            console.log(last = JSON.stringify({output: input, session_id}));
        });
    """
    agent = CommandAgent(run=[shutil.which("node"), "-e", script])
    assert await answers(runtime, agent) == ["a", "b", "c"]


@pytest.mark.parametrize("leaves_group", [False, True])
async def test_a_crash_is_reported_as_one_though_a_child_holds_its_output(runtime, leaves_group):
    # The child lives for as long as anyone reads what it prints.
    child = f"{leaves_group} and os.setsid()\n        while True: print(); time.sleep(0.05)"
    agent = program(f"if not os.fork():\n        {child}\n    time.sleep(0.1); sys.exit('Boom')")
    failure = (await runtime.run(agent, asking(), timeout=30)).failure
    assert (failure.kind, failure.detail) == ("agent", {"code": "no_answer"})
    assert "ended with code 1" in failure.message
    assert "Boom" in failure.message


async def test_a_program_that_closes_its_output_is_not_waited_for(runtime):
    failure = (await runtime.run(program("os.close(1)"), asking(), timeout=30)).failure
    assert "before it answered" in failure.message


async def test_a_reply_with_a_bad_byte_is_reported_as_one(runtime):
    agent = program(r"""os.write(1, b'caf\xe9\n{"output": "caf\xe9"}\n')""")
    failure = (await runtime.run(agent, asking(), timeout=30)).failure
    assert failure.message == "The agent's reply is not valid UTF-8, at byte 15."


async def test_a_last_reply_needs_no_line_end(runtime):
    agent = program("print(json.dumps({'output': request['input']}), end=''); break")
    assert await answers(runtime, agent) == ["a", "b", "c"]


async def test_a_reply_over_the_limit_names_it(runtime, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_reply_bytes", 1000)
    run = await runtime.run(program("say(output='x' * 500_000)"), asking(), timeout=30)
    assert "EVALPLATFORM_MAX_REPLY_BYTES" in run.failure.message


async def test_a_program_that_does_not_exist_halts(runtime, tmp_path):
    with pytest.raises(Halt, match="did not start"):
        await runtime.run(CommandAgent(run=[str(tmp_path / "missing")]), asking(), timeout=30)


async def test_a_server_never_runs_a_program():
    async with new_runtime() as runtime:
        with pytest.raises(Halt, match="only from the command line"):
            await runtime.run(program("say(output='Hi')"), asking(), timeout=30)

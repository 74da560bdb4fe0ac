"""Short ways to write the values that the runtime takes."""

from uuid import uuid4

from evalplatform_sdk.runtime.formats import read_messages, recorded_run
from evalplatform_sdk.runtime.messages import Message
from evalplatform_sdk.runtime.retries import Retries
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.runtime.specs import ChatAgent, Endpoint
from evalplatform_sdk.runtime.task import Task
from evalplatform_sdk.runtime.turns import reference_input
from tests.support.scripted import LOOPBACK, chat_reply, tool_call

KEY = "sk-test-0123456789abcdef"
QUICK = Retries(first_delay=0.001)
AWKWARD_TEXT = '{input} {{messages}} ${x} {% x %} "quoted" \\n\n{metadata.plan}'


def new_runtime(**options):
    return Runtime(**{"policy": LOOPBACK, "retries": QUICK} | options)


def model_at(server, **fields):
    # What is learned of a model's limits lasts for the process, and ports are reused.
    return Endpoint(**{"base_url": server.base_url, "name": f"model-{uuid4().hex}"} | fields)


def chat_agent(server, **fields):
    return ChatAgent(model=model_at(server), **fields)


def user(text):
    return Message(role="user", content=text)


def asking(*questions, **fields):
    return Task([user(question) for question in questions or ["Hello"]], **fields)


def calling(name, arguments=None, **fields):
    return chat_reply(tool_calls=[tool_call(name, arguments, **fields)])


def conversation(*steps):
    """Messages from (role, text) and (tool's name, arguments, result)."""
    raw = []
    for step in steps:
        if len(step) == 2:
            raw.append({"role": step[0], "content": step[1]})
        else:
            call = tool_call(step[0], step[1])
            raw.append({"role": "assistant", "tool_calls": [call]})
            raw.append({"role": "tool", "tool_call_id": call["id"], "content": step[2]})
    return read_messages(raw)


def replaying(*steps, **fields):
    reference = recorded_run(conversation(*steps))
    return Task(reference_input(reference), reference=reference, **fields)


def tool_results(run):
    return [message.content for message in run.messages if message.role == "tool"]


def said(request):
    return [(message["role"], message["content"]) for message in request.messages]

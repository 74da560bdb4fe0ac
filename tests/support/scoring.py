"""Small cases and runs for tests of scoring."""

from evalplatform_sdk.runtime.messages import Message, Run, ToolCall
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.protocol import Context
from evalplatform_sdk.scoring.scorer import Scorer


def case_of(expected=None, *, asks="Question?", **fields):
    return Case(messages=[Message(role="user", content=asks)], expected=expected, **fields)


def run_of(answer="", *, calls=(), **fields):
    """Each call is a name, or a name and its arguments."""
    messages = [Message(role="user", content="Question?")]
    for call in calls:
        name, arguments = (call, {}) if isinstance(call, str) else call
        made = [ToolCall(name=name, arguments=arguments)]
        messages.append(Message(role="assistant", tool_calls=made, generated=True))
        messages.append(Message(role="tool", name=name, content=f"{name} done", generated=True))
    messages.append(Message(role="assistant", content=answer, generated=True))
    return Run(messages=messages, **fields)


def spec(function_id, **config):
    return {"id": function_id, "config": config}


async def scored(functions, case, run, *, context=None, timeout=60, **options):
    scorer = Scorer(RunOptions(functions=functions, **options), context or Context(runtime=None))
    return await scorer.score(case, run, timeout=timeout)

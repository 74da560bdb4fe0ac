"""What a suite may say, but hardly ever means. Each would give a verdict on something else."""

import json
from collections.abc import Iterator

from evalplatform_sdk.files.columns import nearest
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.text import listed
from evalplatform_sdk.runtime.kinds.template import PLACEHOLDER
from evalplatform_sdk.runtime.task import Task
from evalplatform_sdk.runtime.turns import plan_turns
from evalplatform_sdk.scoring.judging import prompts
from evalplatform_sdk.scoring.judging.swap import judge_prompts


def find_warnings(suite: Suite) -> Iterator[str]:
    for name in ("pass_threshold", "case_threshold"):
        if 0 < (value := getattr(suite, name) or 0) <= 1:
            yield (
                f"`{name}` is {value:g} of 100, which almost any score reaches. "
                f"Did you mean {value * 100:g}?"
            )
    for key, prompt in judge_prompts(suite).items():
        for name in sorted(prompts.placeholders(prompt) - set(prompts.NAMES)):
            if not name.startswith(prompts.METADATA):
                yield (
                    f"{{{name}}} in the prompt of {key} is no placeholder, and stays as text. "
                    + nearest(name, prompts.NAMES)
                )
    asked = () if suite.answers else (case for case in suite.cases if not case.user)
    unusual = (case for case in asked if case.messages[-1].role != "user")
    if closed := [c.key for c in unusual if not plan_turns(Task(c.messages, c.reference))]:
        yield (
            f"No user message is left for the agent to answer in {listed(closed)}, which is an "
            "error. End each with one, or score the answers as they are with `kind: recorded`."
        )
    body = suite.agent.body_template
    if body is not None and not PLACEHOLDER.search(json.dumps(body)):
        yield (
            'The agent\'s `body` has no placeholder, such as "{input}", '
            "so every case sends the same request."
        )

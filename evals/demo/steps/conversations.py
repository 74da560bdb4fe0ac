"""Conversations with the active revision, recorded as if customers had held them."""

import asyncio

from django.utils import timezone

from agents.models import Transcript
from agents.services.secrets import open_runtime
from evalplatform_sdk.runtime.messages import Message, Run
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.runtime.specs import AgentSpec
from evalplatform_sdk.runtime.task import Task
from evals.demo.stage import Stage
from evals.demo.steps.agent import ACTIVE

TIMEOUT = 60
CONVERSATIONS = [
    ["Hello, where is my tent?", "The order number is 1001.", "And do you ship abroad?"],
    ["Is there a guarantee on your stoves?", "Mine is dented, order 1005. I want a refund."],
    ["Has order 1003 left yet? What is its status?", "Then please cancel it."],
    ["I would like my money back for the kayak.", "It was order 1008."],
    ["When does order 1002 arrive?", "That is too late. Cancel it."],
    ["There was smoke coming out of the head torch when I charged it."],
    ["What are your opening hours?", "Can I pay by bank transfer?"],
    ["The backpack from order 1006 rubs my shoulders. Could you refund it?"],
    ["Did my refund for order 1011 go through?"],
    ["How do I clean a sleeping bag?", "Thanks. Where is order 1004, by the way?"],
    ["What will the weather be in the Alps on Sunday?"],
    ["Track order 1020, please.", "Oh, it is 1002."],
]


def add(stage: Stage) -> None:
    if Transcript.objects.filter(project=stage.project, trigger=Transcript.Trigger.API).exists():
        return
    revision = stage.revision(ACTIVE)
    runs = asyncio.run(_converse(open_runtime(stage.project.pk), revision.runnable_spec()))
    Transcript.objects.bulk_create(
        Transcript(
            project=stage.project,
            agent=revision.agent,
            revision=revision,
            created_by=stage.owner,
            trigger=Transcript.Trigger.API,
            finished_at=timezone.now(),
            **Transcript.columns(run),
        )
        for run in runs
    )


async def _converse(runtime: Runtime, agent: AgentSpec) -> list[Run]:
    tasks = (Task([Message(role="user", content=text) for text in each]) for each in CONVERSATIONS)
    async with runtime:
        return [await runtime.run(agent, task, timeout=TIMEOUT) for task in tasks]

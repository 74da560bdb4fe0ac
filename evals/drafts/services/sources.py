"""What drafts are written from: documents, an agent, or a case that failed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.models import Agent
from evalplatform.accounts.models import Project, User
from evalplatform.accounts.services.access import require_visible
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.text import one_line
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.specs import BaseAgent
from evalplatform_sdk.scoring.cases import Case
from evals.cases.services.references import question_from
from evals.drafts.services.documents import split, tidy
from evals.models import DraftPassage, JobResult

# Of a tool's description, or of a failed case's message, neither of which can be split.
MAX_LENGTH = 8000
RESTRICTIONS = ("source_eval_run_id", "source_agent_id", "source_owner_id")


@dataclass
class Sources:
    passages: list[DraftPassage]
    # By the names in `RESTRICTIONS`, what keeps the drafts as private as their source.
    restrictions: dict[str, Any] = field(default_factory=dict)


def gather(
    *,
    actor: User,
    project: Project,
    documents: Sequence[DraftPassage] = (),
    agent: Agent | None = None,
    spec: BaseAgent | None = None,
    result: JobResult | None = None,
) -> Sources:
    """`spec` is the agent as a suite describes it. By default it is the active revision."""
    if result:
        if documents or agent or spec:
            raise Invalid("Variations of a failure take no other source.")
        require_visible(actor, result)
        require_visible(actor, result.execution, project)
        return Sources([_failure(result)], {n: getattr(result.case, n) for n in RESTRICTIONS})
    sources = Sources(list(documents))
    if agent:
        require_visible(actor, agent, project)
        spec = spec or (agent.active_revision.spec if agent.active_revision else None)
        sources.restrictions = {"source_agent_id": agent.pk, "source_owner_id": actor.pk}
    if agent or spec:
        sources.passages += _agent_passages(spec)
    if not sources.passages:
        raise Invalid("Give documents, an agent or a failure to draft from.")
    return sources


def with_input(template: Json, text: str) -> Case:
    """The template, with this for the user's last message, or for a simulated user's goal."""
    messages = list(template.get("messages", []))
    said = [place for place, message in enumerate(messages) if message["role"] == "user"]
    if said and (messages[said[-1]].get("content") or "user" not in template):
        messages[said[-1]] = messages[said[-1]] | {"content": text}
    elif "user" in template:
        return Case.parse(template | {"user": template["user"] | {"goal": text}})
    else:
        messages.append({"role": "user", "content": text})
    return Case.parse(template | {"messages": messages})


def _agent_passages(spec: BaseAgent | None) -> list[DraftPassage]:
    passages = []
    if spec:
        passages = [
            DraftPassage(kind="instruction", source="the instruction", text=text, line=line)
            for line, text in split(spec.system_prompt)
        ]
        for tool in spec.all_tools:
            parameters = json.dumps(tool.parameters, ensure_ascii=False)
            text = tidy(f"{tool.name}: {tool.description}\nParameters: {parameters}")[:MAX_LENGTH]
            source, template = f"the tool {tool.name}", {"expected_tools": [{"name": tool.name}]}
            passages.append(DraftPassage(kind="tool", source=source, text=text, template=template))
    if not passages:
        raise Refused(
            "The platform knows no instruction or tool of this agent. "
            "Give its prompt as a document instead."
        )
    return passages


def _failure(result: JobResult) -> DraftPassage:
    if result.outcome != JobResult.Outcome.FAIL:
        raise Refused("This result is not a failure.")
    case, transcript = result.version.value, result.transcript
    # A case that was made only to score a transcript expects the very answer that failed.
    recording = case.reference if result.case.ad_hoc else None
    if recording and transcript and transcript.output == recording.output:
        case = question_from(transcript)
    said = [message.content for message in case.messages if message.role == "user"]
    text = tidy("".join(said[-1:]) or (case.user.goal if case.user else "")).strip()
    if not 0 < len(text) <= MAX_LENGTH:
        raise Refused(f"Only a message of 1 to {MAX_LENGTH:,} characters can be varied.")
    template = case.model_copy(update={"key": "", "name": "", "must_pass": False}).dump()
    source = one_line(f"the failed case {result.case.key}", 255)
    return DraftPassage(kind="failure", source=source, text=text, template=template)

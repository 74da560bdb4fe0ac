"""Finds the set and the sources that a suite file means."""

from pathlib import Path

from agents.models import Agent
from agents.services.mcp_servers import list_servers
from evalplatform.accounts.models import Project, User
from evalplatform_sdk.files.suite_drafts import DraftingSuite
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.runtime.specs import BaseAgent
from evals.cases.services.sets import ensure_set
from evals.drafts.services.documents import read_documents
from evals.drafts.services.sources import Sources, gather
from evals.models import EvalRun, EvalSet


def set_of(actor: User, project: Project, suite: DraftingSuite) -> EvalSet:
    """The one that running the suite uses."""
    stored = EvalRun.objects.named(actor, project, suite.name)
    if own := stored and EvalSet.objects.editable_by(actor).filter(pk=stored.eval_set_id).first():
        return own
    if suite.rights_mode == "private":
        raise Refused("Run this private suite once first, so that its drafts are private too.")
    return ensure_set(actor=actor, project=project, name=suite.name)


def sources_of(actor: User, project: Project, suite: DraftingSuite, folder: Path) -> Sources:
    paths = suite.draft.documents
    paths = [paths] if isinstance(paths, str) else paths
    documents = [passage for path in paths for passage in read_documents(folder / path)]
    if not (suite.draft.agent or (suite.draft.agent is None and not paths)):
        return gather(actor=actor, project=project, documents=documents)
    agent, spec = Agent.objects.named(actor, project, suite.agent_name), suite.agent or BaseAgent()
    if spec.tool_servers:
        servers = list_servers(
            actor=actor,
            project=project,
            agent=agent,
            servers=spec.tool_servers,
            directory=str(folder),
        )
        spec = spec.model_copy(update={"mcp_servers": servers})
    return gather(actor=actor, project=project, documents=documents, agent=agent, spec=spec)

from agents.models import Agent
from evalplatform.accounts.rest.sharing import SharingViewSet


class AgentSharingViewSet(SharingViewSet):
    """An agent's rights mode and grants."""

    parent_model, parent_kwarg = Agent, "task_agent_id"
    resource = "task_agent"

import pytest

from tests.support.api import Api
from tests.support.factories import AgentFactory, EvalRunFactory
from tests.support.scripted import ScriptedServer


@pytest.fixture
def receiver():
    with ScriptedServer({}) as server:
        yield server


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


@pytest.fixture
def agent(editor, project, model_server):
    return AgentFactory(project=project, created_by=editor, revision__url=model_server.url)


@pytest.fixture
def eval_run(agent):
    return EvalRunFactory(agent=agent, name="Support", cases=8)

import pytest

from tests.support.api import Api
from tests.support.factories import AgentFactory, LanguageModelFactory
from tests.support.scripted import ScriptedServer, chat_reply, echo


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


@pytest.fixture
def server():
    with ScriptedServer(echo) as server:
        yield server


@pytest.fixture
def agent(editor, project, server):
    return AgentFactory(project=project, created_by=editor, revision__url=server.base_url)


@pytest.fixture
def judge(project):
    """The default judge. It fails a run that says "wrong", and cannot judge "garbled"."""

    def decide(request):
        verdict = "fail" if "wrong!" in request.prompt else "pass"
        reply = f'{{"reasoning": "Compared.", "verdict": "{verdict}"}}'
        return chat_reply("Hmm." if "garbled" in request.prompt else reply)

    with ScriptedServer(decide) as server:
        yield LanguageModelFactory(
            project=project,
            name="judge",
            provider="Acme",
            base_url=server.base_url,
            is_default_judge=True,
        )

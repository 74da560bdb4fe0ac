import os

import pytest

from tests.sdk.runtime.support import KEY, new_runtime
from tests.support.scripted import ScriptedServer


@pytest.fixture
def provider():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def service():
    """The user's own server: a tool, or an `http` agent."""
    with ScriptedServer({"output": "Done."}) as server:
        yield server


@pytest.fixture
async def runtime():
    async with new_runtime(environ={"PATH": os.environ["PATH"], "MODEL_KEY": KEY}) as opened:
        yield opened

import pytest

from evalplatform_sdk.runtime.retries import Retries
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.runtime.specs import Endpoint, Prices
from evalplatform_sdk.scoring.protocol import Context
from tests.support.scripted import LOOPBACK, ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
async def context(server):
    judge = Endpoint(base_url=server.base_url, name="judge", prices=Prices(input=1e6, output=0))
    async with Runtime(policy=LOOPBACK, retries=Retries(attempts=1)) as runtime:
        yield Context(runtime=runtime, judge=judge)

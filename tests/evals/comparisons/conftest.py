from functools import partial

import pytest

from tests.support.comparing import Shop, shop_executions, two_executions
from tests.support.scripted import ScriptedServer


@pytest.fixture
def pair_of(editor, project):
    return partial(two_executions, editor, project)


@pytest.fixture
def shop_server():
    with ScriptedServer(Shop()) as server:
        yield server


@pytest.fixture
def shop(transactional_db, editor, project, shop_server):
    return shop_executions(editor, project, shop_server.base_url)

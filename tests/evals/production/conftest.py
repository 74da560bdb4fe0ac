import pytest

from tests.support.api import Api
from tests.support.spans import Exporter


@pytest.fixture
def exporter(editor):
    return Exporter(editor)


@pytest.fixture
def api(admin, project):
    return Api(admin, project)

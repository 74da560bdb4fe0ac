from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from evals.engine.job import run_job
from tests.support.scripted import ScriptedServer


@pytest.fixture
def serve():
    """Starts a scripted server that lasts as long as the test."""
    with ExitStack() as stack:
        yield lambda *handler: stack.enter_context(ScriptedServer(*handler))


@pytest.fixture
def drain_in_background():
    with ThreadPoolExecutor() as threads:
        yield lambda execution: threads.submit(run_job, execution.pk)

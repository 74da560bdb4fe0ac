from functools import partial

import pytest

from tests.support.reviewing import keyword_judge, rows_of, run_recorded
from tests.support.scripted import ScriptedServer


@pytest.fixture
def judge():
    with ScriptedServer(keyword_judge) as server:
        yield server


@pytest.fixture
def judged(transactional_db, admin, project, tmp_path, judge):
    """Runs an execution of these answers past the keyword judge."""
    run = partial(run_recorded, admin, project, tmp_path)
    return lambda answers, **keys: run(rows_of(answers), judge.base_url, **keys)

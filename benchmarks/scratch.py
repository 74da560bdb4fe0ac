"""Sets Django up in a benchmark's own process, on an installation that is thrown away."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import django
from django.core.management import call_command

from tests.support.services import Postgres


@contextmanager
def scratch_installation(*, postgres: bool, **variables: str) -> Iterator[None]:
    with ExitStack() as stack:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="evalplatform.settings",
            DATABASE_URL=stack.enter_context(Postgres()).url() if postgres else "",
            REDIS_URL="",
            EVALPLATFORM_DATA_DIR=stack.enter_context(tempfile.TemporaryDirectory()),
            EVALPLATFORM_SECRET_KEY="for this benchmark alone",
            EVALPLATFORM_ALLOWED_HOSTS="testserver",
            **variables,
        )
        django.setup()
        call_command("migrate", verbosity=0)
        yield

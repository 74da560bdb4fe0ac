"""Runs the tests that are marked `postgres` on a PostgreSQL server of their own."""

import os
import signal
import subprocess
import sys

from tests.support.services import Postgres

if __name__ == "__main__":
    # By default these signals end the process at once, and the server would stay.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Autovacuum would count the tables between tests, when they are empty, and mislead the planner.
    # With so few rows, choosing the order of joins would be half of the server's work.
    with Postgres(autovacuum=False, join_collapse_limit=1, from_collapse_limit=1) as server:
        # The `team` fixture's database is the one that is made by the migrations.
        options = ["-m", "postgres", "--no-migrations", *sys.argv[1:]]
        command = [sys.executable, "-m", "pytest", *options]
        env = os.environ | {"TEST_DATABASE_URL": server.url()}
        with subprocess.Popen(command, env=env) as tests:
            try:
                code = tests.wait()
            except SystemExit:
                tests.send_signal(signal.SIGINT)  # Then pytest stops what its fixtures started.
                raise
    sys.exit(code)

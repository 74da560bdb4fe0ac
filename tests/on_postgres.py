"""Runs the tests that are marked `postgres` on a PostgreSQL server of their own."""

import os
import subprocess
import sys

from tests.support.services import Postgres

if __name__ == "__main__":
    with Postgres() as server:
        selection = sys.argv[1:] or ["--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal"]
        command = [sys.executable, "-m", "pytest", "-m", "postgres", *selection]
        code = subprocess.call(command, env=os.environ | {"TEST_DATABASE_URL": server.url()})
    sys.exit(code)

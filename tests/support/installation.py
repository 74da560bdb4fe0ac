"""An installation, driven as its users drive it: by the command line, in real processes."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psycopg

from tests.support.services import wait_until

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "evalplatform"]


def without_settings(env):
    ignored = ("EVALPLATFORM_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "PYTEST_")
    return {name: value for name, value in env.items() if not name.startswith(ignored)}


def plain_environment():
    return without_settings(os.environ) | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'sdk'}"}


class Installation:
    # The test session sets a `Forker`. Benchmarks have none, and so measure fresh processes.
    forker = None

    def __init__(self, folder, database_url="", redis_url=""):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.database_url = database_url
        self._processes = []
        self.env = plain_environment() | {"EVALPLATFORM_DATA_DIR": str(self.folder / "data")}
        if database_url:
            self.env |= {
                "DATABASE_URL": database_url,
                "REDIS_URL": redis_url,
                "EVALPLATFORM_SECRET_KEY": "a key for tests alone, " * 3,
                "EVALPLATFORM_OUTBOUND_ALLOW": "127.0.0.0/8",
            }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def run(self, *arguments, check=None, **env):
        """Run a command to its end. `check` is the exit code that it must have."""
        with TemporaryDirectory() as folder:
            outputs = Path(folder, "stdout"), Path(folder, "stderr")
            process = self._launch(arguments, env, *outputs)
            code = process.wait()
            self._processes.remove(process)
            done = subprocess.CompletedProcess(arguments, code, *map(Path.read_text, outputs))
        assert check in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *arguments, check=None, **env):
        done = self.run(*arguments, "--json", check=check, **env)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments, **env):
        """Start a command. `process.log` is a file of all that it prints."""
        log = self.folder / f"{arguments[0]}-{len(self._processes)}.log"
        log.write_text("")
        process = self._launch(arguments, env, log, log)
        process.log = log
        return process

    def _launch(self, arguments, env, stdout, stderr):
        arguments, env = list(map(str, arguments)), self.env | env
        # Python or a library may read any other variable as it loads, which needs a fresh process.
        if self.forker and without_settings(env) == self.forker.env:
            process = self.forker.start(arguments, env, self.folder, stdout, stderr)
        else:
            with stdout.open("a") as out, stderr.open("a") as err:
                process = subprocess.Popen(
                    [*COMMAND, *arguments],
                    env=env,
                    cwd=self.folder,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
        self._processes.append(process)
        return process

    def wait_for(self, process, pattern):
        """The first text that the process prints which fits the pattern."""

        def printed():
            ended = process.poll() is not None
            found = re.search(pattern, text := process.log.read_text())
            assert found or not ended, text
            return found

        return wait_until(printed, 120)[0]

    def serve(self, *arguments, port=0, **env):
        """A server that answers at `process.url`. Embedded, `process.link` signs the owner in."""
        process = self.start("serve", "--port", port, *arguments, **env)
        process.url = self.wait_for(process, r"(?<=Serving at )\S+(?=\n)")
        if not self.database_url:
            process.link = self.wait_for(process, r"\S+/sign-in/\S+(?=\n)")
        urlopen(f"{process.url}/healthz", timeout=120).close()
        return process

    def worker(self, *arguments, **env):
        process = self.start("worker", *arguments, **env)
        self.wait_for(process, "Working on")
        return process

    def write_suite(self, url, cases, file="suite.yaml", **keys):
        """A suite for the stand-in model. A number gives that many cases that an echo passes."""
        if isinstance(cases, int):
            rows = ({"id": n, "input": f"case {n}", "expected": f"case {n}"} for n in range(cases))
            path = (self.folder / file).with_suffix(".jsonl")
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
            cases = {"file": path.name}
        agent = {"name": "echo", "kind": "chat", "model": {"base_url": url, "name": "echo"}}
        suite = {"name": "Echo", "agent": agent, "cases": cases, "functions": ["exact_match"]}
        (self.folder / file).write_text(json.dumps(suite | keys, indent=1))
        return self.folder / file

    def query(self, sql):
        """Rows read straight from the database."""
        if self.database_url:
            connection = psycopg.connect(self.database_url)
        else:
            connection = sqlite3.connect(self.folder / "data/evalplatform.sqlite3", timeout=60)
        with closing(connection):
            return connection.execute(sql).fetchall()

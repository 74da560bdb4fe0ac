"""Forks the command from a process that has already imported the libraries that it needs.

Those imports are half of a short command's work. Nothing of the product is loaded before the
fork, so each command reads its own settings, has its own signals and exits as a fresh one does.
"""

import gc
import json
import os
import runpy
import select
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# None of these reads Django's settings or the product's variables when it is imported.
LIBRARIES = (
    *("aiohttp", "ariadne", "click", "cryptography.fernet", "dj_database_url", "filelock"),
    *("django.contrib.admin", "django.core.management", "django.core.wsgi"),
    *("django.db.backends.postgresql.base", "django.db.backends.sqlite3.base"),
    *("django.db.migrations.executor", "jmespath", "jsonschema", "pydantic.main"),
    *("pydantic.type_adapter", "redis", "regex", "rq", "waitress", "yaml"),
)


class Forker:
    """Keeps warm parents. Each has one child at a time."""

    def __init__(self, env):
        self.env, self._parents, self._idle = env, [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for parent in self._parents:
            parent.kill()
            parent.communicate()

    def start(self, arguments, env, cwd, stdout, stderr):
        """`stdout` and `stderr` are the paths of files to append to."""
        try:
            parent = self._idle.pop()
        except IndexError:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            parent = subprocess.Popen([sys.executable, "-P", __file__], env=self.env, **pipes)
            self._parents.append(parent)
        request = json.dumps([arguments, env, cwd, stdout, stderr], default=str)
        parent.stdin.write(f"{request}\n".encode())
        return Child(parent, self._idle)


class Child:
    """The part of `Popen` that waits and signals."""

    def __init__(self, parent, idle):
        self._parent, self._idle = parent, idle
        self.pid, self.returncode = int(parent.stdout.readline()), None

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._parent.stdout], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("evalplatform", timeout)
            self.returncode = int(self._parent.stdout.readline())
            self._idle.append(self._parent)
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _fork_on_request():
    """Returns only in a child. It prints its id, and its parent later prints its exit code."""
    while request := sys.stdin.readline():
        if not (pid := os.fork()):
            os.setsid()
            print(os.getpid(), flush=True)
            return json.loads(request)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def _run_command(arguments, env, cwd, stdout, stderr):
    for number, (path, mode) in enumerate([(os.devnull, "r"), (stdout, "a"), (stderr, "a")]):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    # As `python -m` does.
    sys.path.insert(0, cwd)
    sys.argv[1:] = arguments
    runpy.run_module("evalplatform", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in LIBRARIES:
        import_module(name)
    gc.freeze()
    _run_command(*_fork_on_request())

"""Forks the command from a process that has already done the imports which all commands share.

Those are most of a short command's work. Each command still reads its own settings, imports its
own modules, has its own signals, waits for its threads and runs its exit handlers.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

# None of these reads Django's settings or the product's variables when it is imported.
LIBRARIES = (
    *("aiohttp", "ariadne", "click", "cryptography.fernet", "dj_database_url", "filelock"),
    *("django.contrib.admin", "django.core.management", "django.core.wsgi"),
    *("django.db.backends.postgresql.base", "django.db.backends.sqlite3.base"),
    *("django.db.migrations.executor", "jmespath", "jsonschema", "pydantic.main"),
    *("pydantic.type_adapter", "redis", "regex", "rq", "waitress", "yaml"),
    *("numpy", "pydantic.types", "requests", "rich.console", "rich.table", "snowballstemmer"),
)
# Neither a model nor the SDK reads these when it is imported.
READ_LATER = {
    *("DATABASE_URL", "REDIS_URL", "EVALPLATFORM_DATA_DIR", "EVALPLATFORM_SECRET_KEY"),
    *("EVALPLATFORM_OUTBOUND_ALLOW", "EVALPLATFORM_URL", "EVALPLATFORM_TOKEN"),
    *("EVALPLATFORM_BASE_URL", "EVALPLATFORM_LEASE_SECONDS", "EVALPLATFORM_WEB_PROCESSES"),
    "EVALPLATFORM_MODEL",
}
# The SDK's packages that most commands import. They have no effect on Django.
SDK = ("files", "lib", "runtime", "scoring", "scoring.functions", "stats")


class Forker:
    """Keeps a warm parent for each set of modules that a command may start with."""

    def __init__(self, env):
        self.env, self._parents, self._lock = env, {}, threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for parent, channel in self._parents.values():
            channel.close()
            parent.kill()
            parent.wait()

    def start(self, arguments, env, cwd, stdout, stderr):
        """`stdout` and `stderr` are the paths of files to append to."""
        if env.keys() - self.env.keys() - READ_LATER:
            loaded = "libraries"
        else:
            loaded = "team" if env.get("DATABASE_URL") else "embedded"
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            socket.send_fds(self._channel(loaded), [b"."], [theirs.fileno()])
        with ours:
            request = json.dumps([arguments, env, cwd, stdout, stderr], default=str)
            ours.sendall(f"{request}\n".encode())
            return Child(ours.makefile("rb", buffering=0))

    def _channel(self, loaded):
        if loaded not in self._parents:
            ours, theirs = socket.socketpair()
            with theirs:
                command = [sys.executable, "-P", __file__, loaded]
                self._parents[loaded] = subprocess.Popen(command, env=self.env, stdin=theirs), ours
        return self._parents[loaded][1]


class Child:
    """The part of `Popen` that waits and signals."""

    def __init__(self, replies):
        self._replies = replies
        self.pid, self.returncode = int(replies.readline()), None

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._replies], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("evalplatform", timeout)
            with self._replies:
                self.returncode = int(self._replies.readline())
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


def _load_models(mode):
    """Sets Django up for a made-up installation, and then forgets its settings."""
    import django
    from django.conf import empty, settings
    from django.db import connections

    with TemporaryDirectory() as folder:
        os.environ["DJANGO_SETTINGS_MODULE"] = "evalplatform.settings"
        os.environ["EVALPLATFORM_DATA_DIR"] = folder
        if mode == "team":
            os.environ["DATABASE_URL"] = "postgres://127.0.0.1/unused"
            os.environ["REDIS_URL"] = "redis://127.0.0.1"
            os.environ["EVALPLATFORM_SECRET_KEY"] = "unused " * 10
        django.setup()
    del connections["default"], connections.settings
    connections._settings, settings._wrapped = None, empty
    for name in [name for name in sys.modules if name.startswith("evalplatform.settings")]:
        del sys.modules[name]
    del sys.modules["evalplatform"].settings


def _load_sdk():
    for package in (import_module(f"evalplatform_sdk.{name}") for name in SDK):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    # Each would otherwise build its validator at its first use, in every command.
    values = [sys.modules["evalplatform_sdk.lib.values"].Value]
    for value in values:
        value.model_rebuild(raise_errors=False)
        values += value.__subclasses__()


def _fork_on_request():
    """Returns only in a child. Each has a socket, to which its id and then its exit code go."""
    waiting = {}

    def report_ends():
        for pid in list(waiting):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with suppress(OSError), waiting.pop(pid) as asker:
                    asker.sendall(b"%d\n" % os.waitstatus_to_exitcode(status))

    with socket.socket(fileno=os.dup(0)) as channel:
        while True:
            while not select.select([channel], [], [], 0.02 if waiting else None)[0]:
                report_ends()
            if not (numbers := socket.recv_fds(channel, 1, 1)[1]):
                sys.exit()
            asker = socket.socket(fileno=numbers[0])
            if pid := os.fork():
                waiting[pid] = asker
                continue
            for other in waiting.values():
                other.close()
            os.setsid()
            with asker, asker.makefile() as lines:
                request = json.loads(lines.readline())
                asker.sendall(b"%d\n" % os.getpid())
            return request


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


def _leave(codes):
    """Skips freeing each object, which would copy every page that the parent shares."""
    if codes and isinstance(codes[0], int):
        with suppress(Exception):  # The command may have ended because its settings are wrong.
            sys.modules["django.db"].connections.close_all()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0])


if __name__ == "__main__":
    # The first handler to be registered is the last to run.
    atexit.register(_leave, codes := [])
    gc.disable()
    for name in LIBRARIES:
        import_module(name)
    if sys.argv[1] != "libraries":
        _load_models(sys.argv[1])
        _load_sdk()
    gc.freeze()
    gc.enable()
    try:
        _run_command(*_fork_on_request())
    except SystemExit as end:
        codes.append(end.code)
        raise

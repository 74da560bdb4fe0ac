"""Real PostgreSQL and Redis servers on loopback, which a test may stop and start."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import redis


def free_port():
    """Below those that the system hands out, or another test could get it before it is used."""
    while True:
        port = 10_000 + secrets.randbelow(10_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not true after {seconds} s.")
        time.sleep(0.05)
    return value


def _postgres_programs():
    if not shutil.which("pg_config"):
        return None
    return Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())


class Postgres:
    def __init__(self, durable=False, **settings):
        settings["fsync"] = durable
        self._settings = " ".join(f"-c {name}={value}" for name, value in settings.items())

    @staticmethod
    def is_installed():
        programs = _postgres_programs()
        return bool(programs and (programs / "initdb").exists())

    def __enter__(self):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="evalplatform-postgres-"))
        # It refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} {self._settings}"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self, name, template="template1"):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
        return self.url(name)

    def dump(self, database, file):
        command = [_postgres_programs() / "pg_dump", "--format=custom", self.url(database)]
        file.write_bytes(subprocess.check_output(command))

    def restore(self, database, file):
        command = [_postgres_programs() / "pg_restore", "--dbname", self.url(database), file]
        subprocess.run(command, check=True)

    def _run(self, program, *arguments):
        command = [_postgres_programs() / program, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL
        )


class RedisServer:
    def __enter__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

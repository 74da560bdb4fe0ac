"""Checks a suite file by running `evalplatform check`.

Each gets a new process, so that it reads the suite's scorers as they are now, and so that the
user's code neither blocks nor ends the MCP server.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from evalplatform.lib import dispatch
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.text import one_line_ending

ID = re.compile(r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", re.M)
WARNING = re.compile(r"^Warning: (.*)$", re.M)
POLL_SECONDS = 0.1


class SuiteCheck:
    def __init__(self, arguments: list[str]) -> None:
        self._folder = TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "stderr")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                # -P keeps the user's modules from shadowing ours.
                [sys.executable, "-P", "-m", "evalplatform", "check", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            )

    @property
    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def warnings(self) -> list[str]:
        return WARNING.findall(self._printed())

    def last_words(self) -> str:
        return one_line_ending(self._printed(), 2000).removeprefix("Error: ")

    def wait_for_id(self) -> str:
        while True:
            ended = self.has_ended
            if found := ID.search(self._printed()):
                return found[0]
            if ended or dispatch.stopping.wait(POLL_SECONDS):
                raise Refused(self.last_words() or "The check did not start.")

    def _printed(self) -> str:
        return self._log.read_text("utf-8", errors="replace")


class SuiteChecks:
    """Those that this server has started."""

    def __init__(self, url: str | None) -> None:
        self._options = [] if url is None else [f"--server={url}"]
        self._started: list[SuiteCheck] = []
        self.by_id: dict[str, SuiteCheck] = {}

    def start(self, path: str, baseline: str, label: str | None, allow_side_effects: bool) -> str:
        # With `=` and `--`, no value can be read as an option.
        options = [*self._options, f"--baseline={baseline}"]
        options += [] if label is None else [f"--label={label}"]
        options += ["--allow-side-effects"] * allow_side_effects
        self._started.append(check := SuiteCheck([*options, "--", path]))
        check_id = check.wait_for_id()
        self.by_id[check_id] = check
        return check_id

    def pause(self) -> None:
        """`evalplatform check` takes SIGTERM as it does Ctrl-C."""
        for check in self._started:
            check.process.terminate()

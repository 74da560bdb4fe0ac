"""Names the version of the code that is running, for a revision's label."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path


def default_label() -> str:
    """Runs with one label are pooled, so changed code must not keep its label."""
    if not hasattr(sys, "ps1"):  # Git knows nothing of what is typed at a prompt or in a notebook.
        with suppress(OSError, subprocess.SubprocessError):
            return _checkout()
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f UTC")


def _checkout() -> str:
    commit = _git("rev-parse", "--short=12", "HEAD").decode().strip()
    untracked = _git("ls-files", "-z", "--others", "--exclude-standard", ":/*.py").split(b"\0")
    changes = _git("diff", "HEAD", "--binary", "--no-ext-diff", "--no-color")
    changes += b"".join(Path(os.fsdecode(name)).read_bytes() for name in untracked if name)
    return f"{commit}+{hashlib.sha256(changes).hexdigest()[:8]}" if changes else commit


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], capture_output=True, check=True, timeout=30).stdout

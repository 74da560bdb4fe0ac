"""Names the version of the code that is running, for a revision's label."""

import hashlib
import subprocess
from datetime import UTC, datetime


def default_label() -> str:
    """Runs with one label are pooled, so changed code must never keep its label."""
    try:
        commit = _git("rev-parse", "--short=12", "HEAD").decode().strip()
        changes = _git("diff", "HEAD", "--binary", "--no-ext-diff", "--no-color")
    except (OSError, subprocess.SubprocessError):
        return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f UTC")
    return f"{commit}+{hashlib.sha256(changes).hexdigest()[:8]}" if changes else commit


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], capture_output=True, check=True, timeout=30).stdout

"""An embedded installation's keys: the current one, then those that it replaced, one a line."""

import secrets
from pathlib import Path

from evalplatform_sdk.lib.atomic_write import atomic_write


def read_keys(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text().splitlines() if line.strip()]


def add_key(path: Path) -> str:
    """Put a new key first. Callers hold the folder's lock."""
    key = secrets.token_urlsafe(50)
    keys = [key, *(read_keys(path) if path.exists() else [])]
    with atomic_write(path.resolve(), 0o600) as file:
        file.writelines(f"{each}\n".encode() for each in keys)
    path.chmod(0o600)
    return key

"""Writes a file that appears under its name only once it is whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from evalplatform_sdk.lib.errors import Invalid


def save_file(path: Path | str, chunks: Iterable[bytes]) -> None:
    """To a path that a user named."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(Path(path)) as file:
            file.writelines(chunks)
    except OSError as error:
        raise Invalid(f"{path} cannot be written: {error.strerror}.") from None


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """After a failure, `path` is as it was. `mode` is a new file's, less the umask."""
    if not _is_replaceable(path):
        with TemporaryFile() as file:
            yield file
            file.seek(0)
            with path.open("wb") as target:
                shutil.copyfileobj(file, target)
        return
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        shutil.move(draft, path)  # It copies where it cannot rename, as onto a mounted file.
    finally:
        draft.unlink(missing_ok=True)


def _is_replaceable(path: Path) -> bool:
    """A link, a pipe or a device such as /dev/stdout must stay what it is."""
    if not os.path.lexists(path):
        return True
    is_plain = path.is_file() and not path.is_symlink()
    return is_plain and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
